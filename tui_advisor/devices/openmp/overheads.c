/* What this machine's OpenMP runtime costs, measured through libgomp's entry points so that no compiler is needed. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <time.h>

/* glibc 2.34 gave these new versions when it took in libdl. The first ones are in every glibc. */
__asm__(".symver dlopen,dlopen@GLIBC_2.2.5");
__asm__(".symver dlsym,dlsym@GLIBC_2.2.5");

enum { REPEATS = 63 };
enum { FORK, CHUNK, TASK, LOCK, HANDOVER, COSTS };

static void (*parallel)(void (*)(void *), void *, unsigned, unsigned);
static bool (*loop_start)(long, long, long, long, long *, long *), (*loop_next)(long *, long *);
static void (*loop_end)(void), (*lock)(void), (*unlock)(void), (*barrier)(void);
static void (*task)(void (*)(void *), void *, void *, long, long, bool, unsigned, void *, int, void *);
static int (*thread_number)(void);
static long rounds;
static int team;

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

static void nothing(void *unused) { (void)unused; }

/* Some 100 ns between two uses of the runtime. Without it one thread keeps the cache line, as in no real program. */
static void pause_briefly(void *unused) {
  (void)unused;
  double value = 1;
  for (int n = 0; n < 48; n++) {
    value = value * 0.5 + 1;
    __asm__ volatile("" : "+m"(value));
  }
}

static void only_pause(void *unused) {
  for (long n = 0; n < rounds; n++)
    pause_briefly(unused);
}

static void take_chunks(void *unused) {
  long first, end;
  for (bool more = loop_start(0, rounds * team, 1, 1, &first, &end); more; more = loop_next(&first, &end))
    pause_briefly(unused);
  loop_end();
}

static void spawn_tasks(void *unused) {
  for (long n = 0; !thread_number() && n < rounds * team; n++)
    task(pause_briefly, unused, NULL, 0, 1, true, 0, NULL, 0, NULL);
  barrier();
}

static void take_locks(void *unused) {
  static volatile long shared;
  for (long n = 0; n < rounds; n++) {
    lock(), shared++, unlock();
    pause_briefly(unused);
  }
}

static int by_value(const void *one, const void *other) {
  return (*(double *)one > *(double *)other) - (*(double *)one < *(double *)other);
}

/* Seconds for one round on each thread. A low quantile, because other jobs only ever add time. */
static double time_of(void (*body)(void *), int threads, int regions, long count, double budget) {
  double times[REPEATS], deadline = seconds() + budget;
  int done = 0;
  team = threads, rounds = count;
  while (done < REPEATS && (done < 2 || seconds() < deadline)) {
    double start = seconds();
    for (int n = 0; n < regions; n++)
      parallel(body, NULL, threads, 0);
    times[done++] = (seconds() - start) / regions / count;
  }
  qsort(times, done, sizeof *times, by_value);
  return times[done / 4];
}

#define BIND(pointer, name) (*(void **)&pointer = dlsym(runtime, name))

/* Seconds for a parallel region, a dynamic chunk, a task, a lock on one thread, and a lock that all threads use. */
__attribute__((visibility("default"))) bool measure_overheads(int threads, double costs[COSTS]) {
  void *runtime = dlopen("libgomp.so.1", RTLD_NOW);
  if (!runtime || !BIND(parallel, "GOMP_parallel") || !BIND(loop_start, "GOMP_loop_dynamic_start") ||
      !BIND(loop_next, "GOMP_loop_dynamic_next") || !BIND(loop_end, "GOMP_loop_end_nowait") ||
      !BIND(lock, "GOMP_critical_start") || !BIND(unlock, "GOMP_critical_end") || !BIND(barrier, "GOMP_barrier") ||
      !BIND(task, "GOMP_task") || !BIND(thread_number, "omp_get_thread_num"))
    return false;
  double budget = 0.05, pause = time_of(only_pause, 1, 1, 200, budget),
         shared_pause = time_of(only_pause, threads, 1, 200, budget);
  costs[FORK] = time_of(nothing, threads, 8, 1, budget);
  costs[CHUNK] = time_of(take_chunks, threads, 1, 200, budget) - shared_pause;
  costs[TASK] = time_of(spawn_tasks, threads, 1, 200, budget) - shared_pause;
  costs[LOCK] = time_of(take_locks, 1, 1, 200, budget) - pause;
  costs[HANDOVER] = time_of(take_locks, threads, 1, 200, budget) - shared_pause;
  return true;
}
