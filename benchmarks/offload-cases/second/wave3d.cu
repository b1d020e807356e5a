// Direct port of wave3d.c.
#define TOLERANCE 1e-5
#include "../port.h"

#define N 240
#define STEPS 10

__global__ void advance(int n, const float *speed, const float *u, float *v)
{
    int t = thread_index();
    if (t >= (n - 8) * (n - 8) * (n - 8))
        return;
    int m = n - 8, i = 4 + t % m, j = 4 + t / m % m, k = 4 + t / m / m;
    int c = (k * n + j) * n + i;
    float lap = -8.54f * u[c];
    lap += 1.6f * (u[c - 1] + u[c + 1] + u[c - 1 * n] + u[c + 1 * n] + u[c - 1 * n * n] + u[c + 1 * n * n]);
    lap += -0.2f * (u[c - 2] + u[c + 2] + u[c - 2 * n] + u[c + 2 * n] + u[c - 2 * n * n] + u[c + 2 * n * n]);
    lap += 0.0254f * (u[c - 3] + u[c + 3] + u[c - 3 * n] + u[c + 3 * n] + u[c - 3 * n * n] + u[c + 3 * n * n]);
    lap += -0.00179f * (u[c - 4] + u[c + 4] + u[c - 4 * n] + u[c + 4 * n] + u[c - 4 * n * n] + u[c + 4 * n * n]);
    v[c] = 2 * u[c] - v[c] + speed[c] * lap;
}

static double run()
{
    float *u = (float *)malloc(N * N * N * sizeof *u);
    float *v = (float *)malloc(N * N * N * sizeof *v);
    float *speed = (float *)malloc(N * N * N * sizeof *speed);
    for (int i = 0; i < N * N * N; i++)
        u[i] = rnd();
    for (int i = 0; i < N * N * N; i++)
        v[i] = u[i];
    for (int i = 0; i < N * N * N; i++)
        speed[i] = 0.02 + 0.02 * rnd();

    float *d_u = device_array<float>(N * N * N);
    float *d_v = device_array<float>(N * N * N);
    float *d_speed = device_array<float>(N * N * N);

    region_begin();
    copy_in(d_u, u, N * N * N);
    copy_in(d_v, v, N * N * N);
    copy_in(d_speed, speed, N * N * N);
    for (int step = 0; step < STEPS; step++) {
        LAUNCH(advance, (N - 8) * (N - 8) * (N - 8), N, d_speed, d_u, d_v);
        std::swap(d_u, d_v);
    }
    copy_out(u, d_u, N * N * N);
    region_end();

    double sum = 0;
    for (int i = 0; i < N * N * N; i++)
        sum += (double)u[i] * u[i] * (1 + i % 8);
    free(u);
    free(v);
    free(speed);
    return sum;
}
