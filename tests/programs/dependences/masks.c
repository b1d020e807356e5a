/* Conditions that AVX-512 turns into masks. A function's name begins with the verdict on its outermost loop. */
#include <immintrin.h>
#include <math.h>
#include <stdio.h>

#define CASE __attribute__((noinline))
#define R restrict
enum { N = 1003 };

double x[4 * N], y[4 * N], z[4 * N], large[2000 * N];
float f[4 * N], g[4 * N], h[4 * N];
int v[4 * N], w[4 * N], u[4 * N], shuffled[N], twice[N], bins[N], late[N];
unsigned char bytes[4 * N], others[4 * N];

CASE void none_clamp(int n, float *R b, const float *R a) {
  for (int i = 0; i < n; i++) if (a[i] > 40) b[i] = a[i] * 2;
}
CASE void none_guarded_load(int n, double *R b, const double *R a, const int *R on) {
  for (int i = 0; i < n; i++) if (on[i] > 30) b[i] += a[i] * 2;
}
CASE void none_either(int n, double *R b, const double *R a, const double *R c, const int *R on) {
  for (int i = 0; i < n; i++) b[i] = on[i] > 30 ? a[i] + 1 : c[i] * 2;
}
CASE void none_nested_conditions(int n, float *R b, const float *R a, const float *R c, const int *R on) {
  for (int i = 0; i < n; i++)
    if (on[i] > 30) { if (a[i] > 50) b[i] = c[i]; else b[i] = a[i] / 3; }
}
CASE void none_guarded_gather(int n, double *R b, const double *R a, const int *R at) {
  for (int i = 0; i < n; i++) b[i] = at[i] > 30 ? a[at[i]] : 1;
}
CASE void none_permutation(int n, float *R b, const float *R a, const int *R at) {
  for (int i = 0; i < n; i++) b[at[i]] = a[i] * 2;
}
CASE void none_guarded_scatter(int n, double *R b, const double *R a, const int *R at) {
  for (int i = 0; i < n; i++) if (i & 1) b[at[i]] = a[i];
}
CASE void none_odd_from_even(int n, float *a, const int *R on) {
#pragma GCC ivdep
#pragma clang loop vectorize(assume_safety)
  for (int i = 1; i < n; i++) if (on[i] & 1) a[i] = a[i - 1] + 1;
}
CASE void none_even_from_odd(int n, double *a) {
  for (int i = 0; i < n; i++) a[2 * i] = a[2 * i + 3] * 0.5;
}
CASE void none_bit_logic(int n, int *R c, const int *R a, const int *R b) {
  for (int i = 0; i < n; i++) c[i] = ~a[i] ^ (~b[i] >> 3) ^ (a[i] & b[i] | 5);
}
CASE void none_complement(int n, int *R c, const int *R a) {
  for (int i = 0; i < n; i++) c[i] = ~(a[i] + 1) * a[i];
}
CASE void none_signs(int n, double *R b, const double *R a) {
  for (int i = 0; i < n; i++) b[i] = copysign(a[i] + 1, b[i] - 30) + fabs(a[i] - 9) + round(a[i] / 7);
}
CASE void none_flags(int n, int *R c, const float *R a) {
  for (int i = 0; i < n; i++) c[i] = -(a[i] > 30) + (a[i] < 70);
}
CASE void none_narrow(int n, unsigned char *R b, const int *R a) {
  for (int i = 0; i < n; i++) if (a[i] > 20) b[i] = a[i] + i;
}
CASE void none_roots(int n, float *R b, const float *R a) {
  for (int i = 0; i < n; i++) b[i] = a[i] > 5 ? 1 / sqrtf(a[i]) : 0;
}
CASE void pause_briefly(void) { __asm__ volatile("" ::: "memory"); }
void (*volatile between)(void) = pause_briefly;
/* gcc keeps what the masked loads leave in their registers, even round a call. */
CASE void none_rows_with_a_call(int n, int m, double *R b, const double *R a, const int *R on) {
  for (int row = 0; row < m; row++, b += n) {
    for (int i = 0; i < n; i++) if (on[i] > 98) b[i] = a[i];
    between();
  }
}
CASE double reduction_guarded_sum(int n, const double *a, const int *on) {
  double s = 0;
  for (int i = 0; i < n; i++) if (on[i] > 30) s += a[i];
  return s;
}
CASE int reduction_count(int n, const float *a) {
  int s = 0;
  for (int i = 0; i < n; i++) s += a[i] > 30;
  return s;
}
CASE int reduction_guarded_integers(int n, const int *a, const int *on) {
  int s = 0;
  for (int i = 0; i < n; i++) if (on[i] > 30) s += a[i];
  return s;
}
CASE int reduction_parity(int n, const int *a, const int *b) {
  int s = 0;
  for (int i = 0; i < n; i++) s ^= a[i] ^ b[i];
  return s;
}
CASE int reduction_common_bits(int n, const int *a, const int *b) {
  int s = 0;
  for (int i = 0; i < n; i++) s |= a[i] & b[i];
  return s;
}
CASE int reduction_all_bits(int n, const int *a, const int *b) {
  int s = -1;
  for (int i = 0; i < n; i++) s &= a[i] | ~b[i];
  return s;
}
CASE int reduction_any(int n, const float *a) {
  int s = 0;
  for (int i = 0; i < n; i++) s |= a[i] > 99;
  return s;
}
CASE float reduction_greatest(int n, const float *a) {
  float s = 0;
  for (int i = 0; i < n; i++) s = a[i] > s ? a[i] : s;
  return s;
}
CASE double reduction_largest_size(int n, const double *a) {
  double s = 0;
  for (int i = 0; i < n; i++) s = fmax(s, fabs(a[i] - 60));
  return s;
}
CASE int reduction_guarded_least(int n, const int *a, const int *on) {
  int s = 1000;
  for (int i = 0; i < n; i++) if (on[i] > 30 && a[i] < s) s = a[i];
  return s;
}
CASE int reduction_bytes(int n, const unsigned char *a, const signed char *b) {
  int s = 0;
  for (int i = 0; i < n; i++) s += a[i] * b[i];
  return s;
}
CASE void reduction_histogram(int n, int *R count, const int *R at) {
  for (int i = 0; i < n; i++) count[at[i]]++;
}
CASE void reduction_deposit(int n, float *R b, const float *R a, const int *R at) {
  for (int i = 0; i < n; i++) b[at[i]] += a[i];
}
CASE double carried_held(int n, double *R b, const double *R a, const int *R on) {
  double held = 0;
  for (int i = 0; i < n; i++) { if (on[i] > 60) held = a[i]; b[i] = held; }
  return held;
}
CASE float carried_held_by_value(int n, float *R b, const float *R a) {
  float held = 0;
  for (int i = 0; i < n; i++) { held = b[i] > 60 ? a[i] : held; b[i] = held; }
  return held;
}
CASE float carried_last_match(int n, const float *R a, const float *R key) {
  float last = 0;
  for (int i = 0; i < n; i++) if (key[i] > 60) last = a[i];
  return last;
}
CASE int carried_last_integer(int n, const int *R a, const int *R key) {
  int last = 0;
  for (int i = 0; i < n; i++) if (key[i] > 60) last = a[i];
  return last;
}
CASE int carried_last_index(int n, const int *a) {
  int last = 0;
  for (int i = 0; i < n; i++) if (a[i] > 60) last = i;
  return last;
}
CASE double carried_reset(int n, const double *a) {
  double s = 0;
  for (int i = 0; i < n; i++) s = a[i] > 90 ? 0 : s + a[i];
  return s;
}
CASE int carried_filter(int n, float *R b, const float *R a) {
  int k = 0;
  for (int i = 0; i < n; i++) if (a[i] > 50) b[k++] = a[i];
  return k;
}
CASE int carried_spread(int n, float *R b, const float *R a, const int *R on) {
  int k = 0;
  for (int i = 0; i < n; i++) if (on[i] > 50) b[i] = a[k++];
  return k;
}
CASE void carried_neighbours_collide(int n, float *R b, const float *R a, const int *R at) {
  for (int i = 0; i < n; i++) b[at[i]] = a[i] + 1;
}
CASE void carried_ends_collide(int n, double *R b, const double *R a, const int *R at) {
  for (int i = 0; i < n; i++) b[at[i]] = a[i] + 1;
}
CASE void carried_halved_index(int n, float *R b, const float *R a) {
  for (int i = 0; i < n; i++) b[i / 2] = a[i];
}
CASE void carried_shift(int n, float *a) {
  for (int i = 0; i < n; i++) a[i] = a[i + 1] * 0.5f;
}
CASE void carried_short_shift(int n, float *a) {
  for (int i = 0; i < n; i++) a[i] = a[i + 1] * 0.25f;
}
CASE void carried_guarded_shift(int n, float *a, const int *R on) {
  for (int i = 0; i < n; i++) if (on[i] % 16 < 2) a[i] = a[i + 1] + 1;
}
CASE void carried_into_the_tail(int n, float *a) {
  for (int i = 0; i < n; i++) { float t = a[i + 1000]; a[i] = t * 0.5f; }
}
CASE void carried_far_strided(long n, long stride, long lag, double *a) {
#pragma GCC ivdep
#pragma clang loop vectorize(assume_safety)
  for (long i = 0; i < n; i++) a[(i + lag) * stride] = a[i * stride] * 0.5;
}
CASE void none_far_strided(long n, long stride, long lag, double *a) {
#pragma GCC ivdep
#pragma clang loop vectorize(assume_safety)
  for (long i = 0; i < n; i++) a[(i + lag) * stride + 1] = a[i * stride] * 0.25;
}
CASE void carried_previous(int n, float *R b, const float *R a) {
  float previous = 0;
  for (int i = 0; i < n; i++) { float now = a[i] * 3; b[i] = now - previous; previous = now; }
}
CASE int carried_search(int n, const int *a, int key) {
  for (int i = 0; i < n; i++) if (a[i] == key) return i;
  return 0;
}
CASE int carried_mixed_bits(int n, const int *a, const int *b) {
  int s = 0;
  for (int i = 0; i < n; i++) s = (s & a[i]) ^ b[i];
  return s;
}

