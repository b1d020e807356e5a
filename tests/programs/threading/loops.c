/* Unannotated loops for the suitability pass to rank, inside a time loop that cannot be threaded. */
#include <stdio.h>

#define N 2000
static volatile int length = N;
double even[N], triangle[N];

__attribute__((noinline)) double work(int steps, double value) {
  for (int i = 0; i < steps; i++) value = value * 0.999 + 1;
  return value;
}

int main(void) {
  int n = length, i;
  double start = 1, total = 0, part;
  for (int step = 0; step < 6; step++) { /* time */
    for (i = 0; i < n; i++) { /* even */
      part = work(2000, start + i);
      even[i] = part;
      total += part;
    }
    for (i = 0; i < n; i++) /* triangle */
      triangle[i] = work(3 * i, even[i]);
    start = triangle[step + 1];
  }
  printf("%g\n", total + triangle[7]);
  return 0;
}
