// advice: mixed-precision single precision
// flags: -O3 -march=native
// mended: -O3 -march=native
// repeats: 200000
#include "case.h"

KERNEL void damp(int n, float *restrict y, const float *restrict x) {
    for (int i = 0; i < n; i++)
#ifdef MENDED
        y[i] = 0.1f * x[i] + 0.3f;
#else
        y[i] = 0.1 * x[i] + 0.3;
#endif
}

void RUN(int repeats) {
    int n = opaque(2048);
    float *y = array(n * sizeof *y), *x = array(n * sizeof *x);
    start_clock();
    while (repeats--) {
        damp(n, y, x);
        USED(y);
    }
}
