// Loops for which the obvious directive is wrong, or does not compile.
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <vector>
#define APART __attribute__((noinline))
enum { N = 300000, SIDE = 600 };
struct Point { double x, y; };
static double grid[SIDE][SIDE];

APART Point centre(const Point *p, int n) {
    double x = 0, y = 0;
    for (int i = 0; i < n; i++) { x += p[i].x; y += p[i].y; } // @packed
    return {x, y};
}

APART std::complex<double> total(const std::complex<double> *c, int n) {
    std::complex<double> s = 0;
    for (int i = 0; i < n; i++) // @complex
        s += c[i] * 0.5;
    return s;
}

APART void colour(int c) {
    for (int i = 1; i < SIDE - 1; i++) // @colour
        for (int j = 1 + (i + c) % 2; j < SIDE - 1; j += 2)
            grid[i][j] = 0.25 * (grid[i - 1][j] + grid[i + 1][j] + grid[i][j - 1] + grid[i][j + 1]);
}

APART void count(const Point *p, int n, int *bins) {
    for (int i = 0; i < n; i++)
        bins[(int)p[i].y]++;
}

APART double relax(FILE *file, int n) {
    double *a = (double *)calloc(n + 2, 8), *b = (double *)calloc(n + 2, 8);
    for (int t = 0; t < 100; t++) { // @swap
        for (int i = 1; i <= n; i++)
            b[i] = 0.5 * (a[i - 1] + a[i + 1]) + 1 / (1 + a[i]);
        double *old = a;
        a = b, b = old;
        if (t % 20 == 0)
            fwrite(a, 8, n, file);
    }
    return a[5];
}

int main(int argc, char **) {
    std::vector<Point> p(N);
    std::vector<std::complex<double>> c(N, {1, 2});
    int *bins = (int *)calloc(64, sizeof(int));
    for (int i = 0; i < N; i++)
        p[i] = {double(i % 5), double(i % 61)};
    grid[9][9] = 1;
    double sum = relax(tmpfile(), N + argc);
    for (int t = 0; t < 100; t++) { // @steps
        sum += centre(p.data(), N - t).y + total(c.data(), N - t).real();
        colour(argc - 1);
        colour(argc);
        count(p.data(), N - t, bins);
    }
    printf("%g %g %d\n", sum, grid[9][10], bins[3]);
}
