/* Runs one kernel on several threads at once, and times it in short slices. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <time.h>

#include "kernels.h"

/* glibc 2.34 gave these new versions when it took in libpthread. The first ones are in every glibc. */
#define FIRST_VERSION(name) __asm__(".symver " #name "," #name "@GLIBC_2.2.5")
FIRST_VERSION(pthread_create);
FIRST_VERSION(pthread_join);
FIRST_VERSION(pthread_barrier_init);
FIRST_VERSION(pthread_barrier_wait);
FIRST_VERSION(pthread_barrier_destroy);
FIRST_VERSION(sem_init);
FIRST_VERSION(sem_post);
FIRST_VERSION(sem_wait);

#define BLOCK (1 << 20)
#define SLICE_S 0.0005

struct team {
  kernel *run;
  size_t bytes;
  int slices;
  sem_t created;
  pthread_barrier_t warm;
};

struct worker {
  struct team *team;
  pthread_t thread;
  int cpu;
  char *buffer;
  double *rates, cpu_s, wall_s;
};

static double now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

static void *work(void *argument) {
  struct worker *worker = argument;
  struct team *team = worker->team;
  if (worker->cpu >= 0) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(worker->cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
  }
  size_t bytes = team->bytes, at = 0;
  long repeats = bytes && bytes < BLOCK ? BLOCK / bytes : 1;
  /* Puts the pages near this thread, and leaves the start of a large buffer out of every cache. */
  for (size_t byte = 0; byte < bytes; byte += 64)
    worker->buffer[byte] = 1;
  while (sem_wait(&team->created)) {
  }
  pthread_barrier_wait(&team->warm);

  double wall_start = now(CLOCK_MONOTONIC), cpu_start = now(CLOCK_THREAD_CPUTIME_ID), cpu = cpu_start;
  for (int slice = 0; slice < team->slices; slice++) {
    double done = 0, start = cpu, end = now(CLOCK_MONOTONIC) + SLICE_S;
    do {
      size_t block = bytes - at < BLOCK ? bytes - at : BLOCK;
      done += team->run(worker->buffer + at, block, repeats);
      at = at + block < bytes ? at + block : 0;
    } while (now(CLOCK_MONOTONIC) < end);
    /* CPU time leaves out other jobs' turns; but some sandboxes count it in ticks, and then wall time must do. */
    double wall = now(CLOCK_MONOTONIC) - (end - SLICE_S);
    cpu = now(CLOCK_THREAD_CPUTIME_ID);
    worker->rates[slice] = done / (cpu - start > SLICE_S / 2 && cpu - start < wall ? cpu - start : wall);
  }
  worker->cpu_s = cpu - cpu_start;
  worker->wall_s = now(CLOCK_MONOTONIC) - wall_start;
  return NULL;
}

/* Thread i runs on cpus[i] (anywhere if -1), over `bytes` at buffer + i * stride, and fills row i of `rates`.
   Returns the share of their time in which the threads had a core; 0 if there is no such kernel; -1 if a thread
   could not start. */
__attribute__((visibility("default"))) double measure(const char *isa, const char *name, int threads, const int *cpus,
                                                      char *buffer, size_t stride, size_t bytes, int slices,
                                                      double *rates) {
  struct team team = {.run = find_kernel(isa, name), .bytes = bytes, .slices = slices};
  if (!team.run)
    return 0;
  struct worker workers[threads];
  sem_init(&team.created, 0, 0);
  int started = 0;
  for (; started < threads; started++) {
    workers[started] = (struct worker){
        .team = &team, .cpu = cpus[started], .buffer = buffer + started * stride, .rates = rates + started * slices};
    if (pthread_create(&workers[started].thread, NULL, work, &workers[started]))
      break;
  }
  if (!started)
    return -1;
  pthread_barrier_init(&team.warm, NULL, started);
  for (int i = 0; i < started; i++)
    sem_post(&team.created);
  double cpu_s = 0, wall_s = 0;
  for (int i = 0; i < started; i++) {
    pthread_join(workers[i].thread, NULL);
    cpu_s += workers[i].cpu_s;
    wall_s += workers[i].wall_s;
  }
  pthread_barrier_destroy(&team.warm);
  return started < threads ? -1 : (cpu_s + 1e-9) / wall_s;
}
