/* Uses a given amount of CPU time in a function of a given name. */
#include <time.h>

static inline double thread_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

static inline __attribute__((always_inline)) void burn(double seconds) {
  for (double end = thread_seconds() + seconds; thread_seconds() < end;)
    for (int step = 0; step < 40000; step++)
      __asm__ volatile("");
}

#define OWN_FRAME __attribute__((noinline, optimize("no-optimize-sibling-calls")))
#define BURNER(name, seconds) \
  __attribute__((noinline)) void name(void) { \
    burn(seconds); \
    __asm__ volatile("# " #name); \
  }
