/* Smoothing on an unstructured mesh: four gathers a cell, from a window of 40,000 cells. */
#include "../case.h"

#define N 3000000
#define STEPS 20

static void smooth(int n, const int *neighbour, const double *u, double *v)
{
    for (int i = 0; i < n; i++) { /* @kernel */
        const int *near = neighbour + 4 * i;
        v[i] = 0.2 * (u[i] + u[near[0]] + u[near[1]] + u[near[2]] + u[near[3]]);
    }
}

int main(void)
{
    double *u = (double *)malloc(N * sizeof *u);
    double *v = (double *)malloc(N * sizeof *v);
    int *neighbour = (int *)malloc(4 * N * sizeof *neighbour);
    for (int i = 0; i < N; i++)
        u[i] = rnd();
    for (int i = 0; i < N; i++)
        v[i] = -1;
    for (int i = 0; i < 4 * N; i++)
        neighbour[i] = (i / 4 + N - 20000 + (int)(40000 * rnd())) % N;

    double start = now();
    for (int step = 0; step < STEPS; step++) { /* @region */
        smooth(N, neighbour, u, v);
        double *old = u;
        u = v;
        v = old;
    }
    double elapsed = now() - start;

    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += u[i] * u[i] * (1 + i % 8);
    report(sum, elapsed);
    free(u);
    free(v);
    free(neighbour);
    return 0;
}
