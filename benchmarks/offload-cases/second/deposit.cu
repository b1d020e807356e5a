// Direct port of deposit.c.
#define TOLERANCE 1e-7
#include "../port.h"

#define N 4000000
#define CELLS 100000
#define STEPS 15

__global__ void clear(int cells, double *charge)
{
    int i = thread_index();
    if (i >= cells)
        return;
    charge[i] = 0;
}

__global__ void deposit(int n, const double *x, double *charge)
{
    int i = thread_index();
    if (i >= n)
        return;
    int cell = (int)x[i];
    double share = x[i] - cell;
    atomicAdd(&charge[cell], 1 - share);
    atomicAdd(&charge[cell + 1], share);
}

__global__ void push(int n, const double *charge, double *x)
{
    int i = thread_index();
    if (i >= n)
        return;
    int cell = (int)x[i];
    x[i] = 0.9999 * x[i] + 1 + 1e-3 * (charge[cell] - charge[cell + 1]);
}

static double run()
{
    double *x = (double *)malloc(N * sizeof *x);
    double *charge = (double *)malloc(CELLS * sizeof *charge);
    for (int i = 0; i < N; i++)
        x[i] = (CELLS - 2) * rnd();
    for (int i = 0; i < CELLS; i++)
        charge[i] = -1;

    double *d_x = device_array<double>(N);
    double *d_charge = device_array<double>(CELLS);

    region_begin();
    copy_in(d_x, x, N);
    for (int step = 0; step < STEPS; step++) {
        LAUNCH(clear, CELLS, CELLS, d_charge);
        LAUNCH(deposit, N, N, d_x, d_charge);
        LAUNCH(push, N, N, d_charge, d_x);
    }
    copy_out(x, d_x, N);
    region_end();

    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += x[i] * (1 + i % 8);
    free(x);
    free(charge);
    return sum;
}
