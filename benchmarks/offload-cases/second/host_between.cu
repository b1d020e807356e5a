// Direct port of host_between.c.
#define TOLERANCE 1e-9
#include "../port.h"

#define N 600000
#define STEPS 60

static void advect(int n, double *rate)
{
    for (int i = 1; i < n; i++)
        rate[i] = 0.7 * rate[i] + 0.3 * rate[i - 1];
}

__global__ void react(int n, const double *barrier, const double *heat, double *rate)
{
    int i = thread_index();
    if (i >= n)
        return;
    rate[i] = exp(-barrier[i] / heat[i]) * sqrt(heat[i]);
}

__global__ void warm(int n, const double *rate, double *heat)
{
    int i = thread_index();
    if (i >= n)
        return;
    heat[i] += 0.01 * (rate[i] - 0.1 * heat[i]);
}

static double run()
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

    double *d_barrier = device_array<double>(N);
    double *d_heat = device_array<double>(N);
    double *d_rate = device_array<double>(N);

    region_begin();
    copy_in(d_barrier, barrier, N);
    copy_in(d_heat, heat, N);
    for (int step = 0; step < STEPS; step++) {
        LAUNCH(react, N, N, d_barrier, d_heat, d_rate);
        copy_out(rate, d_rate, N);
        advect(N, rate);
        copy_in(d_rate, rate, N);
        LAUNCH(warm, N, N, d_rate, d_heat);
    }
    copy_out(heat, d_heat, N);
    region_end();

    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += heat[i] * (1 + i % 8);
    free(barrier);
    free(heat);
    free(rate);
    return sum;
}
