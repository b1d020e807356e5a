/* A time loop round a kernel, with a checkpoint now and then, and a matrix of separately allocated rows. */
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
static volatile int rows = 300, columns = 1000, checkpoints = 2;

APART double *fill(long n) {
  double *grid = malloc(n * sizeof *grid);
  for (long i = 0; i < n; i++)
    grid[i] = i % 7;
  return grid;
}

APART void smooth(long m, long n, const double *from, double *to) {
  for (long i = 1; i < m; i++)
    for (long j = 0; j < n; j++)
      if (from[i * n + j] >= 0) /* a conditional store cannot be swept */
        to[i * n + j] = 0.5 * (from[i * n + j] + from[(i - 1) * n + j]);
}

APART double checkpoint(long n, const double *grid) {
  double sum = 0;
  for (long i = 0; i < n; i++)
    sum += grid[i];
  return sum;
}

APART long ragged(int count) {
  char **row = malloc(count * sizeof *row);
  long sum = 0;
  for (int i = 0; i < count; i++)
    row[i] = calloc(1024, 1);
  for (int i = 0; i < count; i++)
    sum += row[i][i % 1024];
  return sum;
}

APART unsigned long churn(long n, unsigned long x) {
  for (long i = 0; i < n; i++)
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9ul + i;
  return x;
}

int main(int count, char **arguments) {
  int steps = atoi(arguments[count - 1]), every = steps / checkpoints;
  double *now = fill(rows * columns), *next = fill(rows * columns), sum = ragged(columns);
  for (int step = 0; step < steps; step++) {
    smooth(rows, columns, now, next);
    double *old = now;
    now = next;
    next = old;
    if (step % every == every - 3)
      sum += checkpoint(rows * columns, now);
  }
  printf("%g %lx\n", sum, churn(30000l * columns, steps));
}
