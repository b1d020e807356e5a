/* An inner loop that gets longer as the run goes on. */
#include <stdio.h>

__attribute__((noinline)) unsigned long lengthening(long n, unsigned long x) {
  for (long i = 0; i < n; i++) {
    long left = 1 + i / 100;
    do
      x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9ul + i;
    while (--left);
  }
  return x;
}

int main(int count, char **arguments) { printf("%lx\n", lengthening(99999 + count, *arguments[0])); }
