// advice: strided-access Interchange
// flags: -O3 -march=native -fno-loop-interchange -fno-tree-vectorize
// mended: -O3 -march=native -fno-tree-vectorize
// repeats: 100
#include "case.h"

KERNEL void scale(int n, double *restrict out, const double *restrict in) {
#ifdef MENDED
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
#else
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
#endif
            out[i * n + j] += 2 * in[i * n + j];
}

void RUN(int repeats) {
    int n = opaque(900);
    double *out = array(n * n * sizeof *out), *in = array(n * n * sizeof *in);
    start_clock();
    while (repeats--) {
        scale(n, out, in);
        USED(out);
    }
}
