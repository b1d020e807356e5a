/* Takes the samples, and charges each with the CPU time and the wall time since the one before. */
#include "survey.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { MOST_THREADS = 8192, PAGE = 4096, STARTING_FRAMES = 2 /* clone and start_thread */ };
static const int64_t LONGEST_GAP = 50000000; /* with no sample, after which a thread's signal was surely blocked */

THREAD_LOCAL struct thread *this_thread;

static struct thread *threads[MOST_THREADS];
static bool recording;
static int64_t *wall_charged; /* the moment up to which wall time has been charged, by any process of this rank */

/* Each busy thread takes the wall time since anyone last did, so N busy threads get 1/N each. A thread that waits in
   the OpenMP runtime takes only what the busy ones have left for a while, unless no other has run since its last
   sample. None takes more than its own CPU time. */
static int64_t take_wall_time(const struct thread *thread, int64_t cpu) {
  static const struct thread *last_sampled;
  bool waits = __atomic_exchange_n(&last_sampled, thread, __ATOMIC_RELAXED) != thread && thread->leaf_waits;
  int64_t until = agent_clock(CLOCK_MONOTONIC) - (waits ? 2 * cpu + 1000000 : 0);
  int64_t from = __atomic_load_n(wall_charged, __ATOMIC_RELAXED);
  while (from < until)
    if (__atomic_compare_exchange_n(wall_charged, &from, until, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      return until - from < cpu ? until - from : cpu;
  return 0;
}

static int64_t take_cpu_time(struct thread *thread) {
  int64_t now = agent_clock(CLOCK_THREAD_CPUTIME_ID);
  int64_t cpu = now - __atomic_exchange_n(&thread->cpu, now, __ATOMIC_RELAXED);
  return cpu > 0 ? cpu : 0;
}

static int walk(struct thread *thread, const struct thread *owner, const struct registers *registers) {
  int count = stack_walk(&thread->walker, registers, thread->frames, DEEPEST_STACK);
  return owner->routine && thread->walker.whole && count > STARTING_FRAMES ? count - STARTING_FRAMES : count;
}

/* The node of the call that forked a worker. Its master's frames stand still while that call lasts, so the worker can
   walk them itself, and the fork costs next to nothing. Between parallel regions there is no such call. */
static node_t forking_call(struct thread *thread, const struct fork *fork, int nesting) {
  uint32_t sequence = fork ? __atomic_load_n(&fork->sequence, __ATOMIC_ACQUIRE) : 0;
  if (!(sequence & 1) || nesting == DEEPEST_NESTING)
    return 0;
  node_t above = forking_call(thread, fork->master->forked_by, nesting + 1);
  int count = walk(thread, fork->master, &fork->registers);
  if (__atomic_load_n(&fork->sequence, __ATOMIC_ACQUIRE) != sequence)
    return 0;
  return tree_add(thread, count, above, fork->master->number);
}

static long take_faults(struct thread *thread) {
  struct rusage usage = {0};
  getrusage(RUSAGE_THREAD, &usage);
  long before = thread->faults;
  return (thread->faults = usage.ru_minflt + usage.ru_majflt) - before;
}

static void move_time(struct time *to, struct time *from, int64_t cpu) {
  int64_t wall = cpu == from->cpu ? from->wall : from->wall * ((double)cpu / from->cpu);
  to->cpu += cpu, to->wall += wall;
  from->cpu -= cpu, from->wall -= wall;
}

/* The perf event skips the periods that end in the kernel. Those are not the work of the code around its next sample,
   so they are owed until the timer catches the thread in a system call or a page fault. */
static void charge(struct thread *thread, int64_t cpu, bool in_kernel) {
  struct time time = {cpu, take_wall_time(thread, cpu)}, *owed = &thread->owed;
  move_time(&time, &thread->begun, thread->begun.cpu);
  long faults = take_faults(thread);
  if (in_kernel && thread->period)
    move_time(&thread->begun, &time, time.cpu % thread->period);
  if (in_kernel || owed->cpu > LONGEST_GAP) {
    move_time(&time, owed, owed->cpu);
    thread->last_call = thread->leaf;
  } else if (thread->period && 2 * time.cpu > 3 * thread->period && (thread->sees_faults || !faults))
    move_time(owed, &time, time.cpu - thread->period);
  tree_charge(thread->leaf, 1, time.cpu, time.wall, faults);
}

static bool on_tick(siginfo_t *info, ucontext_t *context) {
  struct thread *thread = this_thread;
  if (!is_tick(info))
    return false;
  if (!thread)
    return true;
  bool by_timer = info->si_code == SI_TIMER, in_kernel = by_timer && tick_was_in_kernel(thread, context);
  int64_t silence = (thread->sees_faults ? 8 : 2) * thread->period;
  if (by_timer && !in_kernel && agent_clock(CLOCK_THREAD_CPUTIME_ID) - thread->cpu < silence)
    return true; /* the event has this code in hand */
  int64_t cpu = take_cpu_time(thread);
  if (agent_paused)
    take_faults(thread);
  else {
    struct registers registers;
    registers_of_signal(&registers, context);
    node_t parent = forking_call(thread, thread->forked_by, 0);
    int count = walk(thread, thread, &registers);
    if (!count)
      thread->frames[count++] = 0;
    thread->leaf_waits = openmp_waits(thread->frames, count);
    thread->leaf = tree_add(thread, count, parent, thread->number);
    charge(thread, cpu, in_kernel);
  }
  ticks_refine(thread);
  return true;
}

/* The time since the last sample goes where that did. Most short threads have none, and follow an earlier one's. */
static void charge_remainder(void) {
  struct thread *thread = this_thread;
  if (!thread)
    return;
  this_thread = NULL;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  int64_t cpu = take_cpu_time(thread);
  if (!thread->leaf || cpu > LONGEST_GAP) {
    thread->frames[0] = thread->routine ? frame_at((uintptr_t)thread->routine) : 0;
    thread->leaf = tree_add(thread, 1, 0, thread->number);
    thread->leaf_waits = false;
  }
  tree_charge(thread->leaf, 0, cpu, take_wall_time(thread, cpu), 0);
  tree_charge(thread->leaf, 0, thread->begun.cpu, thread->begun.wall, 0);
  tree_charge(thread->last_call ? thread->last_call : thread->leaf, 0, thread->owed.cpu, thread->owed.wall, 0);
  thread->owed = thread->begun = (struct time){0, 0};
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  this_thread = thread;
}

/* A guard page, the signal stack, then the thread's record. */
static struct thread *new_thread(uint32_t number) {
  char *memory = agent_map_memory(PAGE + SIGNAL_STACK_BYTES + sizeof(struct thread));
  if (!memory)
    return NULL;
  mprotect(memory, PAGE, PROT_NONE);
  struct thread *thread = (struct thread *)(memory + PAGE + SIGNAL_STACK_BYTES);
  thread->number = number;
  thread->taken = true;
  return thread;
}

/* Takes the lowest free number, so that a program has as many as it has threads at once. */
static struct thread *take_thread(void) {
  static uint32_t count;
  for (uint32_t number = 0; number < count && number < MOST_THREADS; number++) {
    struct thread *thread = __atomic_load_n(&threads[number], __ATOMIC_ACQUIRE);
    if (thread && !thread->taken && !__atomic_exchange_n(&thread->taken, true, __ATOMIC_ACQUIRE))
      return thread;
  }
  uint32_t number = __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED);
  struct thread *thread = number < MOST_THREADS ? new_thread(number) : NULL;
  if (thread)
    __atomic_store_n(&threads[number], thread, __ATOMIC_RELEASE);
  return thread;
}

static void start_sampling(struct thread *thread, bool at_once) {
  thread->owed = thread->begun = (struct time){0, 0};
  thread->last_call = 0;
  take_faults(thread);
  ticks_start(thread, at_once);
  thread->cpu = at_once || !agent_thread.routine ? agent_clock(CLOCK_THREAD_CPUTIME_ID) : 0;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  this_thread = thread;
}

static void start_thread(bool at_once) {
  struct thread *thread = recording ? take_thread() : NULL;
  if (!thread)
    return;
  if (thread->routine != agent_thread.routine)
    thread->leaf = 0;
  thread->routine = agent_thread.routine;
  thread->forked_by = agent_thread.legacy;
  thread->nesting = 0;
  memset(&thread->walker, 0, sizeof thread->walker);
  signal_stack_start((char *)thread - SIGNAL_STACK_BYTES);
  start_sampling(thread, at_once);
}

static void open_files(void) {
  stacks_start();
  generated_start();
  file_uses_start();
  recording = tree_start() && wall_charged;
}

void pass_start(void) {
  wall_charged = agent_map_rank_page();
  open_files();
  openmp_start();
  agent_claim_signal(TICK_SIGNAL, on_tick);
  start_thread(true);
}

void pass_forked(void) {
  struct thread *thread = this_thread;
  this_thread = NULL;
  open_files();
  for (uint32_t number = 0; number < MOST_THREADS && threads[number]; number++) {
    threads[number]->taken = threads[number] == thread;
    threads[number]->leaf = 0;
  }
  if (!thread || !recording)
    return;
  /* The forking thread is now the main one. */
  threads[0]->number = thread->number;
  threads[thread->number] = threads[0];
  threads[thread->number = 0] = thread;
  thread->forked_by = NULL;
  start_sampling(thread, false);
}

void pass_thread_start(void) { start_thread(false); }

void pass_thread_end(void) {
  struct thread *thread = this_thread;
  if (!thread)
    return;
  if (!agent_paused)
    charge_remainder();
  this_thread = NULL;
  ticks_stop(thread);
  signal_stack_stop();
  __atomic_store_n(&thread->taken, false, __ATOMIC_RELEASE);
}

void pass_pause(bool paused) {
  if (paused)
    charge_remainder();
  else if (this_thread)
    take_cpu_time(this_thread);
}

void pass_end(void) {
  if (!agent_paused)
    charge_remainder();
  stacks_list_modules();
}
