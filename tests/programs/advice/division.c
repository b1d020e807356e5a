// advice: division reciprocal
// flags: -O3 -march=native
// mended: -O3 -march=native
// repeats: 300000
#include "case.h"

KERNEL void normalise(int n, double *restrict y, const double *restrict x, double norm) {
    for (int i = 0; i < n; i++)
#ifdef MENDED
        y[i] = x[i] * (1 / norm);
#else
        y[i] = x[i] / norm;
#endif
}

void RUN(int repeats) {
    int n = opaque(1024);
    double *y = array(n * sizeof *y), *x = array(n * sizeof *x);
    start_clock();
    while (repeats--) {
        normalise(n, y, x, n + 3);
        USED(y);
    }
}
