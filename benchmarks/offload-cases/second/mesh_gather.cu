// Direct port of mesh_gather.c.
#define TOLERANCE 1e-9
#include "../port.h"

#define N 3000000
#define STEPS 20

__global__ void smooth(int n, const int *neighbour, const double *u, double *v)
{
    int i = thread_index();
    if (i >= n)
        return;
    const int *near = neighbour + 4 * i;
    v[i] = 0.2 * (u[i] + u[near[0]] + u[near[1]] + u[near[2]] + u[near[3]]);
}

static double run()
{
    double *u = (double *)malloc(N * sizeof *u);
    double *v = (double *)malloc(N * sizeof *v);
    int *neighbour = (int *)malloc(4 * N * sizeof *neighbour);
    for (int i = 0; i < N; i++)
        u[i] = rnd();
    for (int i = 0; i < N; i++)
        v[i] = -1;
    for (int i = 0; i < 4 * N; i++)
        neighbour[i] = (i / 4 + N - 20000 + (int)(40000 * rnd())) % N;

    double *d_u = device_array<double>(N);
    double *d_v = device_array<double>(N);
    int *d_neighbour = device_array<int>(4 * N);

    region_begin();
    copy_in(d_u, u, N);
    copy_in(d_neighbour, neighbour, 4 * N);
    for (int step = 0; step < STEPS; step++) {
        LAUNCH(smooth, N, N, d_neighbour, d_u, d_v);
        std::swap(d_u, d_v);
    }
    copy_out(u, d_u, N);
    region_end();

    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += u[i] * u[i] * (1 + i % 8);
    free(u);
    free(v);
    free(neighbour);
    return sum;
}
