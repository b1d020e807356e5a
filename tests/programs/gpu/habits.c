/* Ways to use a device, well and badly. Usage: habits HABIT [ROUNDS]. Builds as OpenCL, or with nvcc -x cu as CUDA. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device.h"

static float host[FLOATS];

static void *think(void *steps) {
  double value = 1;
  for (long step = 0; step < (long)steps; step++) /* @think */
    value = value * 0.999 + 0.5;
  host[0] = value;
  return NULL;
}

static void run_round(const char *habit, int round) {
  if (!strcmp(habit, "gpu")) {
    LAUNCH(0, WIDE, LONG); /* @gpu */
  } else if (!strcmp(habit, "cpu")) {
    think((void *)6000000);
    LAUNCH(0, 64, 1);
  } else if (!strcmp(habit, "helper")) {
    pthread_t helper;
    pthread_create(&helper, NULL, think, (void *)20000000);
    pthread_join(helper, NULL);
    LAUNCH(0, 64, 1);
  } else if (!strcmp(habit, "sleep")) {
    if (usleep(15000)) exit(4); /* @sleep */
    LAUNCH(0, 64, 1);
  } else if (!strcmp(habit, "child")) {
    CHECK(system("sleep 0.02")); /* @child */
    LAUNCH(0, 64, 1);
  } else if (!strcmp(habit, "transfer")) {
    SEND(host, FLOATS); /* @send */
    LAUNCH(0, 64, 1);
    FETCH(host, FLOATS);
  } else if (!strcmp(habit, "constant")) {
    SEND(host, FLOATS); /* @constant */
    LAUNCH(0, 64, 1);
  } else if (!strcmp(habit, "launch")) {
    LAUNCH(0, 32, 1); /* @tiny */
  } else if (!strcmp(habit, "narrow")) {
    LAUNCH(0, 32, 20 * LONG); /* @narrow */
  } else if (!strcmp(habit, "streams")) {
    LAUNCH(0, 32, 20 * LONG);
    LAUNCH(1, 32, 20 * LONG);
  } else if (!strcmp(habit, "waits")) {
    LAUNCH(0, WIDE, LONG);
    FINISH(0); /* @finish */
    think((void *)200000);
  } else if (!strcmp(habit, "crash")) {
    LAUNCH(0, 64, 1);
    if (round == 9) {
      FINISH(0);
      usleep(700000);
      raise(SIGKILL);
    }
#ifdef __CUDACC__
  } else if (!strcmp(habit, "graph")) {
    static cudaGraphExec_t steps;
    if (!round) {
      cudaGraph_t graph;
      CHECK(cudaStreamBeginCapture(queues[0], cudaStreamCaptureModeGlobal));
      for (int step = 0; step < 5; step++) LAUNCH(0, WIDE, 1000);
      CHECK(cudaStreamEndCapture(queues[0], &graph));
      CHECK(cudaGraphInstantiate(&steps, graph, 0));
    }
    CHECK(cudaGraphLaunch(steps, queues[0])); /* @graph */
  } else if (!strcmp(habit, "managed")) {
    static float *pages; /* 20 rounds' worth, all on the host at first */
    if (!round) {
      CHECK(cudaMallocManaged(&pages, 20 * WIDE * sizeof(float)));
      memset(pages, 0, 20 * WIDE * sizeof(float));
    }
    buffer = pages + round % 20 * WIDE;
    LAUNCH(0, WIDE, 1); /* @managed */
  } else if (!strcmp(habit, "window")) {
    if (round == 5) cudaProfilerStart();
    nvtxRangePushA("step");
    nvtxRangePushA(round % 2 ? "odd" : "even");
    LAUNCH(0, WIDE, LONG);
    nvtxRangePop();
    LAUNCH(0, WIDE, 1);
    FINISH(0);
    nvtxRangePop();
    if (round == 14) cudaProfilerStop();
#endif
  } else {
    exit(2);
  }
}

int main(int argc, char **argv) {
  int rounds = argc > 2 ? atoi(argv[2]) : 20;
  for (int at = 0; at < FLOATS; at++) host[at] = at;
  open_device();
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (int round = 0; round < rounds; round++) run_round(argv[1], round);
  FINISH(0);
  FINISH(1);
  clock_gettime(CLOCK_MONOTONIC, &end);
  printf("%d rounds in %.6f s\n", rounds, end.tv_sec - start.tv_sec + 1e-9 * (end.tv_nsec - start.tv_nsec));
  return 0;
}
