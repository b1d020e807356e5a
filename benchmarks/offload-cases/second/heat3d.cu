// Direct port of heat3d.c.
#define TOLERANCE 1e-9
#include "../port.h"

#define N 210
#define STEPS 24

__global__ void diffuse(int n, const double *u, double *v)
{
    int t = thread_index();
    if (t >= (n - 2) * (n - 2) * (n - 2))
        return;
    int m = n - 2, i = 1 + t % m, j = 1 + t / m % m, k = 1 + t / m / m;
    int c = (k * n + j) * n + i;
    v[c] = 0.4 * u[c] + 0.1 * (u[c - 1] + u[c + 1] + u[c - n] + u[c + n] + u[c - n * n] + u[c + n * n]);
}

static double run()
{
    double *u = (double *)malloc(N * N * N * sizeof *u);
    double *v = (double *)malloc(N * N * N * sizeof *v);
    for (int i = 0; i < N * N * N; i++)
        u[i] = rnd();
    for (int i = 0; i < N * N * N; i++)
        v[i] = u[i];

    double *d_u = device_array<double>(N * N * N);
    double *d_v = device_array<double>(N * N * N);

    region_begin();
    copy_in(d_u, u, N * N * N);
    copy_in(d_v, v, N * N * N);
    for (int step = 0; step < STEPS; step++) {
        LAUNCH(diffuse, (N - 2) * (N - 2) * (N - 2), N, d_u, d_v);
        std::swap(d_u, d_v);
    }
    copy_out(u, d_u, N * N * N);
    region_end();

    double sum = 0;
    for (int i = 0; i < N * N * N; i++)
        sum += u[i] * u[i] * (1 + i % 8);
    free(u);
    free(v);
    return sum;
}
