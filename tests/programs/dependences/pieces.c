/* Loops that optimisers cut into pieces, or whose dependence they remove. The answer is in each function's name. */
#include <math.h>
#include <stdio.h>

#define LOOP __attribute__((noinline)) void
enum { M = 200, N = 20003 };
float A[M][M];
double a[N + 64], b[N + 64], c[N + 64], d[N + 64], total;
static volatile int side = M, length = N;

static double half(double x) { return x * 0.5 + 1; }
static double (*volatile function)(double) = half;

LOOP carried_store_made_dead(int n) {
  for (int i = 0; i < n; i++) {
    a[i + 1] = b[i] + d[i];
    a[i] = b[i] + c[i];
  }
}

LOOP carried_read_before_memset(int n) {
  for (int i = 0; i < n; i++) {
    b[i] = a[i + 1] * 2 + 1;
    a[i] = 0;
  }
}

LOOP carried_read_after_memset(int n) {
  for (int i = 1; i < n; i++) {
    a[i] = 0;
    b[i] = a[i - 1] + c[i];
  }
}

LOOP none_beside_memset(int n) {
  for (int i = 0; i < n; i++) {
    a[i] = 0;
    b[i] = c[i] * 2;
  }
}

LOOP carried_read_before_copy(int n) {
  for (int i = 0; i < n; i++) {
    c[i] = d[i] * 2 + b[i + 1];
    b[i] = a[i];
  }
}

LOOP none_copied_then_changed(int n) {
  for (int i = 0; i < n; i++) {
    b[i] = a[i];
    a[i] = a[i] * 0.5 + c[i];
  }
}

LOOP carried_body_to_remainder(int n, int lag) {
  for (int i = 0; i < n; i++)
    a[i] = a[i + lag] * 0.5 + b[i];
}

LOOP carried_across_split_range(int n, int m) {
  for (int i = 0; i < n; i++)
    if (i < m)
      a[i] = b[i] + 1;
    else
      c[i] = a[i - m] + 2;
}

LOOP none_split_range(int n, int m) {
  for (int i = 0; i < n; i++)
    if (i < m)
      a[i] = b[i] + 1;
    else
      a[i] = c[i] + 2;
}

LOOP none_one_odd_iteration(int n, int w) {
  for (int i = 0; i < n; i++) {
    a[i] = b[i];
    if (__builtin_expect(i == w, 0))
      ((volatile double *)a)[i] *= 2;
  }
}

LOOP carried_through_pointer_call(int n) {
  double (*f)(double) = function, x = 3;
  for (int i = 0; i < n; i++)
    x = f(x);
  total += x;
}

LOOP none_pointer_call(int n) {
  double (*f)(double) = function;
  for (int i = 0; i < n; i++)
    a[i] = f(b[i]);
}

LOOP carried_period_of_two(int n) {
  for (int i = 1; i < n; i++)
    a[i] = 1 - a[i - 1];
}

LOOP carried_memmove(int n) {
  for (int i = 0; i < n; i++) {
    a[i] = a[i + 1];
    c[i] = b[i] * b[i];
  }
}

LOOP none_red_black(int n, int colour) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1 + (i + colour) % 2; j < n - 1; j += 2)
      A[i][j] = 0.25f * (A[i - 1][j] + A[i + 1][j] + A[i][j - 1] + A[i][j + 1]);
}

LOOP reduction_conditional_into_global(int n) {
  for (int i = 0; i < n; i++)
    if (b[i] > 0.1)
      total += b[i];
}

/* Short enough for gcc to write the copy out as a string instruction. */
LOOP none_cleared_after_use(void) {
  for (int i = 0; i < 900; i++) {
    b[i + 1] = a[i + 1] / (c[i] + 2);
    a[i + 1] = 0;
  }
}

LOOP reduction_highest_plus_one(int n) {
  int most = 0;
  for (int i = 0; i < n; i++)
    if ((int)c[i] + 1 > most)
      most = (int)c[i] + 1;
  total += most;
}

/* Some iterations store a local whose address is known elsewhere, and nothing reads it. */
LOOP reduction_stores_a_dead_local(int n, void (*seed)(double *)) {
  double radius, sum = 0;
  seed(&radius);
  for (int i = 0; i < n; i += 8)
    if (d[i] > 0.3) {
      radius = sqrt(-2 * log(d[i]) / d[i]);
      sum += radius * sqrt(d[i]);
    }
  total += sum;
  seed(&radius);
}

LOOP carried_local_read_afterwards(int n, void (*use)(double *)) {
  double last = 0;
  use(&last);
  for (int i = 0; i < n; i += 8)
    if (d[i] > 0.3)
      last = log(d[i]);
  use(&last);
}

static void use(double *value) { total += *value; }
static void (*volatile user)(double *) = use;
static void seed(double *start) { *start = 1; }
static void (*volatile seeder)(double *) = seed;

int main(void) {
  for (int i = 0; i < N + 64; i++)
    a[i] = b[i] = c[i] = d[i] = i * 37 % 101 / 101.0;
  for (int round = 0; round < 200; round++) {
    carried_store_made_dead(length);
    carried_read_before_memset(length);
    carried_read_after_memset(length);
    none_beside_memset(length);
    carried_read_before_copy(length);
    none_copied_then_changed(length);
    carried_body_to_remainder(length / 2 + 1, length / 2);
    carried_across_split_range(length, length / 2);
    none_split_range(length, length / 2);
    none_one_odd_iteration(length, length / 2);
    carried_through_pointer_call(length);
    none_pointer_call(length);
    carried_period_of_two(length);
    carried_memmove(length);
    none_red_black(side, round & 1);
    reduction_conditional_into_global(length);
    none_cleared_after_use();
    reduction_stores_a_dead_local(length, seeder);
    carried_local_read_afterwards(length, user);
    reduction_highest_plus_one(length);
  }
  printf("%g %g %g\n", total, a[5] + c[7], A[9][9]);
}
