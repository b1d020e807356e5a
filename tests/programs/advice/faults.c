// advice: page-faults Allocate
// flags: -O3 -march=native
// mended: -O3 -march=native
// repeats: 60
#include "case.h"
#include <sys/mman.h>

KERNEL void ramp(int n, double *restrict scratch, double slope) {
    for (int i = 0; i < n; i++)
        scratch[i] = slope * i;
}

/* As malloc does for a large block, whatever it has learnt from the other cases. */
static double *allocate(int n) {
    double *block = mmap(NULL, n * sizeof *block, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(block, n * sizeof *block, MADV_NOHUGEPAGE);
    return block;
}

void RUN(int repeats) {
    int n = opaque(500000);
    double *scratch = allocate(n);
    start_clock();
    while (repeats--) {
        ramp(n, scratch, repeats);
        USED(scratch);
#ifndef MENDED
        munmap(scratch, n * sizeof *scratch);
        scratch = allocate(n);
#endif
    }
}
