/* One parallel region under two callers, one that is out of balance, and serial work beside spinning workers. */
#include "burn.h"
#include <omp.h>
#include <stdio.h>

#define KEEP __attribute__((noinline))
#define AFTER __asm__ volatile("")

BURNER(serial_part, 0.08)
BURNER(slow_thread, 0.08)

KEEP void share(double seconds) { burn(seconds); }

KEEP void region(double seconds) {
  int a = 1, b = 2, c = 3, d = 4, e = 5, sum = 0;
#pragma omp parallel num_threads(2) reduction(+ : sum)
  {
    share(seconds);
    sum += a + b + c + d + e;
  }
  printf("%d\n", sum);
}

KEEP void light_caller(void) { region(0.03); AFTER; }
KEEP void heavy_caller(void) { region(0.09); AFTER; }

KEEP void unbalanced(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0)
    slow_thread();
  AFTER;
}

/* The runtime starts up inside this call, which passes no argument on the stack, and needs that aligned. */
KEEP void first_region(void) {
#pragma omp parallel
  AFTER;
}

int main(void) {
  first_region();
  light_caller();
  heavy_caller();
  unbalanced();
  serial_part();
}
