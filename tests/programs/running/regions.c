/* One parallel region under two callers, one that is out of balance, and serial work beside spinning workers. */
#include "burn.h"
#include <omp.h>
#include <pthread.h>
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

void __itt_resume(void) __attribute__((weak)), __itt_pause(void) __attribute__((weak));

static void *record(void *unused) {
  __itt_resume();
  heavy_caller();
  __itt_pause();
  return unused;
}

/* For Python. A window on a thread of its own keeps the interpreter, which is slow to decode, out of the samples. */
void in_a_window(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, record, NULL);
  pthread_join(thread, NULL);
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
