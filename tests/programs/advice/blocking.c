// advice: cache-blocking Block
// flags: -O3 -march=native -fno-loop-unroll-and-jam -fno-loop-interchange
// mended: -O3 -march=native -fno-loop-unroll-and-jam -fno-loop-interchange
// repeats: 4
#include "case.h"

/* Every source adds to every target. */
KERNEL void spread(int sources, int n, double *restrict field, const double *restrict shape, const double *weight) {
#ifdef MENDED
    for (int first = 0; first < n; first += 1024)
        for (int s = 0; s < sources; s++)
            for (int i = first; i < first + 1024; i++)
#else
    for (int s = 0; s < sources; s++)
        for (int i = 0; i < n; i++)
#endif
            field[i] += weight[s] * shape[i];
}

void RUN(int repeats) {
    int sources = opaque(16), n = opaque(4 << 20);
    double *field = array(n * sizeof *field), *shape = array(n * sizeof *shape), *weight = array(sources * sizeof *weight);
    start_clock();
    while (repeats--) {
        spread(sources, n, field, shape, weight);
        USED(field);
    }
}
