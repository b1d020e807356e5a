/* One tridiagonal solve for each column of a grid, with private scratch arrays. */
#include "../case.h"

#define N 120000
#define LEVELS 60
#define STEPS 8

static void solve(int n, int levels, const double *diagonal, double *x)
{
    for (int i = 0; i < n; i++) { /* @kernel */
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
}

int main(void)
{
    double *diagonal = (double *)malloc(N * LEVELS * sizeof *diagonal);
    double *x = (double *)malloc(N * LEVELS * sizeof *x);
    for (int i = 0; i < N * LEVELS; i++)
        diagonal[i] = 2.5 + rnd();
    for (int i = 0; i < N * LEVELS; i++)
        x[i] = rnd();

    double start = now();
    for (int step = 0; step < STEPS; step++) { /* @region */
        solve(N, LEVELS, diagonal, x);
    }
    double elapsed = now() - start;

    double sum = 0;
    for (int i = 0; i < N * LEVELS; i++)
        sum += x[i] * (1 + i % 8);
    report(sum, elapsed);
    free(diagonal);
    free(x);
    return 0;
}
