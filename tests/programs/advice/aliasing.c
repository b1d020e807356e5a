// advice: not-vectorised may overlap
// flags: -O2 -march=native
// mended: -O2 -march=native -fopenmp-simd
// repeats: 150000
#include "case.h"

KERNEL void blend(int n, float *out, const float *a, const float *b) {
#ifdef MENDED
#pragma omp simd
#endif
    for (int i = 0; i < n; i++)
        out[i] = 0.25f * a[i] + 0.75f * b[i];
}

void RUN(int repeats) {
    int n = opaque(1024);
    float *out = array(n * sizeof *out), *a = array(n * sizeof *a), *b = array(n * sizeof *b);
    start_clock();
    while (repeats--) {
        blend(n, out, a, b);
        USED(out);
    }
}
