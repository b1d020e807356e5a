/* One kernel in four stages: a cubic is applied to each of many samples, STEPS times over.
   Every stage does the same FLOP a step, and ends at the same answer. docs/roofline.md walks through them. */
#include <stdio.h>
#include <stdlib.h>

#define SAMPLES (1 << 21)
#define STEPS 160
#define FAST_STEPS (4 * STEPS) /* of the last two stages, which would else be over in a few samples */
#define FUSED 8

#define STAGE __attribute__((noinline)) static void
/* Keeps a stage scalar at -O3. */
#ifdef __clang__
#define SCALAR_STAGE STAGE
#define SCALAR _Pragma("clang loop vectorize(disable)")
#else
#define SCALAR_STAGE __attribute__((optimize("no-tree-vectorize"))) STAGE
#define SCALAR
#endif

#define RELAX(x) (0.25f + (x) * (0.5f + (x) * (0.125f - 0.0625f * (x))))

struct sample {
    float value, history[15];
};

/* 1. Each sample fills a cache line, of which four bytes are used. */
SCALAR_STAGE poor_layout(struct sample *samples, int n) {
    SCALAR
    for (int i = 0; i < n; i++)
        samples[i].value = RELAX(samples[i].value);
}

/* 2. The values lie side by side. */
SCALAR_STAGE better_layout(float *values, int n) {
    SCALAR
    for (int i = 0; i < n; i++)
        values[i] = RELAX(values[i]);
}

/* 3. The same loop, with the vectoriser let in. */
STAGE vectorised(float *values, int n) {
    for (int i = 0; i < n; i++)
        values[i] = RELAX(values[i]);
}

/* 4. Several steps for each load and store. Four samples at a time hide the latency of each one's chain. */
STAGE more_work_per_byte(float *values, int n) {
    float *restrict a = values, *restrict b = a + n / 4, *restrict c = b + n / 4, *restrict d = c + n / 4;
    for (int i = 0; i < n / 4; i++) {
        float w = a[i], x = b[i], y = c[i], z = d[i];
#pragma GCC unroll 8
        for (int step = 0; step < FUSED; step++)
            w = RELAX(w), x = RELAX(x), y = RELAX(y), z = RELAX(z);
        a[i] = w, b[i] = x, c[i] = y, d[i] = z;
    }
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) / 4 * 4 : SAMPLES;
    struct sample *samples = calloc(n, sizeof *samples);
    float *plain = calloc(n, sizeof *plain), *vector = calloc(n, sizeof *vector), *fused = calloc(n, sizeof *fused);
    if (n <= 0 || !samples || !plain || !vector || !fused)
        return fprintf(stderr, "usage: roofline [SAMPLES]\n"), 1;
    for (int i = 0; i < n; i++)
        vector[i] = fused[i] = 1; /* or page faults would show in the short stages; every start ends at one value */

    for (int step = 0; step < STEPS; step++)
        poor_layout(samples, n);
    for (int step = 0; step < STEPS; step++)
        better_layout(plain, n);
    for (int step = 0; step < FAST_STEPS; step++)
        vectorised(vector, n);
    for (int step = 0; step < FAST_STEPS; step += FUSED)
        more_work_per_byte(fused, n);

    printf("%.6f %.6f %.6f %.6f\n", samples[n - 1].value, plain[n - 1], vector[n - 1], fused[n - 1]);
    return 0;
}
