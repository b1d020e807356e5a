/* Dependences through memory, near and far. A function's name begins with the verdict on its outermost loop. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CASE __attribute__((noinline))

CASE void none_far_halves(long n, double *a) {
  for (long i = 0; i < n / 2; i++) a[i] = a[i + n / 2] * 0.5;
}
CASE void none_even_from_odd(long n, double *a) {
  for (long i = 0; i + 3 < n; i += 2) a[i] = a[i + 3] * 0.5;
}
CASE void none_reverse(long n, double *a) {
  for (long i = 0; i < n / 2; i++) { double t = a[i]; a[i] = a[n - 1 - i]; a[n - 1 - i] = t; }
}
CASE void none_transpose(int n, double *a) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++) { double t = a[i * n + j]; a[i * n + j] = a[j * n + i]; a[j * n + i] = t; }
}
CASE void none_column_scans(int n, double *a) {
  for (int j = 0; j < n; j++)
    for (int i = 1; i < n; i++) a[i * n + j] = 0.5 * a[(i - 1) * n + j] + 1;
}
CASE void none_planes(int planes, long plane, double *b, const double *a) {
  for (int k = 0; k < planes; k++)
    for (long i = 0; i < plane; i++) b[k * plane + i] = a[k * plane + i] * 0.5 + k;
}
CASE void none_product(int n, double *c, const double *a, const double *b) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) c[i * n + j] = 0;
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
  }
}
CASE void none_scratch_row(int n, double *a, double *row) {
  for (int i = 0; i < n; i++) {
    memcpy(row, a + i * n, n * sizeof *row);
    for (int j = 0; j < n; j++) a[i * n + j] = row[n - 1 - j];
  }
}
CASE void none_scratch_sums(int n, double *b, const double *a, double *sums) {
  for (int i = 0; i < n; i++) {
    memset(sums, 0, 8 * sizeof *sums);
    for (int j = 0; j < n; j++) sums[j & 7] += a[i * n + j];
    b[i] = sums[i & 7];
  }
}
static double temporary;
CASE void square_it(double a) { temporary = a * a; }
CASE void none_global_temporary(int n, double *b, const double *a) {
  for (int i = 0; i < n; i++) square_it(a[i]), b[i] = temporary;
}
CASE void split(double a, double *whole, double *part) { *whole = floor(a), *part = a - *whole; }
CASE void none_output_arguments(int n, double *b, const double *a) {
  double whole, part;
  for (int i = 0; i < n; i++) split(a[i] / 3, &whole, &part), b[i] = whole * part;
}
CASE int depth(int k) { return k < 2 ? k : depth(k - 1) + depth(k - 2); }
CASE void none_recursion(int n, double *b) {
  for (int i = 0; i < n; i++) b[i] = depth(i % 8);
}
CASE void none_own_seed(int n, double *b) {
  for (int i = 0; i < n; i++) {
    unsigned seed = i;
    b[i] = rand_r(&seed) % 7 + rand_r(&seed) % 5;
  }
}
int index_in_memory;
CASE void none_global_index(int n, double *b, const double *a) {
  for (index_in_memory = 0; index_in_memory < n; index_in_memory++) square_it(a[index_in_memory]), b[index_in_memory] = 2;
}
CASE void reduction_forces(int n, double *force, const double *x) {
  for (int i = 0; i < n; i++)
    for (int j = i + 1; j < n; j++) {
      double pull = (x[j] - x[i]) * 1e-6;
      force[i] += pull, force[j] -= pull;
    }
}
CASE void add_to(double *sum, double a) { *sum += a; }
CASE double reduction_in_callee(int n, const double *a) {
  double sum = 0;
  for (int i = 0; i < n; i++) add_to(&sum, a[i]);
  return sum;
}
CASE void reduction_bin_maxima(int n, double *high, const double *a) {
  memset(high, 0, 16 * sizeof *high);
  for (int i = 0; i < n; i++)
    if (a[i] + i > high[i % 13]) high[i % 13] = a[i] + i;
}
CASE void carried_very_far(long n, long lag, double *a) {
  for (long i = lag; i < n; i++) a[i] = a[i - lag] * 0.5 + 1;
}
CASE void carried_very_far_ahead(long n, long lead, double *a) {
  for (long i = 0; i + lead < n; i++) a[i] = a[i + lead] * 0.5 + 1;
}
CASE void carried_mirror(long n, double *a) {
  for (long i = 0; i < n; i++) a[i] = a[n - 1 - i] * 0.5 + 1;
}
CASE void carried_once(long n, double *a) {
  for (long i = 0; i < n; i++) a[i] = a[i] * 0.25 + a[n - 9] * 0.5;
}
CASE void carried_planes(int planes, long plane, double *a) {
  for (int k = 1; k < planes; k++)
    for (long i = 0; i < plane; i++) a[k * plane + i] = a[(k - 1) * plane + i] * 0.5 + k;
}
CASE void carried_long_steps(int steps, long n, double *a) {
  for (int t = 0; t < steps; t++)
    for (long i = 0; i < n; i++) a[i] = a[i] * 0.5 + t;
}
CASE void carried_stale_scratch(int n, double *b, const double *a, double *row) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < 8 - i % 2; j++) row[j] = a[i + j];
    b[i] = row[0] + row[7];
  }
}
CASE void carried_rare_path(int n, double *a) {
  for (int i = 1; i < n; i++)
    if (i % 5000 == 4999) a[i] = a[i - 1] + 1; else a[i] = i;
}
static unsigned long state = 1;
CASE double uniform(void) { return (state = state * 6364136223846793005u + 1) >> 40; }
CASE void carried_generator(int n, double *b) {
  for (int i = 0; i < n; i++) b[i] = uniform();
}
CASE void carried_shared_seed(int n, double *b) {
  unsigned seed = n;
  for (int i = 0; i < n; i++) b[i] = rand_r(&seed);
}
struct stack { double *items; int count; };
CASE void push(struct stack *stack, double a) { stack->items[stack->count++] = a; }
CASE void carried_pushes(int n, double *b, const double *a) {
  struct stack stack = {b, 0};
  for (int i = 0; i < n; i++)
    if (a[i] > 9) push(&stack, a[i]);
}

static volatile int side = 120, length = 20000;

int main(void) {
  int n = side, m = length;
  long large = 100L * m;
  double *a = calloc(large, sizeof *a), *b = calloc(large, sizeof *b), *c = calloc(m, sizeof *c), *row = calloc(n, 8);
  double s = 0;
  for (long i = 0; i < large; i++) a[i] = i * 37 % 101;
  for (int r = 0; r < 3; r++) {
    none_planes(4, large / 4, b, a), none_far_halves(large, b), none_even_from_odd(large, b), none_reverse(large, b);
    carried_very_far(large, large / 2 + 3 - m, b), carried_very_far_ahead(large, large / 3, b), carried_mirror(large, b);
    carried_once(large, b), carried_planes(4, large / 4, b), carried_long_steps(3, large, b);
    none_transpose(10 * n, b), none_column_scans(6 * n, b), none_product(n, c, a, a + r);
  }
  for (int r = 0; r < 30; r++) {
    none_scratch_row(n, b, row), none_scratch_sums(n, c, a, row), none_global_temporary(m, c, a);
    none_output_arguments(m, c, a), none_recursion(m / 8, c), none_own_seed(m, c), none_global_index(m, c, a);
    reduction_forces(2 * n, c, a), s += reduction_in_callee(m, a + r), reduction_bin_maxima(m, row, a);
    carried_stale_scratch(m, c, a, row), carried_rare_path(m, c), carried_generator(m, c), carried_shared_seed(m, c);
    carried_pushes(m, c, a);
  }
  printf("%g\n", s + b[5] + c[7] + row[1]);
  return 0;
}
