/* gcc vectorises this by loading whole points, and shuffling away three fields of four. */
#include <immintrin.h>

enum { N = 100000 };
struct point { float x, y, z, w; } points[N];
float out[N];

__attribute__((noinline, noclone)) void first_fields(int n) {
    for (int i = 0; i < n; i++)
        out[i] = 3 * points[i].x + 1;
}

/* The programmer's own vectors leave no gaps. */
__attribute__((noinline, noclone)) void whole_points(int n) {
#pragma GCC unroll 1
    for (int i = 0; i < n; i++)
        _mm_storeu_ps(&points[i].x, _mm_add_ps(_mm_loadu_ps(&points[i].x), _mm_set1_ps(1)));
}

int main(int argc, char **argv) {
    for (int repeat = 0; repeat < 4000; repeat++)
        first_fields(N + 1 - argc), whole_points(N + 1 - argc);
}
