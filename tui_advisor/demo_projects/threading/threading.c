/* Gravitational energy of a star cluster, and how many stars have a close neighbour.

   As it stands it is serial, with a plan for threads written in annotations. The plan has a race on `crowded`:
   build with -DMENDED for the plan with a lock, and with -fopenmp for the threaded program. */
#include <math.h>
#include <stdio.h>

#include "advisor-annotate.h"

#define STARS 16000

static double x[STARS], y[STARS], z[STARS], potential[STARS];
static int crowded[STARS], crowded_count;

static void note_crowded(int star)
{
#ifdef MENDED
    ANNOTATE_LOCK_ACQUIRE(&crowded);
#endif
#pragma omp critical
    crowded[crowded_count++] = star;
#ifdef MENDED
    ANNOTATE_LOCK_RELEASE(&crowded);
#endif
}

/* Each pair is visited once, so later stars have more to do. */
static void visit_pairs(void)
{
    ANNOTATE_SITE_BEGIN(pairs);
#pragma omp parallel for schedule(dynamic, 16)
    for (int i = 0; i < STARS; i++) {
        ANNOTATE_ITERATION_TASK(star);
        double sum = 0, nearest = 1;
        for (int j = 0; j < i; j++) {
            double dx = x[i] - x[j], dy = y[i] - y[j], dz = z[i] - z[j];
            double distance = sqrt(dx * dx + dy * dy + dz * dz + 1e-9);
            sum -= 1 / distance;
            nearest = distance < nearest ? distance : nearest;
        }
        potential[i] = sum;
        if (nearest < 0.05)
            note_crowded(i);
    }
    ANNOTATE_SITE_END();
}

static double uniform(void)
{
    static unsigned long state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 11) / 9007199254740992.0;
}

int main(void)
{
    for (int i = 0; i < STARS; i++)
        x[i] = uniform(), y[i] = uniform(), z[i] = uniform();
    visit_pairs();

    double energy = 0;
    for (int i = 0; i < STARS; i++)
        energy += potential[i];
    long check = 0;
    for (int i = 0; i < crowded_count; i++)
        check += crowded[i];
    printf("energy %.6e, %d crowded stars (check %ld)\n", energy, crowded_count, check);
    return 0;
}
