/* Every call is inlined, so no stack has the lines that make them. */
#define INLINE static inline __attribute__((always_inline))

INLINE double orbit(double x, int steps) {
  while (steps--)
    x = 3.7 * x * (1 - x);
  return x;
}

INLINE double millions(double x, int steps) { return orbit(x, steps * 1000000); }

int main(int count, char **arguments) {
  double x = millions(0.3, 10 * count);
  x = millions(x, 40 * count);
  return x > 1;
}
