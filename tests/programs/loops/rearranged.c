/* Loops that compilers split, merge, replace or leave early. Each header ends its line with a brace. */
#include <stdlib.h>

#include "rearranged.h"

#define KERNEL __attribute__((noinline)) void

double A[4096], B[4096], C[4096], D[4096], M[SIDE][SIDE], N[SIDE][SIDE], total;
int K[4096], found;
typedef struct Cell { double value; const struct Cell *left, *right; } Cell;
const Cell leaf, branch = {20, &leaf, &leaf}, root = {50, &branch, &leaf};

KERNEL distributed(int n, double *restrict a, const double *restrict b, double *restrict c, const double *restrict d) {
  for (int i = 0; i < n; i++) {
    a[i + 1] = a[i] * 0.5 + b[i];
    c[i] = d[i] * 3;
  }
}

KERNEL split_by_index(int n, int m, double *restrict low, double *restrict high, const double *x) {
  for (int i = 0; i < n; i++) {
    if (i < m)
      low[i] = x[i] * 2;
    else
      high[i] = x[i] + 3;
  }
}

static inline double dot(int n, const double *a, const double *b) { // @dot
  double sum = 0;
  for (int k = 0; k < n; k++) {
    sum += a[k] * b[k];
  }
  return sum;
}

KERNEL short_and_long(int n, const double *x, double *restrict y) {
  for (int i = 0; i < n; i++) {
    y[i] = dot(3, x + i, x + 2 * i);
  }
  total += dot(n, x, y);
}

KERNEL two_breaks(int n, const int *a, const int *b) {
  int i;
  for (i = 0; i < n; i++) {
    if (a[i] > b[i] + 15)
      break;
    if (a[i] == 21)
      break;
  }
  found += i;
}

KERNEL checksum(int bits, unsigned value) {
  for (int bit = 0; bit < bits; bit++) {
    value = value & 1 ? value >> 1 ^ 0xedb88320 : value >> 1;
  }
  found += value & 1;
}

KERNEL run_length(int n, const int *v) {
  int i = 0;
#pragma GCC unroll 1
  do {
    i++;
  } while (i < n && v[i] / 16 == v[0] / 16);
  found += i;
}

KERNEL unrolled_run_length(int n, const int *v) {
  int i = 0;
  do { // @bodiless
    i++;
  } while (i < n && v[i] / 16 == v[0] / 16);
  found += i;
}

KERNEL descend(const Cell *cell, double key) {
  while (cell->left) {
    cell = key < cell->value ? cell->left : cell->right;
  }
  total += cell->value;
}

KERNEL later_pairs(int n, const double *x, double *force) {
  for (int i = 0; i < n; i++) {
    for (int j = i + 1; j < n; j++) {
      force[j] += x[i] / (x[j] + 1);
    }
  }
}

KERNEL repeated(int times, int n, double *restrict y, const double *x) {
  for (int t = 0; t < times; t++) {
    for (int i = 0; i < n; i++) {
      y[i] = y[i] * 0.5 + x[i];
    }
  }
}

KERNEL cleared(int n, double *a, double *b) {
  for (int i = 0; i < n; i++) {
    a[i] = 0;
    b[i] = 0;
  }
}

KERNEL down_columns(void) {
  for (int i = 0; i < SIDE; i++) {
    C[i] += B[i];
    for (int j = 1; j < SIDE; j++) {
      M[j][i] = M[j - 1][i] * 0.5 + N[j][i] * C[i];
    }
  }
}

KERNEL interchanged(int n, int m) {
  for (int j = 0; j < m; j++) { // @interchanged
    for (int i = 0; i < n; i++) {
      M[i][j] = M[i][j] * 0.5 + N[i][j];
    }
  }
}

KERNEL collapsed(int n, int m, double *a, const double *b) {
#pragma omp target teams distribute parallel for simd collapse(3) map(tofrom : a[ : 4096]) map(to : b[ : 4096])
  for (int k = 0; k < 3; k++) {
    for (int i = 0; i < n; i++) {
      for (int j = 0; j < m; j++) {
        a[(k * n + i) * m + j] = b[j] * 0.5 + b[j + 2];
      }
    }
  }
}

static volatile int rounds = 100, patience = 30000000;

int main(void) {
  for (int r = 0; r < rounds; r++) {
    for (volatile int i = 0; i < 4096; i++) {
      A[i] = B[i] = C[i] = D[i] = K[i] = (i * 7 + r) % 23;
    }
    int n = r % 5 ? r % 41 + 1 : r * 6 + 1, rows = r % 19 + 2, columns = r % 29 + 2;
    distributed(n, A, B, C, D);
    split_by_index(n, columns, C, D, B);
    short_and_long(n, B, C);
    two_breaks(n, K, K + r % 23);
    checksum(rows, r);
    run_length(n, K);
    unrolled_run_length(n, K);
    descend(r % 2 ? &root : &branch, r);
    later_pairs(columns, B, C);
    repeated(rows, n, C, B);
    cleared(n, C, r % 4 ? D : C + 1);
    down_columns();
    interchanged(rows, columns);
    collapsed(rows, columns, C, B);
  }
  checksum(patience, 1);
}
