/* Repeated out-of-place transposes: coalesced reads, strided writes. */
#include "../case.h"

#define N 3000
#define STEPS 11

static void transpose(int n, const double *from, double *to)
{
    for (int i = 0; i < n; i++) /* @kernel */
        for (int j = 0; j < n; j++)
            to[j * n + i] = 0.5 * from[i * n + j] + 1;
}

int main(void)
{
    double *a = (double *)malloc(N * N * sizeof *a);
    double *b = (double *)malloc(N * N * sizeof *b);
    for (int i = 0; i < N * N; i++)
        a[i] = rnd();
    for (int i = 0; i < N * N; i++)
        b[i] = -1;

    double start = now();
    for (int step = 0; step < STEPS; step++) { /* @region */
        transpose(N, a, b);
        double *old = a;
        a = b;
        b = old;
    }
    double elapsed = now() - start;

    double sum = 0;
    for (int i = 0; i < N * N; i++)
        sum += (a[i] - 1.999) * (1 + i % 8);
    report(sum, elapsed);
    free(a);
    free(b);
    return 0;
}
