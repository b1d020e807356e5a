/* Pair forces from neighbour lists: gathers of records, and a cut-off that half of the pairs pass. */
#include "../case.h"

#define N 150000
#define MOST 50
#define STEPS 8

typedef struct {
    double x, y, z;
} Vector;

static void forces(int n, int most, const int *list, const Vector *at, Vector *force)
{
    for (int i = 0; i < n; i++) { /* @kernel */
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
}

static void move(int n, const Vector *force, Vector *at)
{
    for (int i = 0; i < n; i++) { /* @kernel */
        at[i].x += 1e-5 * force[i].x;
        at[i].y += 1e-5 * force[i].y;
        at[i].z += 1e-5 * force[i].z;
    }
}

int main(void)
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

    double start = now();
    for (int step = 0; step < STEPS; step++) { /* @region */
        forces(N, MOST, list, at, force);
        move(N, force, at);
    }
    double elapsed = now() - start;

    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += (at[i].x + at[i].y * at[i].z) * (1 + i % 8);
    report(sum, elapsed);
    free(at);
    free(force);
    free(list);
    return 0;
}
