/* AVX-512 work of a known amount. Each loop has TRIPS trips, and each mask leaves five lanes of eight on. */
#include <immintrin.h>
#include <stdio.h>

#define KERNEL __attribute__((noinline)) void
enum { TRIPS = 512, ROUNDS = 20000 };

double x[32 * TRIPS], y[32 * TRIPS];
int shuffled[8 * TRIPS];

KERNEL merged(__mmask8 on) {
  for (int i = 0; i < 8 * TRIPS; i += 8) {
    __m512d old = _mm512_loadu_pd(x + i);
    _mm512_storeu_pd(y + i, _mm512_mask_fmadd_pd(old, on, old, old));
  }
}

/* The mask's upper bits stand for no lane. */
KERNEL narrow(__mmask8 on) {
  for (int i = 0; i < 4 * TRIPS; i += 4)
    _mm256_mask_storeu_pd(y + i, on, _mm256_maskz_mul_pd(on, _mm256_maskz_loadu_pd(on, x + i), _mm256_set1_pd(3)));
}

KERNEL gathered(__mmask8 on) {
  for (int i = 0; i < 8 * TRIPS; i += 8) {
    __m256i at = _mm256_loadu_si256((__m256i *)(shuffled + i));
    __m512d some = _mm512_mask_i32gather_pd(_mm512_setzero_pd(), on, at, x, 8);
    _mm512_mask_i32scatter_pd(y, on, at, _mm512_maskz_sub_pd(on, some, _mm512_set1_pd(1)), 8);
  }
}

KERNEL strided(__mmask8 on) {
  const __m256i apart = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
  for (int i = 0; i < 32 * TRIPS; i += 32)
    _mm512_mask_i32scatter_pd(y + i, on, apart, _mm512_maskz_sqrt_pd(on, _mm512_i32gather_pd(apart, x + i, 8)), 8);
}

KERNEL packed(__mmask8 on) {
  for (int i = 0; i < 5 * TRIPS; i += 5)
    _mm512_mask_compressstoreu_pd(y + i, on, _mm512_maskz_div_pd(on, _mm512_maskz_expandloadu_pd(on, x + i), _mm512_set1_pd(3)));
}

static volatile unsigned char five = 0xb9;

int main(void) {
  for (volatile int i = 0; i < 8 * TRIPS; i++)
    x[i] = i, shuffled[i] = i ^ (i >> 1 & 3); /* each vector's first lane moves evenly */
  for (int round = 0; round < ROUNDS; round++) {
    merged(five), narrow(five), gathered(five), strided(five), packed(five);
  }
  printf("%g\n", y[40]);
}
