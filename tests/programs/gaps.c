/* gcc vectorises this by loading whole points, and shuffling away three fields of four. */
enum { N = 100000 };
struct point { float x, y, z, w; } points[N];
float out[N];

__attribute__((noinline, noclone)) void first_fields(int n) {
    for (int i = 0; i < n; i++)
        out[i] = 3 * points[i].x + 1;
}

int main(int argc, char **argv) {
    for (int repeat = 0; repeat < 4000; repeat++)
        first_fields(N + 1 - argc);
}
