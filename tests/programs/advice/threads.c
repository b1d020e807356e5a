// advice: parallelise parallel for
// flags: -O2
// mended: -O2 -fopenmp
// repeats: 10
#include "case.h"

KERNEL void orbits(int n, double *out) {
#ifdef MENDED
#pragma omp parallel for
#endif
    for (int i = 0; i < n; i++) {
        double x = (i + 0.5) / n;
        for (int step = 0; step < 1000; step++)
            x = 3.7 * x * (1 - x);
        out[i] = x;
    }
}

void RUN(int repeats) {
    int n = opaque(5000);
    double *out = array(n * sizeof *out);
    start_clock();
    while (repeats--) {
        orbits(n, out);
        USED(out);
    }
}
