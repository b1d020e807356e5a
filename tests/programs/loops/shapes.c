/* Loops of many shapes. Each header ends its line with a brace, so that the tests can put counters there. */
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline)) void
#define SIZE 256
#define ODD 203
#define SIDE 48

typedef struct { double x, y; } Pair;
typedef struct { float x, y, z; } Triple;
typedef struct Node { struct Node *next; int key; } Node;

double A[8192], B[8192], C[8192], M[SIDE][SIDE], N[SIDE][SIDE], P[SIDE][SIDE], total;
double complex Z[1024], W[1024];
float F[8192], G[8192], H[8192];
int K[8192], J[8192], found;
short S[8192];
unsigned char U[8192], V[8192];
Node nodes[512];

KERNEL axpy(int n, double a, const double *x, double *y) {
  for (int i = 0; i < n; i++) {
    y[i] += a * x[i];
  }
}

KERNEL fill(int n, float *y, float value) {
  for (int i = 0; i < n; i++) {
    y[i] = value;
  }
}

KERNEL dot(int n, const float *x, const float *y) {
  float sum = 0;
  for (int i = 0; i < n; i++) {
    sum += x[i] * y[i];
  }
  total += sum;
}

KERNEL integer_sum(int n, const int *v) {
  long sum = 0;
  for (int i = 0; i < n; i++) {
    sum += v[i];
  }
  found += sum;
}

KERNEL count_above(int n, const int *v, int limit) {
  int count = 0;
  for (int i = 0; i < n; i++) {
    if (v[i] > limit)
      count++;
  }
  found += count;
}

KERNEL blend_bytes(int n, unsigned char *restrict u, const unsigned char *restrict v) {
  for (int i = 0; i < n; i++) {
    u[i] = (u[i] * 3 + v[i]) >> 2;
  }
}

KERNEL widen(int n, double *restrict y, const short *s, const float *x) {
  for (int i = 0; i < n; i++) {
    y[i] = s[i] * 0.5 + x[i];
  }
}

KERNEL every_other(int n, double *restrict y, const double *x) {
  for (int i = 0; i < n; i += 2) {
    y[i] = x[i] + x[i + 1];
  }
}

KERNEL backwards(int n, float *restrict y, const float *x) {
  for (int i = n - 1; i >= 0; i--) {
    y[i] = x[i] * 2 + 1;
  }
}

KERNEL stencil(int n, double *restrict y, const double *x) {
  for (int i = 1; i < n - 1; i++) {
    y[i] = 0.25 * x[i - 1] + 0.5 * x[i] + 0.25 * x[i + 1];
  }
}

KERNEL recurrence(int n, double *y, const double *x) {
  for (int i = 1; i < n; i++) {
    y[i] = 0.5 * y[i - 1] + x[i];
  }
}

KERNEL pairs(int n, Pair *restrict p, const Pair *v, double dt) {
  for (int i = 0; i < n; i++) {
    p[i].x += v[i].x * dt;
    p[i].y += v[i].y * dt;
  }
}

KERNEL triples(int n, Triple *restrict p, const Triple *v, float dt) {
  for (int i = 0; i < n; i++) {
    p[i].x += v[i].x * dt;
    p[i].y += v[i].y * dt;
    p[i].z += v[i].z * dt;
  }
}

KERNEL rotate(int n, double complex *restrict z, const double complex *w) {
  for (int i = 0; i < n; i++) {
    z[i] = z[i] * 0.5 + w[i];
  }
}

KERNEL by_hand(int n, float *restrict y, const float *x) {
  int i = 0;
  for (; i + 3 < n; i += 4) {
    y[i] += x[i];
    y[i + 1] += x[i + 1];
    y[i + 2] += x[i + 2];
    y[i + 3] += x[i + 3];
  }
}

KERNEL clamp(int n, float *restrict y, const float *x, float limit) {
  for (int i = 0; i < n; i++) {
    if (x[i] > limit)
      y[i] = x[i] * 0.5f + y[i] * 0.25f;
  }
}

KERNEL either(int n, double *restrict y, const double *x) {
  for (int i = 0; i < n; i++) {
    if (x[i] > 3)
      y[i] = x[i] * 0.5;
    else
      y[i] = x[i] + 1;
  }
}

KERNEL unswitched(int n, double *y, const double *x, int flag) {
  for (int i = 0; i < n; i++) {
    double value = x[i] * 3;
    if (flag)
      value = value * value + 1;
    y[i] = value;
  }
}

KERNEL gather(int n, double *restrict y, const double *x, const int *at) {
  for (int i = 0; i < n; i++) {
    y[i] = 2 * x[at[i]];
  }
}

KERNEL histogram(int n, int *bins, const unsigned char *v) {
  for (int i = 0; i < n; i++) {
    bins[v[i]]++;
  }
}

