/* A pressure wave in a layered medium: the 3-D isotropic acoustic wave equation by finite differences,
 * 16th order in space and 2nd order in time.
 *
 * Usage: iso3dfd [POINTS_PER_SIDE [STEPS]]
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define RADIUS 8
#define SPACING_M 50.0f
#define STEP_S 0.002f

/* Central-difference weights of the second derivative, from the middle point outwards. */
static const float WEIGHTS[RADIUS + 1] = {
    -3.0548441f,     1.7777778f,     -3.1111111e-1f, 7.5420875e-2f,  -1.7676768e-2f,
    3.4809635e-3f,   -5.1800052e-4f, 5.0742908e-5f,  -2.4281274e-6f,
};

/* A pulse at rest in the middle, and rock that gets faster with depth. */
static void set_up(long n, float *before, float *now, float *courant2)
{
    for (long z = 0; z < n; z++) {
        float speed = 1500.0f + 500.0f * (4 * z / n);
        float courant = speed * STEP_S / SPACING_M;
        for (long y = 0; y < n; y++)
            for (long x = 0; x < n; x++) {
                long at = (z * n + y) * n + x;
                float dx = x - n / 2, dy = y - n / 2, dz = z - n / 2;
                before[at] = now[at] = 100.0f / (1.0f + 0.1f * (dx * dx + dy * dy + dz * dz));
                courant2[at] = courant * courant;
            }
    }
}

/* Turns `field` from the pressure one step before `now` into the pressure one step after it. */
static void advance(long n, float *restrict field, const float *restrict now, const float *restrict courant2)
{
    for (long z = RADIUS; z < n - RADIUS; z++)
        for (long y = RADIUS; y < n - RADIUS; y++)
            for (long x = RADIUS; x < n - RADIUS; x++) {
                long at = (z * n + y) * n + x;
                float laplacian = 3.0f * WEIGHTS[0] * now[at];
                for (long r = 1; r <= RADIUS; r++)
                    laplacian += WEIGHTS[r] * (now[at - r] + now[at + r] + now[at - r * n] + now[at + r * n] +
                                               now[at - r * n * n] + now[at + r * n * n]);
                field[at] = 2.0f * now[at] - field[at] + courant2[at] * laplacian;
            }
}

int main(int argc, char **argv)
{
    long n = argc > 1 ? atol(argv[1]) : 152;
    long steps = argc > 2 ? atol(argv[2]) : 100;
    if (n <= 2 * RADIUS || n > 4096 || steps < 1) {
        fprintf(stderr, "usage: %s [POINTS_PER_SIDE, %d to 4096 [STEPS]]\n", argv[0], 2 * RADIUS + 1);
        return 2;
    }
    long points = n * n * n;
    float *before = malloc(points * sizeof *before);
    float *now = malloc(points * sizeof *now);
    float *courant2 = malloc(points * sizeof *courant2);
    if (!before || !now || !courant2) {
        perror("malloc");
        return 1;
    }
    set_up(n, before, now, courant2);

    for (long step = 0; step < steps; step++) {
        advance(n, before, now, courant2);
        float *newest = before;
        before = now;
        now = newest;
    }

    double squares = 0.0;
    for (long at = 0; at < points; at++)
        squares += (double)now[at] * now[at];
    printf("%ld^3 points, %ld steps: RMS pressure %.5f\n", n, steps, sqrt(squares / points));
    free(before);
    free(now);
    free(courant2);
    return 0;
}
