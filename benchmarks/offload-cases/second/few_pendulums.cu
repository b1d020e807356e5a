// Direct port of few_pendulums.c.
#define TOLERANCE 1e-7
#include "../port.h"

#define N 1500
#define STEPS 15000

__global__ void swing(int n, int steps, const double *stiffness, double *angle)
{
    int i = thread_index();
    if (i >= n)
        return;
    double x = angle[i], v = 0;
    for (int step = 0; step < steps; step++) {
        v -= 0.001 * (stiffness[i] * sin(x) + 0.01 * v);
        x += 0.001 * v;
    }
    angle[i] = x;
}

static double run()
{
    double *stiffness = (double *)malloc(N * sizeof *stiffness);
    double *angle = (double *)malloc(N * sizeof *angle);
    for (int i = 0; i < N; i++)
        stiffness[i] = 5 + 5 * rnd();
    for (int i = 0; i < N; i++)
        angle[i] = 2 * rnd();

    double *d_stiffness = device_array<double>(N);
    double *d_angle = device_array<double>(N);

    region_begin();
    copy_in(d_stiffness, stiffness, N);
    copy_in(d_angle, angle, N);
    LAUNCH(swing, N, N, STEPS, d_stiffness, d_angle);
    copy_out(angle, d_angle, N);
    region_end();

    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += fabs(angle[i]) * (1 + i % 8);
    free(stiffness);
    free(angle);
    return sum;
}
