/* Runs the pass's hooks on each thread that the program starts. */
#include "image.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <threads.h>

THREAD_LOCAL struct agent_thread agent_thread;

/* What a new thread needs from its creator. Not from malloc: a first free would give each thread an arena. */
static struct handover {
  bool taken;
  struct agent_thread thread;
  void *argument;
  uint64_t blocked;
} handovers[1024];

static pthread_key_t ending_key;

__attribute__((weak)) void *pass_thread_legacy(void *routine) {
  (void)routine;
  return NULL;
}

/* Waits for the last round of destructors, so that the program's own are still recorded. */
static void thread_ending(void *round) {
  if ((uintptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS - 1)
    NEXT(pthread_setspecific)(ending_key, (char *)round + 1);
  else
    pass_thread_end();
}

void threads_start(void) { NEXT(pthread_key_create)(&ending_key, thread_ending); }

void threads_forked(void) {
  for (size_t row = 0; row < sizeof handovers / sizeof *handovers; row++)
    if (handovers[row].taken)
      handovers[row].taken = false;
}

static void release(struct handover *handover) { __atomic_store_n(&handover->taken, false, __ATOMIC_RELEASE); }

static struct handover *hand_over(void *routine, void *argument) {
  for (;; sched_yield())
    for (struct handover *next = handovers; next < handovers + sizeof handovers / sizeof *handovers; next++)
      if (!next->taken && !__atomic_exchange_n(&next->taken, true, __ATOMIC_ACQUIRE)) {
        next->thread = (struct agent_thread){routine, pass_thread_legacy(routine)};
        next->argument = argument;
        next->blocked = signals_blocked();
        return next;
      }
}

static void *run_thread(void *pointer) {
  struct handover *handover = pointer;
  void *argument = handover->argument;
  agent_thread = handover->thread;
  signals_thread_start(handover->blocked);
  release(handover);
  __atomic_add_fetch(&image->threads, 1, __ATOMIC_RELAXED);
  NEXT(pthread_setspecific)(ending_key, (void *)1);
  pass_thread_start();
  errno = 0;
  /* A tail call, which keeps the agent out of the program's backtraces. */
  return ((void *(*)(void *))agent_thread.routine)(argument);
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                          void *argument) {
  image_start();
  if (!image)
    return NEXT(pthread_create)(thread, attributes, routine, argument);
  struct handover *handover = hand_over(routine, argument);
  int error = NEXT(pthread_create)(thread, attributes, run_thread, handover);
  if (error)
    release(handover);
  return error;
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument) {
  image_start();
  if (!image)
    return NEXT(thrd_create)(thread, routine, argument);
  struct handover *handover = hand_over(routine, argument);
  int status = NEXT(thrd_create)(thread, (thrd_start_t)(void *)run_thread, handover);
  if (status != thrd_success)
    release(handover);
  return status;
}
