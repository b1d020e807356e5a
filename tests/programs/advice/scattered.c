// advice: irregular-access Sort
// flags: -O2
// mended: -O2
// repeats: 12
#include "case.h"

KERNEL void pick(int n, float *out, const float *table, const int *index) {
    for (int i = 0; i < n; i++)
        out[i] = table[index[i]];
}

void RUN(int repeats) {
    int n = opaque(4 << 20);
    float *out = array(n * sizeof *out), *table = array(n * sizeof *table);
    int *index = array(n * sizeof *index);
    for (unsigned i = 0, random = 1; i < (unsigned)n; i++) {
        random = random * 1664525 + 1013904223;
#ifdef MENDED
        index[i] = i ^ random >> 29;
#else
        index[i] = random >> 10;
#endif
    }
    start_clock();
    while (repeats--) {
        pick(n, out, table, index);
        USED(out);
    }
}
