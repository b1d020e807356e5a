/* A little of everything that a result stores: a copy, a gather, a reduction, a recurrence, an inlined call and an annotated race. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "advisor-annotate.h"

enum { COUNT = 50000, STEPS = 400 };
static int from[COUNT], found;

static double mixed(double own, double neighbour) { return 0.5 * own + 0.25 * neighbour; }

__attribute__((noinline)) static double step(double *now, double *before, int count) {
  double sum = 0;
  memcpy(before, now, count * sizeof *now);
  for (int at = 0; at < count; at++) sum += now[at] = 0.5 * before[from[at]] + 1;
  for (int at = 1; at < count; at++) now[at] = mixed(now[at], now[at - 1]);
  return sum;
}

int main(int argc, char **argv) {
  double *now = calloc(COUNT, sizeof *now), *before = calloc(COUNT, sizeof *before), sum = 0;
  for (int at = 0; at < COUNT; at++) from[at] = rand() % COUNT;
  for (int round = 0; round < STEPS; round++) sum += step(now, before, COUNT + 1 - argc);
  ANNOTATE_SITE_BEGIN(search);
  for (int row = 0; row < 200; row++) {
    ANNOTATE_ITERATION_TASK(row);
    double value = now[row];
    for (int trip = 0; trip < 500 * row; trip++) value = 0.999 * value + 0.5;
    from[found++] = value;
  }
  ANNOTATE_SITE_END();
  printf("%g %d\n", sum, from[found - 1]);
  return 0;
}