KERNEL roots(int n, double *y, const double *x) {
  for (int i = 0; i < n; i++) {
    y[i] = sqrt(x[i]) / 3;
  }
}

KERNEL waves(int n, double *y, const double *x) {
  for (int i = 0; i < n; i++) {
    y[i] = sin(x[i]) * 2;
  }
}

KERNEL largest(int n, const double *x) {
  double best = -1;
  for (int i = 0; i < n; i++) {
    best = x[i] > best ? x[i] : best;
  }
  total += best;
}

KERNEL scramble(int n, unsigned state) {
  for (int i = 0; i < n; i++) {
    state ^= state << 13;
    state ^= state >> 17;
    state = state * 5 + 1;
  }
  found += state;
}

KERNEL fixed(float *restrict y, const float *restrict x) {
  for (int i = 0; i < SIZE; i++) {
    y[i] = y[i] * 0.5f + x[i];
  }
}

KERNEL fixed_odd(void) {
  for (int i = 0; i < ODD; i++) {
    A[i] = A[i] * 0.5 + B[i];
  }
}

KERNEL fixed_sum(const double *x) {
  double sum = 0;
  for (int i = 0; i < SIZE; i++) {
    sum += x[i] * x[i];
  }
  total += sum;
}

KERNEL fixed_fill(double value) {
  for (int i = 0; i < SIZE; i++) {
    C[i] = value;
  }
}

KERNEL fixed_integers(void) {
  for (int i = 0; i < SIZE; i++) {
    J[i] = (K[i] + J[i]) & 255;
  }
}

KERNEL fixed_pairs(Pair *restrict p, const Pair *restrict v) {
  for (int i = 0; i < SIZE; i++) {
    p[i].x = p[i].x * 0.5 + v[i].x;
    p[i].y = p[i].y * 0.5 + v[i].y;
  }
}

KERNEL fixed_product(void) {
  for (int i = 0; i < SIDE; i++) {
    for (int k = 0; k < SIDE; k++) {
      for (int j = 0; j < SIDE; j++) {
        P[i][j] += M[i][k] * N[k][j];
      }
    }
  }
}

KERNEL fixed_columns(void) {
  for (int j = 0; j < SIDE; j++) {
    double sum = 0;
    for (int i = 0; i < SIDE; i++) {
      sum += M[i][j] * B[i];
    }
    C[j] = sum;
  }
}

KERNEL product(int n, double c[restrict n][n], double a[restrict n][n], double b[restrict n][n]) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) {
      c[i][j] *= 0.5;
    }
    for (int k = 0; k < n; k++) {
      for (int j = 0; j < n; j++) {
        c[i][j] += 0.01 * a[i][k] * b[k][j];
      }
    }
  }
}

KERNEL jammed(int n, int m) {
  for (int k = 0; k < n; k++) {
    for (int j = 0; j < m; j++) {
      C[j] += M[k][j] * B[k];
    }
  }
}

KERNEL triangle(int n, double *restrict y, const double *a, const double *x) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < i; j++) {
      sum += a[i * n + j] * x[j];
    }
    y[i] = sum;
  }
}

KERNEL sparse(int n, const int *length, const int *column, const double *x, double *y) {
  for (int row = 0; row < n; row++) {
    double sum = 0;
    for (int k = row; k < row + length[row] % 7; k++) {
      sum += A[k] * x[column[k]];
    }
    y[row] = sum;
  }
}

KERNEL short_inner(int n, float *restrict y, const float *x) {
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = 0; k < 4; k++) {
      sum += x[i + k] * (k + 2);
    }
    y[i] = sum;
  }
}

KERNEL short_outer(int n, float *restrict y, const float *x) {
  for (int d = 0; d < 3; d++) {
    for (int i = 0; i < n; i++) {
      y[d * n + i] = x[i] * (d + 2);
    }
  }
}

KERNEL search(int n, const int *v, int key) {
  for (int i = 0; i < n; i++) {
    if (v[i] == key) {
      found += i;
      return;
    }
  }
}

KERNEL until_negative(int n, double *y, const double *x) {
  for (int i = 0; i < n; i++) {
    y[i] = x[i] * 2;
    if (x[i] == 12)
      break;
    total += y[i];
  }
}

KERNEL skipping(int n, const int *v, double *y) {
  for (int i = 0; i < n; i++) {
    if (v[i] % 3 == 0)
      continue;
    if (v[i] % 5 == 0)
      y[i] += 1;
  }
}

KERNEL bisect(int n, int key) {
  int low = 0, high = n;
  while (low < high) {
    int middle = (low + high) / 2;
    if (nodes[middle].key < key)
      low = middle + 1;
    else
      high = middle;
  }
  found += low;
}

KERNEL walk(const Node *node, int key) {
  while (node && node->key != key) {
    node = node->next;
  }
  found += node != NULL;
}

