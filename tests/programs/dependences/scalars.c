/* Values that live across iterations. A function's name begins with the verdict on its outermost loop. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define CASE __attribute__((noinline))
#define N 240
#define M 24

double x[N * M + 64], y[N * M + 64], z[N * M + 64], total;
float f[N + 64], g[N + 64];
int v[N + 64], w[N * M + 64], first[N + 1];
unsigned char bytes[N + 64];
struct link { struct link *next; double value; } links[N];

CASE double halve(double a) { return a * 0.5 + 1; }
double (*volatile chosen)(double) = halve;

CASE void none_stencil(int n, double *restrict b, const double *restrict a) {
  for (int i = 1; i < n - 1; i++) b[i] = a[i - 1] + a[i] + a[i + 1];
}
CASE void none_wide_stencil(int n, float *restrict b, const float *restrict a) {
  for (int i = 2; i < n - 2; i++) b[i] = a[i - 2] * a[i - 1] + a[i] + a[i + 1] * a[i + 2];
}
CASE void none_squares(int n, double *restrict b, const double *restrict a) {
  for (int i = 1; i < n; i++) b[i] = a[i] * a[i] - a[i - 1] * a[i - 1];
}
CASE void none_descending(int n, double *b, const double *a) {
  for (int i = n - 1; i >= 0; i -= 2) b[i] = a[i] * i;
}
CASE void none_strided(int n, int stride, double *b) {
  for (int i = 0, k = 3; i < n; i++, k += stride) b[k] = i;
}
CASE void none_conversions(int n, const int *a, float *b, double *c) {
  for (int i = 0; i < n; i++) b[i] = a[i], c[i] = sqrt(a[i] + 1.0) + floor(b[i]);
}
CASE void none_flags(int n, const int *a, unsigned char *b) {
  for (int i = 0; i < n; i++) b[i] = a[i] > 3 && a[i] < 50;
}
CASE void none_branches(int n, const double *a, double *b) {
  for (int i = 0; i < n; i++)
    if (a[i] > 40) b[i] = a[i] * 2; else if (a[i] > 10) b[i] = sin(a[i]);
}
CASE void none_gather(int n, const int *at, const double *restrict a, double *restrict b) {
  for (int i = 0; i < n; i++) b[i] = a[at[i]];
}
CASE double none_last_value(int n, const double *a, double *b) {
  double t = 0;
  for (int i = 0; i < n; i++) t = a[i] * 3, b[i] = t;
  return t;
}
CASE void none_packed_triangle(int n, double *b) {
  int k = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) b[k++] = i - j;
}
CASE void none_running_pointer(int n, int m, double *b, const double *a) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) *b++ = *a++ * 2;
}
CASE void none_sparse_rows(int n, const int *start, const double *restrict a, double *restrict b) {
  for (int i = 0; i < n; i++) {
    double dot = 0;
    for (int k = start[i]; k < start[i + 1]; k++) dot += a[k];
    b[i] = dot;
  }
}
CASE void none_rows(int n, int m, double *restrict b, const double *restrict a) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < m - 1; j++)
      b[i * m + j] = a[(i - 1) * m + j] + a[(i + 1) * m + j] + a[i * m + j - 1] + a[i * m + j + 1] + a[i * m + j];
}
CASE void none_escape_times(int n, const double *a, int *steps) {
  for (int i = 0; i < n; i++) {
    double r = a[i];
    int k = 0;
    while (k < 9 && r > 1) r = r * 0.5, k++;
    steps[i] = k;
  }
}
CASE void none_local_array(int n, int m, const double *a, double *b) {
  for (int i = 0; i < n; i++) {
    double t[M];
    for (int j = 0; j < m; j++) t[j] = a[i + j];
    t[3] += t[m - 1];
    b[i] = t[3] * t[i % m];
  }
}
CASE void none_calls(int n, const double *a, double *b) {
  for (int i = 0; i < n; i++) b[i] = halve(a[i]) + chosen(a[i]);
}
CASE void none_check_never_fails(int n, const double *a, double *b) {
  for (int i = 0; i < n; i++) {
    if (a[i] < -1) abort();
    if (a[i] > 1e9) break;
    b[i] = a[i];
  }
}
CASE void none_switch(int n, const int *a, double *b) {
  for (int i = 0; i < n; i++)
    switch (a[i] % 6) {
    case 0: b[i] = 1; break;
    case 1: b[i] = i; break;
    case 2: b[i] = a[i] * 0.5; break;
    case 3: b[i] = -i; break;
    case 4: b[i] = halve(i); break;
    }
}

CASE double reduction_sum(int n, const double *a) {
  double s = 0;
  for (int i = 0; i < n; i++) s += a[i] * a[i];
  return s;
}
CASE float reduction_mixed_precision(int n, const float *a) {
  float s = 0;
  for (int i = 0; i < n; i++) s -= a[i] * 0.1;
  return s;
}
CASE long reduction_integers(int n, const int *a) {
  long s = 0;
  for (int i = 0; i < n; i++) s += a[i];
  return s;
}
CASE double reduction_quadrature(int n) {
  double s = 0;
  for (int i = 0; i < n; i++) s += 4 / (1 + (i + 0.5) * (i + 0.5) / n / n);
  return s;
}
CASE int reduction_count(int n, const double *a) {
  int count = 0;
  for (int i = 0; i < n; i++)
    if (a[i] > 20) count++;
  return count;
}
CASE double reduction_conditional(int n, const double *a, const int *keep) {
  double s = 0;
  for (int i = 0; i < n; i++)
    if (keep[i] & 1) s += a[i]; else if (keep[i] > 50) s -= 2 * a[i];
  return s;
}
CASE double reduction_max_branch(int n, const double *a) {
  double best = 0;
  for (int i = 0; i < n; i++)
    if (fabs(a[i]) > best) best = fabs(a[i]);
  return best;
}
CASE float reduction_max_or_equal(int n, const float *a) {
  float best = 0;
  for (int i = 0; i < n; i++)
    if (a[i] >= best) best = a[i];
  return best;
}
CASE double reduction_max_of_some(int n, const double *a, const int *keep) {
  double best = 0;
  for (int i = 0; i < n; i++)
    if (keep[i] > 9 && a[i] > best) best = a[i];
  return best;
}
CASE int reduction_range(int n, const int *a) {
  int low = 1000, high = -1;
  for (int i = 0; i < n; i++) {
    if (a[i] < low) low = a[i];
    if (a[i] > high) high = a[i];
  }
  return high - low;
}
CASE double reduction_fmax(int n, const double *a) {
  double best = 0;
  for (int i = 0; i < n; i++) best = fmax(best, a[i]);
  return best;
}
CASE double reduction_round_calls(int n, const double *a) {
  double s = 0, t = 0;
  for (int i = 0; i < n; i++) s += exp(-a[i]), t += halve(a[i]) + chosen(a[i]);
  return s / t;
}
CASE double reduction_nest(int n, int m, const double *a) {
  double s = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) s += a[i * m + j];
  return s;
}
CASE int reduction_integer_nest(int n, int m, const int *a) {
  int s = 0, high = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) s += a[i * m + j], high = a[i * m + j] > high ? a[i * m + j] : high;
  return s + high;
}
CASE void reduction_through_pointer(int n, const double *a, double *s) {
  for (int i = 0; i < n; i++) *s += a[i];
}
CASE void reduction_max_through_pointer(int n, const double *a, double *best) {
  *best = 0;
  for (int i = 0; i < n; i++)
    if (a[i] > *best) *best = a[i];
}
CASE void reduction_global(int n, const double *a) {
  for (int i = 0; i < n; i++) total += chosen(a[i]);
}
CASE void reduction_columns(int n, int m, const double *a, double *sums) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) sums[j] = sums[j] + a[i * m + j];
}
CASE void reduction_histogram(int n, const int *a, int *bins) {
  for (int i = 0; i < n; i++) bins[a[i] & 15]++;
}

CASE void carried_smoothing(int n, const double *a, double *b) {
  double level = 0;
  for (int i = 0; i < n; i++) b[i] = level = 0.9 * level + a[i];
}
CASE double carried_horner(int n, const double *a) {
  double p = 0;
  for (int i = 0; i < n; i++) p = p * 0.5 + a[i];
  return p;
}
CASE double carried_alternating(int n, const double *a) {
  double s = 0;
  for (int i = 0; i < n; i++) s = a[i] - s;
  return s;
}
CASE unsigned carried_fibonacci(int n) {
  unsigned a = 0, b = 1;
  for (int i = 0; i < n; i++) { unsigned c = a + b; a = b; b = c; }
  return a;
}
CASE void carried_previous(int n, const double *restrict a, double *restrict b) {
  double previous = 0;
  for (int i = 0; i < n; i++) b[i] = a[i] - previous, previous = a[i];
}
CASE void carried_previous_primed(int n, const double *restrict a, double *restrict b) {
  double previous = a[0];
  for (int i = 1; i < n; i++) b[i] = a[i] - previous, previous = a[i];
}
CASE void carried_forwarded(int n, double *restrict a, const double *restrict b, double *restrict c) {
  for (int i = 1; i < n; i++) a[i] = b[i] * 2, c[i] = a[i - 1];
}
CASE void carried_forwarded_copy(int n, double *restrict a, const double *restrict b, double *restrict c) {
  for (int i = 1; i < n; i++) a[i] = b[i], c[i] = a[i - 1];
}
CASE int carried_compaction(int n, const double *a, double *b) {
  int k = 0;
  for (int i = 0; i < n; i++)
    if (a[i] > 20) b[k++] = a[i];
  return k;
}
CASE int carried_ragged_output(int n, const int *length, double *b) {
  int k = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < (length[i] & 7); j++) b[k++] = i;
  return k;
}
CASE int carried_last_match(int n, const int *a) {
  int last = -1;
  for (int i = 0; i < n; i++)
    if (a[i] > 50) last = i;
  return last;
}
CASE int carried_argmax(int n, const double *a) {
  double best = -1;
  int at = 0;
  for (int i = 0; i < n; i++)
    if (a[i] > best) best = a[i], at = i;
  return at;
}
CASE void carried_records(int n, const double *a, int *is_record) {
  double best = -1;
  for (int i = 0; i < n; i++)
    if (a[i] > best) best = a[i], is_record[i] = 1;
}
CASE void carried_held_value(int n, const double *a, double *b) {
  double held = 0;
  for (int i = 0; i < n; i++) {
    if (a[i] > 50) held = a[i];
    b[i] = held;
  }
}
CASE int carried_best_run(int n, const int *a) {
  int run = 0, best = 0;
  for (int i = 0; i < n; i++) {
    run = run + a[i] - 50 > 0 ? run + a[i] - 50 : 0;
    best = run > best ? run : best;
  }
  return best;
}
CASE double carried_list(const struct link *at) {
  double s = 0;
  for (; at; at = at->next) s += at->value;
  return s;
}
CASE double carried_fixed_point(int n, double a) {
  for (int i = 0; i < n; i++) a = halve(a);
  return a;
}
CASE double carried_cosines(int n, double a) {
  for (int i = 0; i < n; i++) a = cos(a);
  return a;
}
CASE double carried_through_pointer(int n) {
  double a = 3;
  for (int i = 0; i < n; i++) a = chosen(a);
  return a;
}
CASE double carried_partial_passed_on(int n, const double *a, double *b) {
  double s = 0;
  for (int i = 0; i < n; i++) s += a[i], b[i] = chosen(s);
  return s;
}
CASE int carried_search(int n, const double *a) {
  int i = 0;
  for (; i < n; i++)
    if (a[i] > 99) break;
  return i;
}
CASE int carried_until_full(int n, const double *a) {
  double s = 0;
  int i = 0;
  while (i < n && s < 9000) s += a[i++];
  return i;
}
CASE void carried_first_flag(int n, const double *a, double *b) {
  double factor = 2;
  for (int i = 0; i < n; i++) b[i] = a[i] * factor, factor = -factor;
}
CASE void carried_global_prefix(int n, const double *a, double *b) {
  for (int i = 0; i < n; i++) total += chosen(a[i]), b[i] = total;
}
CASE double peek(void) { return total; }
double (*volatile peeker)(void) = peek;
CASE void carried_partial_read_by_callee(int n, const double *a, double *b) {
  for (int i = 0; i < n; i++) total += a[i], b[i] = peeker();
}
CASE void carried_ranks(int n, const int *a, int *bins, double *rank) {
  for (int i = 0; i < n; i++) rank[i] = bins[a[i] & 15]++;
}
CASE void carried_mixed_updates(int n, const int *a, double *b) {
  for (int i = 0; i < n; i++)
    if (a[i] & 1) b[a[i] & 6] += 1; else b[a[i] & 6] *= 0.5;
}
CASE int next_ticket(void) {
  static int ticket;
  return ticket++;
}
CASE void carried_tickets(int n, int *a) {
  for (int i = 0; i < n; i++) a[i] = next_ticket();
}
CASE void carried_shared_element(int n, const double *a, double *b) {
  for (int i = 0; i < n; i++) b[i / 2] = a[i];
}
CASE void carried_last_match_stored(int n, const int *a, int *last) {
  for (int i = 0; i < n; i++)
    if (a[i] > 50) *last = i;
}
CASE void none_red_black(int n, double *a) {
  for (int i = 1; i < n - 1; i += 2) a[i] = 0.5 * (a[i - 1] + a[i + 1]);
}
CASE void carried_random(int n, double *b) {
  for (int i = 0; i < n; i++) b[i] = rand();
}
CASE void carried_output(int n, FILE *file) {
  for (int i = 0; i < n; i++) fprintf(file, "%d\n", i);
}

static volatile int length = N, width = M;

int main(int argc, char **argv) {
  int n = length, m = width, rounds = argc > 1 ? atoi(argv[1]) : 1500;
  FILE *sink = fopen("/dev/null", "w");
  double s = 0;
  for (int i = 0; i < N * M + 64; i++) x[i] = i * 37 % 101;
  for (int i = 0; i < N + 64; i++) v[i] = i * 29 % 97, f[i] = i % 13;
  for (int i = 0; i < N; i++) first[i + 1] = first[i] + 1 + i % 9, links[i].next = i + 1 < N ? links + i + 1 : 0;
  for (int r = 0; r < rounds; r++) {
    const double *a = x + r % 8;
    const int *k = v + r % 8;
    none_stencil(n, y, a), none_wide_stencil(n, g, f), none_squares(n, y, a), none_descending(n, y, a);
    none_strided(n, m / 8, y), none_conversions(n, k, g, y), none_flags(n, k, bytes), none_branches(n, a, y);
    none_gather(n, k, a, y), s += none_last_value(n, a, y), none_packed_triangle(2 * m, y);
    none_running_pointer(m, m + 3, y, a), none_sparse_rows(n, first, a, y), none_rows(m, m + 3, y, a);
    none_escape_times(n, a, w), none_local_array(n, m, a, y), none_calls(n, a, y), none_check_never_fails(n, a, y);
    none_switch(n, k, y);
    s += reduction_sum(n, a) + reduction_mixed_precision(n, f + r % 8) + reduction_integers(n, k);
    s += reduction_quadrature(n + r % 2) + reduction_count(n, a) + reduction_conditional(n, a, k);
    s += reduction_max_branch(n, a) + reduction_max_or_equal(n, f + r % 8) + reduction_max_of_some(n, a, k);
    s += reduction_range(n, k) + reduction_fmax(n, a) + reduction_round_calls(n, a) + reduction_nest(m, m + 3, a);
    s += reduction_integer_nest(m, 2 * m + 3, w);
    reduction_through_pointer(n, a, z), reduction_max_through_pointer(n, a, z), reduction_global(n, a);
    reduction_columns(m, m + 3, a, z), reduction_histogram(n, k, w);
    carried_smoothing(n, a, y), s += carried_horner(n, a) + carried_alternating(n, a) + carried_fibonacci(n + r % 2);
    carried_previous(n, a, y), carried_previous_primed(n, a, y), carried_forwarded(n, y, a, z);
    carried_forwarded_copy(n, y, a, z), s += carried_compaction(n, a, y) + carried_ragged_output(n, k, y);
    s += carried_last_match(n, k) + carried_argmax(n, a), carried_records(n, a, w), carried_held_value(n, a, y);
    s += carried_best_run(n, k) + carried_list(links + r % 8) + carried_fixed_point(n, r) + carried_cosines(n, r);
    s += carried_through_pointer(n) + carried_partial_passed_on(n, a, y) + carried_search(n, a);
    s += carried_until_full(n, a), carried_first_flag(n, a, y), carried_global_prefix(n, a, y);
    carried_partial_read_by_callee(n, a, y), carried_ranks(n, k, w, y), carried_mixed_updates(n, k, z);
    carried_tickets(n, w), carried_shared_element(n, a, y), none_red_black(n, y);
    carried_last_match_stored(n, k, w), s += w[0];
    carried_random(n, y), carried_output(m, sink);
  }
  printf("%g\n", s + y[5] + z[1] + g[4] + bytes[3] + w[2]);
  return 0;
}
