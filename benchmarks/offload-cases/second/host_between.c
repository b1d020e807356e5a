/* Two kernels with a recurrence between them that stays on the host, so one array crosses at every step. */
#include "../case.h"

#define N 600000
#define STEPS 60

static void advect(int n, double *rate)
{
    for (int i = 1; i < n; i++)
        rate[i] = 0.7 * rate[i] + 0.3 * rate[i - 1];
}

static void react(int n, const double *barrier, const double *heat, double *rate)
{
    for (int i = 0; i < n; i++) /* @kernel */
        rate[i] = exp(-barrier[i] / heat[i]) * sqrt(heat[i]);
}

static void warm(int n, const double *rate, double *heat)
{
    for (int i = 0; i < n; i++) /* @kernel */
        heat[i] += 0.01 * (rate[i] - 0.1 * heat[i]);
}

int main(void)
{
    double *barrier = (double *)malloc(N * sizeof *barrier);
    double *heat = (double *)malloc(N * sizeof *heat);
    double *rate = (double *)malloc(N * sizeof *rate);
    for (int i = 0; i < N; i++)
        barrier[i] = 1 + rnd();
    for (int i = 0; i < N; i++)
        heat[i] = 1 + rnd();
    for (int i = 0; i < N; i++)
        rate[i] = -1;

    double start = now();
    for (int step = 0; step < STEPS; step++) { /* @region */
        react(N, barrier, heat, rate);
        advect(N, rate);
        warm(N, rate, heat);
    }
    double elapsed = now() - start;

    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += heat[i] * (1 + i % 8);
    report(sum, elapsed);
    free(barrier);
    free(heat);
    free(rate);
    return 0;
}
