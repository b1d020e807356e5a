// advice: strided-access structure of arrays
// flags: -O3 -march=native
// mended: -O3 -march=native
// repeats: 400
#include "case.h"

#ifdef MENDED
struct particle { float x; };
#else
struct particle { float x, others[15]; };
#endif

KERNEL void drift(int n, struct particle *particles) {
    for (int i = 0; i < n; i++)
        particles[i].x += 0.5f;
}

void RUN(int repeats) {
    int n = opaque(200000);
    struct particle *particles = array(n * sizeof *particles);
    start_clock();
    while (repeats--) {
        drift(n, particles);
        USED(particles);
    }
}
