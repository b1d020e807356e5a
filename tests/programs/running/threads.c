/* 256 threads at once, then many short ones, then a C11 thread that ends early. */
#include "burn.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>

static pthread_barrier_t all_started;

BURNER(in_live_thread, 0.001)
BURNER(in_short_thread, 0.0001)
BURNER(in_c11_thread, 0.05)

OWN_FRAME void *live(void *unused) {
  pthread_barrier_wait(&all_started);
  in_live_thread();
  return unused;
}

OWN_FRAME void *brief(void *unused) { return in_short_thread(), unused; }
OWN_FRAME int c11(void *unused) { in_c11_thread(), thrd_exit(7); }

int main(int count, char **arguments) {
  pthread_t threads[256];
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 16384);
  pthread_barrier_init(&all_started, NULL, 256);
  for (int index = 0; index < 256; index++)
    if (pthread_create(&threads[index], &small, live, NULL))
      return 1;
  for (int index = 0; index < 256; index++)
    pthread_join(threads[index], NULL);
  for (int left = atoi(arguments[1]); left; left--)
    if (pthread_create(threads, NULL, brief, NULL) || pthread_join(*threads, NULL))
      return 2;
  thrd_t thread;
  int status;
  thrd_create(&thread, c11, NULL);
  thrd_join(thread, &status);
  printf("status %d\n", status);
}