/* Here an iteration is a vector. */
CASE void carried_held_lanes(int n, float *b, const float *a) {
  __m512 held = _mm512_setzero_ps();
  for (int i = 0; i < n; i += 16) {
    held = _mm512_mask_loadu_ps(held, _mm512_cmplt_ps_mask(_mm512_set1_ps(60), _mm512_loadu_ps(a + i)), a + i + 16);
    _mm512_storeu_ps(b + i, held);
  }
}
CASE void carried_held_gather(int n, float *b, const float *a, const int *at) {
  __m512 held = _mm512_setzero_ps();
  for (int i = 0; i < n; i += 16) {
    __m512i index = _mm512_loadu_si512(at + i);
    held = _mm512_mask_i32gather_ps(held, _mm512_cmplt_epi32_mask(_mm512_set1_epi32(600), index), index, a, 4);
    _mm512_storeu_ps(b + i, held);
  }
}
CASE void carried_compressed(int n, float *a, __mmask16 upper) {
  for (int i = 0; i < n; i += 16) _mm512_mask_compressstoreu_ps(a + i + 16, upper, _mm512_maskz_loadu_ps(~upper, a + i) + 1);
}
CASE void none_expanded(int n, float *a, __mmask16 upper) {
  for (int i = 0; i < n; i += 8) _mm512_mask_compressstoreu_ps(a + i, upper, -_mm512_maskz_expandloadu_ps(upper, a + i));
}

