// Direct port of neighbour_list.c.
#define TOLERANCE 1e-7
#include "../port.h"

#define N 150000
#define MOST 50
#define STEPS 8

typedef struct {
    double x, y, z;
} Vector;

__global__ void forces(int n, int most, const int *list, const Vector *at, Vector *force)
{
    int i = thread_index();
    if (i >= n)
        return;
    Vector f = {0, 0, 0};
    for (int k = 0; k < most; k++) {
        int j = list[i * most + k];
        double dx = at[i].x - at[j].x, dy = at[i].y - at[j].y, dz = at[i].z - at[j].z;
        double r2 = dx * dx + dy * dy + dz * dz;
        if (r2 < 0.45) {
            double inverse = 1 / (r2 + 0.5), six = inverse * inverse * inverse;
            double pull = six * (six - 0.5) * inverse;
            f.x += pull * dx;
            f.y += pull * dy;
            f.z += pull * dz;
        }
    }
    force[i] = f;
}

__global__ void move(int n, const Vector *force, Vector *at)
{
    int i = thread_index();
    if (i >= n)
        return;
    at[i].x += 1e-5 * force[i].x;
    at[i].y += 1e-5 * force[i].y;
    at[i].z += 1e-5 * force[i].z;
}

static double run()
{
    Vector *at = (Vector *)malloc(N * sizeof *at);
    Vector *force = (Vector *)malloc(N * sizeof *force);
    int *list = (int *)malloc(N * MOST * sizeof *list);
    for (int i = 0; i < N * MOST; i++)
        list[i] = (i / MOST + N - 1500 + (int)(3000 * rnd())) % N;
    for (int i = 0; i < N; i++) {
        at[i].x = rnd();
        at[i].y = rnd();
        at[i].z = rnd();
    }

    Vector *d_at = device_array<Vector>(N);
    Vector *d_force = device_array<Vector>(N);
    int *d_list = device_array<int>(N * MOST);

    region_begin();
    copy_in(d_list, list, N * MOST);
    copy_in(d_at, at, N);
    for (int step = 0; step < STEPS; step++) {
        LAUNCH(forces, N, N, MOST, d_list, d_at, d_force);
        LAUNCH(move, N, N, d_force, d_at);
    }
    copy_out(at, d_at, N);
    region_end();

    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += (at[i].x + at[i].y * at[i].z) * (1 + i % 8);
    free(at);
    free(force);
    free(list);
    return sum;
}
