/* Nests that walk down columns, which gcc -O3 turns inside out. The answer for the outer loop is in each name. */
#include <stdio.h>

#define LOOP __attribute__((noinline)) void
enum { M = 300 };
float a[M][M], b[M][M];
static volatile int side = M;

LOOP none_recurrence_in_each_column(int n) {
  for (int j = 1; j < n; j++)
    for (int i = 1; i < n; i++)
      a[i][j] = a[i - 1][j] * 0.5f + b[i][j];
}

LOOP carried_along_the_diagonal(int n) {
  for (int j = 1; j < n; j++)
    for (int i = 1; i < n; i++)
      a[i][j] = a[i - 1][j - 1] * 0.5f + b[i][j];
}

int main(void) {
  for (int round = 0; round < 2000; round++) {
    none_recurrence_in_each_column(side);
    carried_along_the_diagonal(side);
  }
  printf("%g\n", a[9][9]);
}