KERNEL escape(double cr, double ci) {
  double x = 0, y = 0;
  int steps = 0;
  while (x * x + y * y < 4 && steps < 30) {
    double next = x * x - y * y + cr;
    y = 2 * x * y + ci;
    x = next;
    steps++;
  }
  found += steps;
}

KERNEL digits(unsigned value) {
  do {
    found += value % 3;
    value /= 3;
  } while (value);
}

KERNEL collatz(long value) {
  for (;;) {
    if (value == 1)
      break;
    value = value & 1 ? 3 * value + 1 : value / 2;
    found++;
  }
}

KERNEL insertion_sort(int n, int *v) {
  for (int i = 1; i < n; i++) {
    int key = v[i], j = i - 1;
    while (j >= 0 && v[j] > key) {
      v[j + 1] = v[j];
      j--;
    }
    v[j + 1] = key;
  }
}

KERNEL partition(int n, int *v, int pivot) {
  int i = 0, j = n;
  while (i < j) {
    while (i < j && v[i] < pivot) {
      i++;
    }
    while (i < j && v[j - 1] >= pivot) {
      j--;
    }
    if (i < j) {
      int held = v[i];
      v[i] = v[j - 1];
      v[j - 1] = held;
    }
  }
}

KERNEL others(int n, const float *x, float *force) {
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int j = 0; j < n; j++) {
      if (j != i)
        sum += 1 / (1 + (x[i] - x[j]) * (x[i] - x[j]));
    }
    force[i] = sum;
  }
}

KERNEL sweeps(int steps, int n, double *a, double *b) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++) {
      b[i] = (a[i - 1] + a[i] + a[i + 1]) / 3;
    }
    for (int i = 1; i < n - 1; i++) {
      a[i] = (b[i - 1] + b[i] + b[i + 1]) / 3;
    }
  }
}

KERNEL threaded(int n, double *restrict y, const double *x) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    y[i] = x[i] * 1.5 + 2;
  }
#pragma omp parallel for schedule(dynamic, 3)
  for (int i = 0; i < n / 4; i++) {
    for (int j = 0; j < n / 4; j++) {
      y[i * n + j] = x[j] * 1.5 + i;
    }
  }
#pragma omp parallel for schedule(static, 11)
  for (int i = 0; i < n; i++) {
    y[i] = x[i] / 3;
  }
}

static volatile int rounds = 150, patience = 30000000;

int main(void) {
  for (int r = 0; r < rounds; r++) {
    for (volatile int i = 0; i < 8192; i++) {
      A[i] = B[i] = F[i] = G[i] = S[i] = U[i] = V[i] = K[i] = J[i] = (i * 7 + r) % 23;
      nodes[i % 512] = (Node){i % 512 % 9 ? &nodes[i % 512 - 1] : NULL, i % 512};
    }
    int n = r % 5 ? r % 41 : r * 4 + 1, small = r % 19 + 1;
    axpy(n, 0.5, A, B);
    axpy(n, 0.5, A, A + 1);
    fill(n, H, r);
    dot(n, F, G);
    integer_sum(n, K);
    count_above(n, K, r % 20);
    blend_bytes(n, U, V);
    widen(n, C, S, F);
    every_other(n, C, A);
    backwards(n, H, F);
    stencil(n, C, A);
    recurrence(n, C, A);
    pairs(n, (Pair *)C, (Pair *)A, r);
    triples(n, (Triple *)H, (Triple *)F, r);
    rotate(n, Z, W);
    by_hand(n, H, F);
    clamp(n, H, F, r % 20);
    either(n, C, A);
    unswitched(n, C, A, r % 2);
    gather(n, C, A, K);
    histogram(n, J, V);
    roots(n, C, A);
    waves(n, C, A);
    largest(n, A);
    scramble(n, r);
    fixed(H, F);
    fixed_odd();
    fixed_sum(A);
    fixed_fill(r);
    fixed_integers();
    fixed_pairs((Pair *)C, (Pair *)A);
    fixed_product();
    fixed_columns();
    product(small, (void *)C, (void *)A, (void *)B);
    jammed(small, r % 29 + 1);
    triangle(small, C, A, B);
    sparse(n, K, K, B, C);
    short_inner(n, H, F);
    short_outer(n + 1, H, F);
    search(n, K, r % 25);
    until_negative(n, C, B + 1000);
    skipping(n, K, C);
    bisect(n % 512, r);
    walk(&nodes[r], r - r % 4);
    escape(r * 0.01 - 1, 0.4);
    digits(r);
    collatz(r + 1);
    insertion_sort(small, J + 500);
    partition(n, J + 1000, 11);
    others(small, F, H);
    sweeps(r % 4, n + 3, A, B);
    threaded(r % 80, C, A);
  }
  scramble(patience, 1);
  printf("%d\n", found & 0);
}
