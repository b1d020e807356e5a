/* Usage: advice NAME REPEATS ... Prints the seconds of each case, set-up left out. */
#include "case.h"
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static double started;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

void *array(size_t bytes) {
    void *memory = aligned_alloc(64, (bytes + 63) / 64 * 64);
    USED(memory);
    return memset(memory, 0, bytes);
}

int opaque(int value) { return value; }

void start_clock(void) { started = now(); }

int main(int argc, char **argv) {
    for (int at = 1; at + 1 < argc; at += 2) {
        void (*run)(int) = (void (*)(int))dlsym(RTLD_DEFAULT, argv[at]);
        run(atoi(argv[at + 1]));
        printf("%s %.6f\n", argv[at], now() - started);
    }
    return 0;
}
