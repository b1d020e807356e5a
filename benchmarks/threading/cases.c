/* Loops whose gain from OpenMP is predicted from the serial build and measured on the threaded one.
   Build with -DCASE=name; each prints the least seconds that its site took, of many short runs, some of which
   have the cores to themselves even on a shared machine. Only the lock cases are annotated. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "advisor-annotate.h"

#define SITE __attribute__((noinline))
enum { LARGE = 12000000, SIDE = 160, REPEATS = 60 };
static double *a, *b, *c, shared;

static inline double work(int steps, double value) {
  for (int i = 0; i < steps; i++)
    value = value * 0.999 + 1;
  return value;
}

SITE void even(void) {
#pragma omp parallel for schedule(runtime)
  for (int i = 0; i < 500; i++) /* @even */
    a[i] = work(3000, b[i]);
}

SITE void triangle(void) {
#pragma omp parallel for schedule(runtime)
  for (int i = 0; i < 1700; i++) /* @triangle */
    a[i] = work(i, b[i]);
}

SITE void giant(void) {
#pragma omp parallel for schedule(runtime)
  for (int i = 0; i < 100; i++) /* @giant */
    a[i] = work(i == 70 ? 1000000 : 5000, b[i]);
}

SITE void mandelbrot(void) {
#pragma omp parallel for schedule(runtime)
  for (int row = 0; row < SIDE; row++) /* @mandelbrot */
    for (int column = 0; column < SIDE; column++) {
      double x = 0, y = 0, cx = -2 + 2.5 * column / SIDE, cy = 1.2 * row / SIDE;
      int steps = 0;
      for (; steps < 200 && x * x + y * y < 4; steps++) {
        double next = x * x - y * y + cx;
        y = 2 * x * y + cy, x = next;
      }
      a[row * SIDE + column] = steps;
    }
}

SITE void product(void) {
#pragma omp parallel for schedule(runtime)
    for (int i = 0; i < SIDE; i++) /* @product */
      for (int k = 0; k < SIDE; k++)
        for (int j = 0; j < SIDE; j++)
          a[i * SIDE + j] += b[i * SIDE + k] * c[k * SIDE + j];
}

SITE void short_loops(void) {
  for (int repeat = 0; repeat < 1000; repeat++)
#pragma omp parallel for schedule(runtime)
    for (int i = 0; i < 16; i++) /* @short_loops */
      a[i * 16] = work(150, a[i * 16]);
}

SITE void tiny_tasks(void) {
#pragma omp parallel for schedule(runtime)
  for (int i = 0; i < 15000; i++) { /* @tiny_tasks */
    double value = work(120, i);
    if (value < 0)
      a[i] = value;
  }
}

SITE void triad(void) {
#pragma omp parallel for schedule(runtime)
    for (int i = 0; i < LARGE; i++) /* @triad */
      a[i] = b[i] + 3 * c[i];
}

static inline void locked(int outside, int inside) {
  ANNOTATE_SITE_BEGIN(locked);
#pragma omp parallel for schedule(runtime)
  for (int i = 0; i < 500; i++) {
    ANNOTATE_ITERATION_TASK(item);
    double value = work(outside, b[i]);
    ANNOTATE_LOCK_ACQUIRE(0);
#pragma omp critical
    shared = work(inside, shared + value);
    ANNOTATE_LOCK_RELEASE(0);
  }
  ANNOTATE_SITE_END();
}

SITE void hot_lock(void) { locked(700, 2300); }
SITE void light_lock(void) { locked(2700, 300); }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

int main(void) {
  int length = CASE == triad ? LARGE : 600000;
  a = malloc(length * sizeof *a), b = malloc(length * sizeof *b), c = malloc(length * sizeof *c);
#pragma omp parallel for
  for (int i = 0; i < length; i++)
    a[i] = 0, b[i] = i % 7, c[i] = i % 5;
  double best = INFINITY;
  for (int repeat = 0; repeat < REPEATS; repeat++) {
    double start = now();
    CASE();
    best = fmin(best, now() - start);
  }
  printf("%.9f %g\n", best, a[16] + shared);
  return 0;
}
