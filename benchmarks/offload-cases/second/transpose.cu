// Direct port of transpose.c.
#define TOLERANCE 1e-9
#include "../port.h"

#define N 3000
#define STEPS 11

__global__ void transpose(int n, const double *from, double *to)
{
    int t = thread_index();
    if (t >= n * n)
        return;
    int i = t / n, j = t % n;
    to[j * n + i] = 0.5 * from[i * n + j] + 1;
}

static double run()
{
    double *a = (double *)malloc(N * N * sizeof *a);
    double *b = (double *)malloc(N * N * sizeof *b);
    for (int i = 0; i < N * N; i++)
        a[i] = rnd();
    for (int i = 0; i < N * N; i++)
        b[i] = -1;

    double *d_a = device_array<double>(N * N);
    double *d_b = device_array<double>(N * N);

    region_begin();
    copy_in(d_a, a, N * N);
    for (int step = 0; step < STEPS; step++) {
        LAUNCH(transpose, N * N, N, d_a, d_b);
        std::swap(d_a, d_b);
    }
    copy_out(a, d_a, N * N);
    region_end();

    double sum = 0;
    for (int i = 0; i < N * N; i++)
        sum += (a[i] - 1.999) * (1 + i % 8);
    free(a);
    free(b);
    return sum;
}
