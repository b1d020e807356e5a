/* Gives each live thread counters of its own, in a file. The copies do the counting. */
#include "../common/agent.h"
#include "../loader/loader.h"
#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_AREAS = 1 << 16 };

/* Counts only add up, so a thread that has ended passes its area on. */
struct area {
  uint64_t *counters;
  int tid;
  volatile bool ended;
};

static struct area areas[MOST_AREAS];
static int area_count;
static volatile char areas_lock;
static size_t words; /* in an area; 0 while nothing is instrumented */
static THREAD_LOCAL struct area *own;

/* While paused the copies count on, and what they add is taken off again. */
static struct { uint64_t paused, adjustment[]; } * pauses;

void pass_module(const struct copy *copy) {
  char name[40];
  snprintf(name, sizeof name, "patched-%lx", copy->plan->tag);
  agent_map_file(name, 1, NULL);
}

static struct area *free_area(void) {
  for (struct area *area = areas; area < areas + area_count; area++)
    if (area->ended && thread_is_gone(area->tid))
      return area;
  char name[32];
  snprintf(name, sizeof name, "counters-%d", area_count);
  if (area_count == MOST_AREAS)
    return NULL;
  uint64_t *counters = agent_map_file(name, words * sizeof *counters, NULL);
  areas[area_count].counters = counters ? counters : reserve(words * sizeof *counters);
  return areas[area_count].counters ? &areas[area_count++] : NULL;
}

void pass_thread_start(void) {
  if (!words)
    return;
  int error = errno;
  lock(&areas_lock);
  if ((own = free_area())) {
    own->tid = syscall(SYS_gettid);
    own->ended = false;
    set_thread_area(own->counters);
  } else
    agent_note("A thread had to share another's counters, so some counts are wrong.");
  unlock(&areas_lock);
  errno = error;
}

void pass_thread_end(void) {
  if (own)
    own->ended = true;
}

void pass_pause(bool paused) {
  if (!words)
    return;
  lock(&areas_lock);
  if (pauses || (pauses = agent_map_file("pauses", (words + 1) * sizeof(uint64_t), NULL))) {
    for (struct area *area = areas; area < areas + area_count; area++)
      for (size_t n = 0; n < words; n++)
        if (area->counters[n])
          pauses->adjustment[n] += paused ? area->counters[n] : -area->counters[n];
    pauses->paused = paused;
  }
  unlock(&areas_lock);
}

static void begin_image(void) {
  area_count = areas_lock = 0;
  pauses = NULL;
  pass_thread_start();
  if (agent_paused)
    pass_pause(true);
}

void pass_start(void) {
  if (!loader_open())
    return;
  words = *(const uint64_t *)SECTION(copies[0].plan, extra);
  begin_image();
  if (own)
    loader_start();
}

void pass_forked(void) {
  begin_image();
  for (const struct copy *copy = copies; copy < copies + copy_count; copy++)
    if (copy->image)
      pass_module(copy);
}
