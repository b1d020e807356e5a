/* Loops that AVX-512 ends with a mask, or unrolls completely. Each header ends its line with a brace. */
#define KERNEL __attribute__((noinline)) void
#define SIDE 40

typedef struct { double x, y; } Pair;

double A[4096], B[4096], M[SIDE][SIDE], N[SIDE][SIDE], total;
float F[4096], G[4096];
int K[4096];

KERNEL guarded(int n, float *restrict y, const float *x, const int *on) {
  for (int i = 0; i < n; i++) {
    if (on[i] & 1)
      y[i] = x[i] + 1;
  }
}

KERNEL pairs(int n, Pair *restrict p, const Pair *v, double dt) {
  for (int i = 0; i < n; i++) {
    p[i].x += v[i].x * dt;
    p[i].y += v[i].y * dt;
  }
}

KERNEL every_other(int n, double *restrict y, const double *x) {
  for (int i = 0; i < n; i += 2) {
    y[i] = x[i] + x[i + 1];
  }
}

KERNEL three_times(int n, float *restrict y, const float *x) {
  for (int d = 0; d < 3; d++) {
    for (int i = 0; i < n; i++) {
      y[d * n + i] = x[i] * (d + 2);
    }
  }
}

KERNEL three_steps(int n, double *y) {
  for (int t = 0; t < 3; t++) {
    for (int i = 0; i < n; i++) {
      y[i] = y[i] * 0.5 + t;
    }
  }
}

KERNEL overwritten(int n, int shift, int *restrict y) {
  for (int i = 0; i < n; i++) {
    y[i] = i * shift % 7;
    if ((i + shift) % 13 == 0)
      y[i] = 999;
  }
}

KERNEL aliased(int n, double *y, const double *x) {
  for (int i = 1; i < n - 1; i++) {
    y[i] = (x[i - 1] + x[i] + x[i + 1]) / 3;
  }
}

KERNEL interchanged(int n, int m) {
  for (int j = 0; j < m; j++) {
    for (int i = 0; i < n; i++) {
      M[i][j] = M[i][j] * 0.5 + N[i][j];
    }
  }
}

KERNEL never_a_vector(int n, const int *length, double *restrict y) {
  for (int row = 0; row < n; row++) {
    double sum = 0;
    for (int k = row; k < row + length[row] % 7; k++) {
      sum += A[k] * B[length[k]];
    }
    y[row] = sum;
  }
}

static volatile int rounds = 150, patience = 30000000;

int main(void) {
  for (volatile int i = 0; i < 4096; i++) A[i] = B[i] = F[i] = K[i] = i * 7 % 23;
  for (int r = 0; r < rounds; r++) {
    int n = r % 5 ? r % 41 : r * 4 + 1;
    guarded(n, G, F, K);
    pairs(n, (Pair *)B, (Pair *)A, r);
    every_other(n, B, A);
    three_times(n + 1, G, F);
    three_steps(n + 1, B);
    overwritten(n, r, K + 2048);
    aliased(n + 3, B, A);
    interchanged(r % 19 + 1, r % 29 + 1);
    never_a_vector(n, K, B + 2048);
  }
  for (int i = 0; i < patience; i++) total = total / 3 + 1;
}
