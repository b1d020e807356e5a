// advice: vector-width -march=native
// flags: -O3
// mended: -O3 -march=native -mprefer-vector-width=512
// repeats: 150000
#include "case.h"

KERNEL void polynomial(int n, float *restrict y, const float *restrict x) {
    for (int i = 0; i < n; i++)
        y[i] = ((((0.1f * x[i] + 0.2f) * x[i] + 0.3f) * x[i] + 0.4f) * x[i] + 0.5f) * x[i] + 0.6f;
}

void RUN(int repeats) {
    int n = opaque(2048);
    float *y = array(n * sizeof *y), *x = array(n * sizeof *x);
    start_clock();
    while (repeats--) {
        polynomial(n, y, x);
        USED(y);
    }
}
