/* A seven-point fp64 stencil on a cube that is larger than any cache. */
#include "../case.h"

#define N 210
#define STEPS 24

static void diffuse(int n, const double *u, double *v)
{
    for (int k = 1; k < n - 1; k++) /* @kernel */
        for (int j = 1; j < n - 1; j++)
            for (int i = 1; i < n - 1; i++) {
                int c = (k * n + j) * n + i;
                v[c] = 0.4 * u[c] + 0.1 * (u[c - 1] + u[c + 1] + u[c - n] + u[c + n] + u[c - n * n] + u[c + n * n]);
            }
}

int main(void)
{
    double *u = (double *)malloc(N * N * N * sizeof *u);
    double *v = (double *)malloc(N * N * N * sizeof *v);
    for (int i = 0; i < N * N * N; i++)
        u[i] = rnd();
    for (int i = 0; i < N * N * N; i++)
        v[i] = u[i];

    double start = now();
    for (int step = 0; step < STEPS; step++) { /* @region */
        diffuse(N, u, v);
        double *old = u;
        u = v;
        v = old;
    }
    double elapsed = now() - start;

    double sum = 0;
    for (int i = 0; i < N * N * N; i++)
        sum += u[i] * u[i] * (1 + i % 8);
    report(sum, elapsed);
    free(u);
    free(v);
    return 0;
}
