// advice: scalar-math exp
// flags: -O3 -march=native
// mended: -O3 -march=native -ffast-math
// repeats: 10000
#include "case.h"

KERNEL void decay(int n, double *restrict y, const double *restrict x) {
    for (int i = 0; i < n; i++)
        y[i] = exp(1.5 - x[i]);
}

void RUN(int repeats) {
    int n = opaque(2048);
    double *y = array(n * sizeof *y), *x = array(n * sizeof *x);
    start_clock();
    while (repeats--) {
        decay(n, y, x);
        USED(y);
    }
}
