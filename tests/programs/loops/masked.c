/* Built so that a mask, and no remainder, ends each loop. */
float X[4096], Y[4096];

__attribute__((noinline)) void scale_short(int n, float *restrict y, const float *x) {
  for (int i = 0; i < n; i++) // @short
    y[i] = x[i] * 3;
}

__attribute__((noinline)) void scale_long(int n, float *restrict y, const float *x) {
  for (int i = 0; i < n; i++) // @long
    y[i] = x[i] * 5;
}

static volatile int few = 9, many = 4001;

int main(void) {
  for (int r = 0; r < 100000; r++) {
    scale_short(few, Y, X);
    scale_long(many, Y, X);
  }
}
