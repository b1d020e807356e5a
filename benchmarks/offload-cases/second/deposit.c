/* Particles in cells: clear a grid, add to it atomically, and read it back to move the particles. */
#include "../case.h"

#define N 4000000
#define CELLS 100000
#define STEPS 15

static void clear(int cells, double *charge)
{
    for (int i = 0; i < cells; i++) /* @kernel */
        charge[i] = 0;
}

static void deposit(int n, const double *x, double *charge)
{
    for (int i = 0; i < n; i++) { /* @kernel */
        int cell = (int)x[i];
        double share = x[i] - cell;
        charge[cell] += 1 - share;
        charge[cell + 1] += share;
    }
}

static void push(int n, const double *charge, double *x)
{
    for (int i = 0; i < n; i++) { /* @kernel */
        int cell = (int)x[i];
        x[i] = 0.9999 * x[i] + 1 + 1e-3 * (charge[cell] - charge[cell + 1]);
    }
}

int main(void)
{
    double *x = (double *)malloc(N * sizeof *x);
    double *charge = (double *)malloc(CELLS * sizeof *charge);
    for (int i = 0; i < N; i++)
        x[i] = (CELLS - 2) * rnd();
    for (int i = 0; i < CELLS; i++)
        charge[i] = -1;

    double start = now();
    for (int step = 0; step < STEPS; step++) { /* @region */
        clear(CELLS, charge);
        deposit(N, x, charge);
        push(N, charge, x);
    }
    double elapsed = now() - start;

    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += x[i] * (1 + i % 8);
    report(sum, elapsed);
    free(x);
    free(charge);
    return 0;
}
