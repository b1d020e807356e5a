/* The iso3dfd wave stencil, ported with OpenMP target. As it stands, each step copies the fields to the device and
 * back. With -DRESIDENT they stay there, and the same `map` clauses then copy nothing.
 *
 * Usage: iso3dfd_target [POINTS_PER_SIDE [STEPS]]
 */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define RADIUS 8

static void advance(long n, float *restrict field, const float *restrict now, const float *restrict courant2)
{
    const float weights[RADIUS + 1] = {-3.0548441f,   1.7777778f,     -3.1111111e-1f, 7.5420875e-2f, -1.7676768e-2f,
                                       3.4809635e-3f, -5.1800052e-4f, 5.0742908e-5f,  -2.4281274e-6f};
    long points = n * n * n;
#pragma omp target teams distribute parallel for collapse(2) map(tofrom: field[:points]) \
    map(to: now[:points], courant2[:points], weights)
    for (long z = RADIUS; z < n - RADIUS; z++)
        for (long y = RADIUS; y < n - RADIUS; y++)
#pragma omp simd
            for (long x = RADIUS; x < n - RADIUS; x++) {
                long at = (z * n + y) * n + x;
                float laplacian = 3.0f * weights[0] * now[at];
                for (long r = 1; r <= RADIUS; r++)
                    laplacian += weights[r] * (now[at - r] + now[at + r] + now[at - r * n] + now[at + r * n] +
                                               now[at - r * n * n] + now[at + r * n * n]);
                field[at] = 2.0f * now[at] - field[at] + courant2[at] * laplacian;
            }
}

int main(int argc, char **argv)
{
    long n = argc > 1 ? atol(argv[1]) : 152;
    long steps = argc > 2 ? atol(argv[2]) : 50;
    if (n <= 2 * RADIUS || n > 4096 || steps < 1) {
        fprintf(stderr, "usage: %s [POINTS_PER_SIDE, %d to 4096 [STEPS]]\n", argv[0], 2 * RADIUS + 1);
        return 2;
    }
    long points = n * n * n;
    float *fields = malloc(3 * points * sizeof *fields);
    if (!fields) {
        perror("malloc");
        return 1;
    }
    float *before = fields, *now = fields + points, *courant2 = fields + 2 * points;
    for (long at = 0; at < points; at++) {
        long x = at % n, y = at / n % n, z = at / n / n;
        float dx = x - n / 2, dy = y - n / 2, dz = z - n / 2, courant = 0.06f + 0.02f * (4 * z / n);
        before[at] = now[at] = 100.0f / (1.0f + 0.1f * (dx * dx + dy * dy + dz * dz));
        courant2[at] = courant * courant;
    }

#ifdef RESIDENT
#pragma omp target data map(tofrom: fields[:3 * points])
#endif
    for (long step = 0; step < steps; step++) {
        advance(n, before, now, courant2);
        float *newest = before;
        before = now;
        now = newest;
    }

    double squares = 0.0;
    for (long at = 0; at < points; at++)
        squares += (double)now[at] * now[at];
    printf("%ld^3 points, %ld steps on the %s: RMS pressure %.5f\n", n, steps, omp_get_num_devices() ? "device" : "host",
           sqrt(squares / points));
    free(fields);
    return 0;
}
