/* Regular loops that are long enough to be swept, with the answer in each name. Several hide it far from their start. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define LOOP __attribute__((noipa)) void
enum { N = 40000, SIDE = 200 };
static double result;

LOOP none_in_place(long n, double *a, const double *b) {
  for (long i = 0; i < n; i++)
    a[i] = 0.5 * a[i] + b[i];
}

LOOP none_other_fields(long n, double *a) {
  for (long i = 0; i < n / 4; i++)
    a[4 * i] = a[4 * i + 5] + 1;
}

LOOP none_stops_short(long n, double *a) {
  for (long i = 0; i < n / 2; i++)
    a[i] = a[n - 1 - i];
}

LOOP carried_crosses_by_one(long n, double *a) {
  for (long i = 0; i < n / 2 + 1; i++)
    a[i] = a[n - 1 - i] + 1;
}

LOOP carried_reaches_fixed_element(long n, double *a, const double *fixed) {
  for (long i = 0; i < n; i++)
    a[i] += *fixed;
}

LOOP carried_far_back(long n, double *a, long lag) {
  for (long i = lag; i < n; i++)
    a[i] = a[i - lag] + 1;
}

LOOP carried_on_a_side_path(long n, double *a, const double *b, long when) {
  for (long i = 0; i < n; i++) {
    a[i] = b[i];
    if (__builtin_expect(i == when, 0))
      result = cbrt(a[i - 7]);
  }
}

LOOP none_side_path_uses_its_own(long n, double *a, const double *b, long when) {
  for (long i = 0; i < n; i++) {
    a[i] = b[i];
    if (__builtin_expect(i == when, 0))
      ((volatile double *)a)[i] *= 2;
  }
}

/* The pointer that the loop reads through is itself overwritten, half way. */
LOOP carried_moves_its_own_pointer(long n, double **table, double *const *from, double *to) {
  for (long i = 0; i < n; i++)
    table[i] = to + (long)(*from)[i];
}

LOOP none_rereads_a_vector(long n, double *y, const double *m, const double *x) {
  for (long i = 0; i < n; i++) {
    double sum = 0;
    for (long j = 0; j < n; j++)
      sum += m[j * n + i] * x[j];
    y[i] = sum;
  }
}

LOOP carried_rereads_then_writes(long n, double *y, const double *m, double *x) {
  for (long i = 0; i < n; i++) {
    double sum = 0;
    for (long j = 0; j < n; j++)
      sum += m[j * n + i] * x[j];
    *(i == n - 1 ? &x[n / 2] : &y[i]) = sum;
  }
}

LOOP carried_rows_share_one_element(long n, double *m) {
  for (long i = 1; i < n; i++)
    for (long j = 0; j < n; j++)
      m[i * (n - 1) + j] += 0.5 * m[i * (n - 1) + j] * m[i * (n - 1) + j];
}

int main(void) {
  double *a = calloc(N, sizeof *a), *b = calloc(N, sizeof *b), **table = calloc(N, sizeof *table);
  for (int round = 0; round < 200; round++) {
    none_in_place(N, a, b);
    none_other_fields(N - 8, a);
    none_stops_short(N, a);
    carried_crosses_by_one(N, a);
    carried_reaches_fixed_element(N, a, a + N - 2);
    carried_far_back(N, a, 15000);
    carried_on_a_side_path(N, a, b, N / 2);
    none_side_path_uses_its_own(N, a, b, N / 2);
    table[N / 2] = a;
    carried_moves_its_own_pointer(N, table, table + N / 2, b);
    none_rereads_a_vector(SIDE, a, b, a + SIDE);
    carried_rereads_then_writes(SIDE, a + 2 * SIDE, b, a);
    carried_rows_share_one_element(SIDE, a);
  }
  printf("%g %g\n", a[N / 3], result);
}
