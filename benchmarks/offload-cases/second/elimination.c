/* LU factors without pivoting: launches that shrink from a million threads to one. */
#include "../case.h"

#define N 1300

static void scale(int n, int k, double *a)
{
    for (int i = k + 1; i < n; i++) /* @kernel */
        a[i * n + k] /= a[k * n + k];
}

static void eliminate(int n, int k, double *a)
{
    for (int i = k + 1; i < n; i++) /* @kernel */
        for (int j = k + 1; j < n; j++)
            a[i * n + j] -= a[i * n + k] * a[k * n + j];
}

int main(void)
{
    double *a = (double *)malloc(N * N * sizeof *a);
    for (int i = 0; i < N * N; i++)
        a[i] = rnd() + (i % (N + 1) ? 0 : N);

    double start = now();
    for (int k = 0; k < N - 1; k++) { /* @region */
        scale(N, k, a);
        eliminate(N, k, a);
    }
    double elapsed = now() - start;

    double sum = 0;
    for (int i = 0; i < N * N; i++)
        sum += a[i] * (1 + i % 8);
    report(sum, elapsed);
    free(a);
    return 0;
}
