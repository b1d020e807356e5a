/* The memory pass's life in a process: which threads are traced, and how their copies reach the tracer. */
#include "../loader/hook.h"
#include "../marks/marks.h"
#include "tracer.h"
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_TRACERS = 4, MAIN_CELLS = 4 << 20, WORKER_CELLS = 1 << 19 };

struct trace_plan plan;
THREAD_LOCAL struct tracer *own_tracer;
static struct tracer *tracers[MOST_TRACERS];
static volatile char tracers_lock;
static struct area *idle_area; /* of the threads that are not traced */

_Static_assert(offsetof(struct area, tracer) == 32, "as the hook reads it");

static uintptr_t thread_pointer(void) {
  uintptr_t pointer;
  __asm__("mov %%fs:0, %0" : "=r"(pointer));
  return pointer;
}

/* A thread that was not made through pthread_create inherits its maker's area, and must keep out of its tracer. */
__attribute__((used)) static bool on_block(uint32_t number, uintptr_t sp, struct tracer *tracer) {
  return tracer && tracer->thread_pointer == thread_pointer() && follow_block(tracer, &plan.blocks[number], sp);
}

static struct area *create_area(void) {
  struct area *area = reserve(sizeof *area + plan.block_count);
  if (area)
    area->hook = (word)hook;
  return area;
}

static struct tracer *create_tracer(int number) {
  static const struct {
    const char *name;
    size_t width, capacity;
  } layout[TABLES] = {
#define TABLE(name, capacity) {#name, sizeof(struct name), capacity}
      TABLE(context, 50000),   TABLE(visit, 250000),          TABLE(access, 200000),
      TABLE(step, 500000),     TABLE(touch, 250000),          TABLE(flow, 150000),
      TABLE(conflict, 100000), TABLE(address_sample, 300000), TABLE(trip_sample, 400000),
  };
  struct tracer *tracer = reserve(sizeof *tracer);
  struct past_trip *history = reserve(MOST_LEVELS * HISTORY * sizeof *history);
  if (!tracer || !history || !(tracer->area = create_area()) ||
      !(tracer->index = reserve(sizeof *tracer->index << INDEX_BITS)) ||
      !(tracer->block_states = reserve(plan.block_count * sizeof *tracer->block_states)) ||
      !(tracer->loop_contexts = reserve((plan.loop_count + 1) * sizeof(word))) ||
      !(tracer->object_states = reserve(MOST_OBJECTS * sizeof *tracer->object_states)) ||
      !(tracer->shadow = shadow_create(number ? WORKER_CELLS : MAIN_CELLS)))
    return NULL;
  for (int n = 0; n < TABLES; n++)
    if (!table_open(&tracer->tables[n], layout[n].name, number, layout[n].width, layout[n].capacity / (number ? 8 : 1)))
      return NULL;
  for (int n = 0; n < MOST_LEVELS; n++)
    tracer->levels[n].history = history + n * HISTORY;
  CONTEXT(tracer, table_add(&tracer->tables[CONTEXTS], 1))->parent = -1;
  tracer->frames[tracer->frame_count++] = (struct frame){.function = -1, .loop = -1, .entry_sp = UINTPTR_MAX};
  tracer->number = number;
  tracer->started = __builtin_ia32_rdtsc();
  tracer->window_level = -1;
  tracer->area->tracer = (word)tracer;
  return tracer;
}

/* An OpenMP worker runs what the thread that forked it runs too. */
static bool is_openmp_worker(void) {
  Dl_info found;
  if (!agent_thread.routine || !NEXT(dladdr)(agent_thread.routine, &found))
    return false;
  return strstr(found.dli_fname, "libgomp") || strstr(found.dli_fname, "libomp") || strstr(found.dli_fname, "libiomp");
}

/* A tracer passes from a thread that has ended to a new one, with its findings and what is left of its budget. */
static struct tracer *free_tracer(void) {
  for (int n = 0; n < MOST_TRACERS; n++) {
    if (!tracers[n])
      return tracers[n] = create_tracer(n);
    if (n && tracers[n]->ended && thread_is_gone(tracers[n]->tid))
      return tracers[n];
  }
  return NULL;
}

void pass_thread_start(void) {
  if (!idle_area)
    return;
  int error = errno;
  set_thread_area(idle_area);
  struct tracer *tracer = NULL;
  if (!is_openmp_worker()) {
    lock(&tracers_lock);
    own_allocations = true;
    if ((tracer = free_tracer()))
      tracer->ended = false;
    own_allocations = false;
    unlock(&tracers_lock);
  }
  if ((own_tracer = tracer)) {
    tracer->tid = syscall(SYS_gettid);
    tracer->thread_pointer = thread_pointer();
    tracer->sp = UINTPTR_MAX;
    tracer->area->armed = true;
    set_thread_area(tracer->area);
  }
  errno = error;
}

void pass_end(void) {
  marks_finish();
  struct tracer *tracer = own_tracer;
  if (!tracer)
    return;
  word armed = __atomic_exchange_n(&tracer->area->armed, 0, __ATOMIC_RELAXED);
  if (!armed) /* its block was cut short */
    tracer->pending = NULL;
  leave_all_frames(tracer);
  if (tracer->exhausted)
    agent_note(
        "The program has more contexts or accesses than the memory pass has room for; later ones were not followed.");
}

void pass_thread_end(void) {
  pass_end();
  if (own_tracer)
    own_tracer->ended = true;
}

/* The tracer reads `agent_paused` as it goes, but a loop that is running free has to be called back. */
void pass_pause(bool paused) {
  struct tracer *tracer = own_tracer;
  if (!paused && tracer && tracer->skipped && tracer->area->countdown > 1) {
    tracer->skipped -= tracer->area->countdown - 1;
    tracer->area->countdown = 1;
  }
}

/* A plan's extra section: the module's number, then the address and size of each static variable. */
void pass_module(const struct copy *copy) {
  const word *extra = SECTION(copy->plan, extra), *end = extra + COUNT(copy->plan, extra, word);
  plan.biases[*extra++] = copy->bias;
  for (; extra < end; extra += 2)
    object_born(OBJECT_STATIC, copy->plan->tag + (extra[0] < 1l << 32 ? extra[0] : 0), -1, copy->bias + extra[0],
                extra[1]);
}

void pass_start(void) {
  size_t bytes;
  const word *counts = loader_open() ? map_input("trace", &bytes) : NULL;
  if (!counts || !objects_open())
    return;
  plan.block_count = counts[0], plan.loop_count = counts[1], plan.budget = counts[2], plan.exhaustive = counts[3];
  plan.blocks = (const void *)(counts + 4);
  plan.loops = (const void *)(plan.blocks + plan.block_count);
  plan.sites = (const void *)(plan.loops + plan.loop_count);
  if (!(idle_area = create_area()))
    return;
  pass_thread_start();
  loader_start();
  heap_watched = true;
}

void pass_forked(void) {
  marks_stop();
  checked_tracer = NULL;
  if (!idle_area)
    return;
  struct tracer *tracer = own_tracer;
  bool own_files = table_reopen(&objects);
  for (int n = 0; tracer && n < TABLES; n++)
    own_files &= table_reopen(&tracer->tables[n]);
  tracers_lock = 0;
  for (int n = 1; n < MOST_TRACERS; n++)
    tracers[n] = tracers[n] == tracer ? tracer : NULL;
  if (!own_files) { /* it must not write in its parent's */
    heap_watched = false;
    own_tracer = NULL;
    set_thread_area(idle_area);
    idle_area = NULL;
  }
}