static volatile int length = N, few = 16, rounds = 5000, upper = 0xff00;

int main(void) {
  int n = length, rows = n - n % 16;
  double s = 0;
  for (volatile int i = 0; i < 4 * N; i++) x[i] = f[i] = v[i] = bytes[i] = i * 37 % 101, w[i] = i, u[i] = i * 11 % 103;
  for (volatile int i = 0; i < N; i++) shuffled[i] = late[i] = i * 7 % N, twice[i] = i / 2, bins[i] = i % 13;
  late[N - 1] = late[40];
  for (int r = 0; r < rounds; r++) {
    none_clamp(n, g, f), none_guarded_load(n, y, x, v), none_either(n, y, x, z, v), none_nested_conditions(n, g, f, h, u);
    none_guarded_gather(n, y, x, v), none_permutation(n, g, f, shuffled), none_guarded_scatter(n, y, x, twice);
    none_odd_from_even(n, g, w), none_even_from_odd(n, z);
    none_bit_logic(n, w + N, v, u), none_complement(n, w + N, v), none_signs(n, y, x), none_flags(n, w + N, f);
    none_narrow(n, others, v), none_roots(n, g, f), none_rows_with_a_call(n, few / 8, y, x, v);
    s += reduction_guarded_sum(n, x + r % 2, v) + reduction_count(n, f) + reduction_guarded_integers(n, u, v);
    s += reduction_parity(n, u, v) + reduction_common_bits(n, u, v) + reduction_all_bits(n, u, v) + reduction_any(n, f);
    s += reduction_greatest(n, f) + reduction_largest_size(n, x) + reduction_guarded_least(n, u, v);
    s += reduction_bytes(n, bytes, (signed char *)others);
    reduction_histogram(n, w + 3 * N, bins), reduction_deposit(n, g, f, bins);
    s += carried_held(n, y, x, u) + carried_held_by_value(n, g, f) + carried_last_match(n, g, f);
    s += carried_last_integer(n, u, v) + carried_last_index(n, v) + carried_reset(n, x);
    s += carried_filter(n, g, f) + carried_spread(n, g, f, v);
    carried_neighbours_collide(rows, g, f, twice), s += g[r % 400];
    carried_ends_collide(n, y, x, late), s += y[late[40]];
    carried_halved_index(n, g, f), s += g[r % 400];
    carried_shift(n, g), carried_short_shift(few, g), carried_guarded_shift(n, g, w + 13), carried_into_the_tail(n, g);
    carried_previous(n, g, f), s += carried_search(n, w, 900) + carried_mixed_bits(n, u, v);
    carried_held_lanes(rows, g, f), carried_held_gather(rows, g, f, shuffled);
    carried_compressed(rows, g, upper), none_expanded(rows, g, upper);
  }
  for (int r = 0; r < 9; r++)
    carried_far_strided(500 * n, few / 8, 400 * n + 3, large), none_far_strided(500 * n, few / 8, 400 * n + 3, large);
  printf("%g\n", s + g[7] + y[9] + w[N + 5] + h[3] + z[2]);
}
