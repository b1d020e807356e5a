/* One site for each kind of problem, named after it, and several with none. */
#include <stdio.h>
#include <stdlib.h>

#include "advisor-annotate.h"

#define CASE __attribute__((noinline))
#define N 64

static volatile int length = N;
double values[N + 1], scratch, total;
char flags[N];
int shared, first_lock;

CASE double work(int steps) {
  double value = 1;
  for (int i = 0; i < steps; i++) value = value * 0.999 + 1;
  return value;
}
CASE void bump(void) { shared = shared * 3 % 1001 + 1; /* bumps */ }
CASE void put(double value) { scratch = value; }
CASE double get(void) { return scratch; }

#define EACH(site, body)                                                                                               \
  ANNOTATE_SITE_BEGIN(site);                                                                                           \
  for (int i = 0; i < n; i++) {                                                                                        \
    ANNOTATE_ITERATION_TASK(each);                                                                                     \
    body;                                                                                                              \
  }                                                                                                                    \
  ANNOTATE_SITE_END()

CASE void clean(int n) {
  ANNOTATE_SITE_BEGIN(Site 1)
  for (int i = 0; i < n; i++) {
    ANNOTATE_TASK_BEGIN(own storage)
    double local[4] = {i, work(i), 2, 3}, *block = malloc(4 * sizeof *block);
    block[i & 3] = local[i & 3];
    values[i] = work(block[i & 3]);
    flags[i] = 1;
    free(block);
    ANNOTATE_TASK_END(own storage)
  }
  ANNOTATE_SITE_END(Site 1)
}

CASE void raw(int n) {
  ANNOTATE_SITE_BEGIN(raw);
  for (int i = 0; i < n; i++) {
    ANNOTATE_ITERATION_TASK(each);
    bump(); /* calls bump */
  }
  ANNOTATE_SITE_END();
}

CASE void war(int n) { EACH(war, values[i] = values[i + 1] * 0.5); }
CASE void waw(int n) { EACH(waw, put(i); values[i] = get()); }

CASE double in_register(int n) {
  double level = 0;
  ANNOTATE_SITE_BEGIN(register);
  for (int i = 0; i < n; i++) {
    ANNOTATE_ITERATION_TASK(each);
    level = level * 0.5 + values[i];
  }
  ANNOTATE_SITE_END();
  return level;
}

CASE void locked(int n) {
  ANNOTATE_SITE_BEGIN(locked);
  for (int i = 0; i < n; i++) {
    ANNOTATE_ITERATION_TASK(each);
    ANNOTATE_LOCK_ACQUIRE(0);
    bump();
    ANNOTATE_LOCK_RELEASE(0);
  }
  ANNOTATE_SITE_END();
}

CASE void excused(int n) {
  ANNOTATE_REDUCTION_USES(&total, sizeof total);
  ANNOTATE_SITE_BEGIN(excused);
  for (int i = 0; i < n; i++) {
    ANNOTATE_ITERATION_TASK(each);
    total += work(i);
    ANNOTATE_DISABLE_OBSERVATION_PUSH
    bump();
    ANNOTATE_DISABLE_OBSERVATION_POP
    ANNOTATE_RECORD_ALLOCATION(&scratch, sizeof scratch);
    put(i);
    ANNOTATE_RECORD_DEALLOCATION(&scratch);
  }
  ANNOTATE_SITE_END();
  ANNOTATE_CLEAR_USES(&total);
}

CASE void inconsistent(int n) {
  EACH(inconsistent-lock, ANNOTATE_LOCK_ACQUIRE(i % 2); bump(); ANNOTATE_LOCK_RELEASE(i % 2));
}
CASE void hierarchy(int n) {
  EACH(lock-hierarchy, ANNOTATE_LOCK_ACQUIRE(1 + i % 2); ANNOTATE_LOCK_ACQUIRE(2 - i % 2); ANNOTATE_LOCK_RELEASE(2); ANNOTATE_LOCK_RELEASE(1));
}
CASE void dangling(int n) { EACH(dangling-lock, ANNOTATE_LOCK_ACQUIRE(&first_lock)); }
CASE void one(int n) { EACH(one-task, values[i] = 1); }
CASE void none(int n) { EACH(no-tasks, values[i] = 1); }
CASE void watched(int n) {
  ANNOTATE_OBSERVE_USES(&values[3], sizeof *values);
  EACH(watch, values[i] = i);
  ANNOTATE_CLEAR_USES(&values[3]);
}

CASE void skips_task_end(int n) {
  ANNOTATE_SITE_BEGIN(missing-end-task);
  for (int i = 0; i < n; i++) {
    ANNOTATE_TASK_BEGIN(skipper);
    if (i == 5) continue;
    ANNOTATE_TASK_END();
  }
  ANNOTATE_SITE_END();
}

CASE void sections(void) {
  ANNOTATE_SITE_BEGIN(sections);
  ANNOTATE_TASK_BEGIN(writer);
  put(2);
  ANNOTATE_TASK_END();
  ANNOTATE_TASK_BEGIN(reader);
  values[0] = get();
  ANNOTATE_TASK_END();
  ANNOTATE_SITE_END();
}

CASE double halves(const double *from, int n) {
  if (n == 1) return *from;
  double sums[2];
  ANNOTATE_SITE_BEGIN(recursive);
  ANNOTATE_TASK_BEGIN(left);
  sums[0] = halves(from, n / 2);
  ANNOTATE_TASK_END();
  ANNOTATE_TASK_BEGIN(right);
  sums[1] = halves(from + n / 2, n - n / 2);
  ANNOTATE_TASK_END();
  ANNOTATE_SITE_END();
  return sums[0] + sums[1];
}

CASE void stray(int n) {
  ANNOTATE_TASK_BEGIN(orphan);
  ANNOTATE_TASK_END();
  ANNOTATE_TASK_END();
  ANNOTATE_SITE_END();
  ANNOTATE_SITE_BEGIN(missing-end-site);
  for (int i = 0; i < n; i++) {
    ANNOTATE_ITERATION_TASK(each);
  }
}

int main(void) {
  int n = length;
  double sum = work(30000000);
  clean(n), raw(n), war(n), waw(n), sum += in_register(n), locked(n), excused(n), inconsistent(n), hierarchy(n);
  dangling(n), one(n / N), none(n - N), watched(n), skips_task_end(n), sections(), sum += halves(values, n), stray(n);
  printf("%g\n", sum + total + shared + flags[3]);
  return 0;
}
