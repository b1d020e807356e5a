/* Vector accesses of which only some lanes, or scattered ones, touch memory. */
#include <immintrin.h>
#include <stdio.h>

#define APART __attribute__((noinline))
enum { N = 4096 };
static volatile int rounds = 30000;
static float cells[N + 8];
static int same[N], earlier[N];

/* Each trip's idle lanes cover what the next trip writes. */
APART void lower_halves(float *a) {
  const __m256i lower = _mm256_setr_epi32(-1, -1, -1, -1, 0, 0, 0, 0);
  for (int i = 0; i < N; i += 4)
    _mm256_maskstore_ps(a + i, lower, _mm256_mul_ps(_mm256_maskload_ps(a + i, lower), _mm256_set1_ps(-1)));
}

#define GATHERS(name) \
  APART void name(float *a, const int *from) { \
    for (int i = 0; i < N; i += 8) \
      _mm256_storeu_ps(a + i, -_mm256_i32gather_ps(a, _mm256_loadu_si256((const __m256i *)(from + i)), 4)); \
  }
GATHERS(own_cells)
GATHERS(earlier_cells)

int main(void) {
  for (int i = 0; i < N; i++) {
    cells[i] = i;
    same[i] = earlier[i] = i ^ 7;
  }
  earlier[1005] = 900; /* in one lane only */
  for (int round = 0; round < rounds; round++) {
    lower_halves(cells);
    own_cells(cells, same);
    earlier_cells(cells, earlier);
  }
  printf("%g\n", cells[1005]);
}
