// advice: remainder Pad
// flags: -O3 -march=native -mprefer-vector-width=256
// mended: -O3 -march=native -mprefer-vector-width=256
// repeats: 100000
#include "case.h"

KERNEL void rows(int count, int n, float *restrict y, const float *restrict x) {
    for (int row = 0; row < count; row++)
        for (int i = 0; i < n; i++)
            y[row * n + i] = (x[i] * x[i] + row) * x[i];
}

void RUN(int repeats) {
#ifdef MENDED
    int n = opaque(16);
#else
    int n = opaque(15);
#endif
    int count = opaque(200);
    float *y = array(count * n * sizeof *y), *x = array(n * sizeof *x);
    start_clock();
    while (repeats--) {
        rows(count, n, y, x);
        USED(y);
    }
}
