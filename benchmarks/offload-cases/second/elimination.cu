// Direct port of elimination.c.
#define TOLERANCE 1e-9
#include "../port.h"

#define N 1300

__global__ void scale(int n, int k, double *a)
{
    int t = thread_index();
    if (t >= n - k - 1)
        return;
    int i = k + 1 + t;
    a[i * n + k] /= a[k * n + k];
}

__global__ void eliminate(int n, int k, double *a)
{
    int t = thread_index();
    if (t >= (n - k - 1) * (n - k - 1))
        return;
    int m = n - k - 1, i = k + 1 + t / m, j = k + 1 + t % m;
    a[i * n + j] -= a[i * n + k] * a[k * n + j];
}

static double run()
{
    double *a = (double *)malloc(N * N * sizeof *a);
    for (int i = 0; i < N * N; i++)
        a[i] = rnd() + (i % (N + 1) ? 0 : N);

    double *d_a = device_array<double>(N * N);

    region_begin();
    copy_in(d_a, a, N * N);
    for (int k = 0; k < N - 1; k++) {
        LAUNCH(scale, N - k - 1, N, k, d_a);
        LAUNCH(eliminate, (N - k - 1) * (N - k - 1), N, k, d_a);
    }
    copy_out(a, d_a, N * N);
    region_end();

    double sum = 0;
    for (int i = 0; i < N * N; i++)
        sum += a[i] * (1 + i % 8);
    free(a);
    return sum;
}
