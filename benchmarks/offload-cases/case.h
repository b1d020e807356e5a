/* What the CPU programs share. The generator is that of port.h, so that both sides make the same data. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static uint64_t seed = 0x9e3779b97f4a7c15u;

/* Uniform in (0, 1). */
static double rnd(void)
{
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return ((double)(int64_t)(seed >> 12) + 0.5) / 4503599627370496.0;
}

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + 1e-9 * t.tv_nsec;
}

static void report(double checksum, double region_s)
{
    printf("checksum %.15e\n", checksum);
    fprintf(stderr, "region_s %.6f\n", region_s);
}
