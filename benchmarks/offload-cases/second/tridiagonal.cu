// Direct port of tridiagonal.c.
#define TOLERANCE 1e-9
#include "../port.h"

#define N 120000
#define LEVELS 60
#define STEPS 8

__global__ void solve(int n, int levels, const double *diagonal, double *x)
{
    int i = thread_index();
    if (i >= n)
        return;
    double upper[LEVELS], right[LEVELS];
    upper[0] = -1 / diagonal[i];
    right[0] = x[i] / diagonal[i];
    for (int k = 1; k < levels; k++) {
        double pivot = 1 / (diagonal[k * n + i] + upper[k - 1]);
        upper[k] = -pivot;
        right[k] = (x[k * n + i] + right[k - 1]) * pivot;
    }
    double above = 0;
    for (int k = levels - 1; k >= 0; k--)
        x[k * n + i] = above = right[k] - upper[k] * above;
}

static double run()
{
    double *diagonal = (double *)malloc(N * LEVELS * sizeof *diagonal);
    double *x = (double *)malloc(N * LEVELS * sizeof *x);
    for (int i = 0; i < N * LEVELS; i++)
        diagonal[i] = 2.5 + rnd();
    for (int i = 0; i < N * LEVELS; i++)
        x[i] = rnd();

    double *d_diagonal = device_array<double>(N * LEVELS);
    double *d_x = device_array<double>(N * LEVELS);

    region_begin();
    copy_in(d_diagonal, diagonal, N * LEVELS);
    copy_in(d_x, x, N * LEVELS);
    for (int step = 0; step < STEPS; step++) {
        LAUNCH(solve, N, N, LEVELS, d_diagonal, d_x);
    }
    copy_out(x, d_x, N * LEVELS);
    region_end();

    double sum = 0;
    for (int i = 0; i < N * LEVELS; i++)
        sum += x[i] * (1 + i % 8);
    free(diagonal);
    free(x);
    return sum;
}
