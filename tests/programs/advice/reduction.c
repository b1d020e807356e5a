// advice: not-vectorised reduction(+:
// flags: -O2 -march=native
// mended: -O2 -march=native -fopenmp-simd
// repeats: 50000
#include "case.h"

KERNEL float dot(int n, const float *a, const float *b) {
    float sum = 0;
#ifdef MENDED
#pragma omp simd reduction(+ : sum)
#endif
    for (int i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

void RUN(int repeats) {
    int n = opaque(2048);
    float *a = array(n * sizeof *a), *b = array(n * sizeof *b);
    start_clock();
    while (repeats--) {
        a[0] = dot(n, a, b);
        USED(a);
    }
}
