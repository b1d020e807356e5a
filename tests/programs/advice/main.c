/* Usage: advice NAME REPEATS ... Prints the seconds of each case, set-up left out. */
#include "case.h"
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static double wall_start, cpu_start;

static double now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

void *array(size_t bytes) {
    void *memory = aligned_alloc(64, (bytes + 63) / 64 * 64);
    USED(memory);
    return memset(memory, 0, bytes);
}

int opaque(int value) { return value; }

void start_clock(void) {
    wall_start = now(CLOCK_MONOTONIC);
    cpu_start = now(CLOCK_PROCESS_CPUTIME_ID);
}

int main(int argc, char **argv) {
    for (int at = 1; at + 1 < argc; at += 2) {
        void (*run)(int) = (void (*)(int))dlsym(RTLD_DEFAULT, argv[at]);
        run(atoi(argv[at + 1]));
        /* For one thread, CPU time is wall time less what other jobs took. */
        printf("%s %.6f\n", argv[at], fmin(now(CLOCK_MONOTONIC) - wall_start, now(CLOCK_PROCESS_CPUTIME_ID) - cpu_start));
    }
    return 0;
}
