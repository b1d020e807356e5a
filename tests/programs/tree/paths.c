/* Every way of reaching a function. Each call of work(n) does n FLOP. */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline, noclone))
#define M 1000000

double in_library(long n);
volatile double sink;

APART double work(long n) {
    double x = 0;
    for (long i = 0; i < n; i++) { // @work
        x += 1;
        __asm__ volatile("" : "+x"(x));
    }
    return x;
}

APART void light(void) {
    for (int i = 0; i < 10; i++) // @light
        sink = work(M);
}

APART void heavy(void) {
    for (int i = 0; i < 10; i++) // @heavy
        sink = work(4 * M);
}

APART double passes_on(long n) { return work(2 * n); }

APART void descend(int depth) {
    sink = work(M);
    for (int child = 0; depth && child < 2; child++) { // @children
        descend(depth - 1);
        __asm__ volatile("" : "+r"(child));
    }
}

APART int compare(const void *a, const void *b) {
    sink = work(10 * M);
    return *(const int *)a - *(const int *)b;
}

APART void sorts(void) {
    for (int i = 0; i < 4; i++) { // @sorts
        int pair[] = {2, 1};
        qsort(pair, 2, sizeof *pair, compare);
        __asm__ volatile("" : "+r"(i));
    }
}

APART void few_library_calls(void) { sink = in_library(90 * M); }

APART void many_library_calls(void) {
    for (int i = 0; i < 30; i++)
        sink = in_library(M / 10);
}

APART void sines(int n) {
    for (int i = 0; i < n; i++) // @sines
        sink = sin(sink + i % 8);
}

APART void copies(size_t bytes) {
    char *from = calloc(bytes, 1), *to = calloc(bytes, 1);
    for (int i = 0; i < 2000; i++) { // @copies
        __asm__ volatile("" : : "r"(from), "r"(to) : "memory");
        memcpy(to, from, bytes);
    }
}

APART void uneven(void) {
#pragma omp parallel num_threads(2)
    sink = work(omp_get_thread_num() ? 10 * M : 60 * M);
}

int main(int argc, char **argv) {
    light();
    heavy();
    sink = passes_on(15 * M * argc);
    descend(4 * argc);
    sorts();
    few_library_calls();
    many_library_calls();
    sines(2 * M * argc);
    copies(M * argc);
    uneven();
    return 0;
}
