/* What the host does meanwhile. A running thread is sampled by its CPU-time timer. A waiting one must get no signal,
   which would cut its sleep short, so a watcher thread asks the kernel where it stands and walks its stack from there.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../stacks/stacks.h"
#include "log.h"

#define CPU_PERIOD_NS 2000000
#define WATCH_PERIOD_US 2000
#define WATCHES_PER_USAGE 8
#define DEEPEST 96
#define SYSCALL_CLOSE_RANGE 436
#define UNSHARE_DESCRIPTORS 2

struct stack {
  struct walker walker;
  frame_t frames[DEEPEST];
};

struct thread {
  struct thread *next;
  int id, timer;
  clockid_t clock;
  bool has_timer, watched;
  volatile int *call_depth;
  int64_t cpu; /* when it was last watched; then these two were found */
  int64_t state;
  blob waiting_stack, running_stack;
  struct stack stack;
  char signal_stack[SIGNAL_STACK_BYTES];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of the list, whose threads cannot end while it is held */
static struct thread *threads;
static THREAD_LOCAL struct thread *self;
static bool tried;
static volatile int last_computing; /* the thread that the timer sampled last */

int this_thread(void) { return self ? self->id : syscall(SYS_gettid); }

static blob intern_stack(struct stack *stack, const struct registers *registers) {
  return intern(stack->frames, stack_walk(&stack->walker, registers, stack->frames, DEEPEST) * sizeof(frame_t));
}

/* The timer leaves a thread alone while it is in a call, so the two never share `self->stack`. */
blob current_stack(void) {
  struct registers registers;
  int saved = errno;
  registers_here(&registers);
  blob stack = self ? intern_stack(&self->stack, &registers) : 0;
  errno = saved;
  return stack;
}

static bool on_tick(siginfo_t *info, ucontext_t *context) {
  if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &threads)
    return false;
  if (self && header && !call_depth) {
    struct registers registers;
    int saved = errno;
    registers_of_signal(&registers, context);
    self->running_stack = intern_stack(&self->stack, &registers);
    last_computing = self->id;
    if (self->watched)
      add_sample(SAMPLE_CPU, self->id, now(), 0, self->running_stack);
    errno = saved;
  }
  return true;
}

static void start_timer(struct thread *thread) {
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL};
  event.sigev_value.sival_ptr = &threads;
  event._sigev_un._tid = thread->id;
  thread->has_timer = !syscall(SYS_timer_create, thread->clock, &event, &thread->timer);
  struct itimerspec period = {{0, CPU_PERIOD_NS}, {0, CPU_PERIOD_NS}};
  if (thread->has_timer)
    syscall(SYS_timer_settime, thread->timer, 0, &period, NULL);
}

/* The file holds "running", or the number of a system call, its arguments, the stack pointer and the address. */
static int64_t read_state(const struct thread *thread, struct registers *registers) {
  char text[256];
  snprintf(text, sizeof text, "/proc/self/task/%d/syscall", thread->id);
  int fd = syscall(SYS_open, text, O_RDONLY | O_CLOEXEC);
  long length = fd < 0 ? 0 : syscall(SYS_read, fd, text, sizeof text - 1);
  if (fd >= 0)
    syscall(SYS_close, fd);
  if (length <= 0)
    return agent_clock(thread->clock) - thread->cpu > WATCH_PERIOD_US * 1000 / 4 ? RUNNING : BLOCKED;
  text[length] = 0;
  if (*text == 'r')
    return RUNNING;
  char *rest;
  int64_t number = strtod(text, &rest); /* exact for addresses, and strtol would need a newer glibc */
  while (*rest == ' ') {
    registers->value[RSP] = registers->value[RIP];
    registers->value[RIP] = (uint64_t)strtod(rest + 1, &rest);
  }
  registers->known = 1 << RSP | 1 << RIP;
  return number < 0 ? BLOCKED : number; /* -1: in a page fault */
}

/* A thread that waits for a lock while another of its process computes is held up by the CPU. */
static const struct thread *computing_for(const struct thread *waiter) {
  const struct thread *other = waiter->state == SYS_futex && waiter->id != last_computing ? threads : NULL;
  while (other && other->id != last_computing)
    other = other->next;
  return other && !*other->call_depth && read_state(other, &(struct registers){0}) == RUNNING ? other : NULL;
}

static void watch(struct thread *thread) {
  static struct stack stack;
  if (*thread->call_depth)
    return;
  int64_t cpu = agent_clock(thread->clock);
  if (cpu != thread->cpu || thread->state == RUNNING) {
    struct registers registers = {.interrupted = true};
    thread->state = read_state(thread, &registers);
    cpu = agent_clock(thread->clock);
    memset(&stack.walker, 0, sizeof stack.walker);
    thread->waiting_stack = registers.known ? intern_stack(&stack, &registers) : 0;
    if (registers.known && cpu != agent_clock(thread->clock))
      thread->waiting_stack = 0; /* it woke under our feet */
    thread->cpu = cpu;
  }
  const struct thread *helper = computing_for(thread);
  if (helper)
    add_sample(SAMPLE_STATE, thread->id, now(), RUNNING, helper->running_stack);
  else
    add_sample(SAMPLE_STATE, thread->id, now(), thread->state, thread->waiting_stack);
}

static void sample_usage(void) { add_sample(SAMPLE_USAGE, 0, now(), agent_clock(CLOCK_PROCESS_CPUTIME_ID), 0); }

static void *watch_threads(void *unused) {
  /* With descriptors of its own, where the kernel allows, it never takes a number that the program expects. */
  syscall(SYSCALL_CLOSE_RANGE, 0, ~0u, UNSHARE_DESCRIPTORS);
  for (uint32_t round = 0, random = 1;; round++) {
    if (round % WATCHES_PER_USAGE == 0)
      sample_usage();
    random = random * 1664525 + 1013904223; /* irregular, so as not to fall in step with the program's loop */
    usleep(WATCH_PERIOD_US / 2 + (random >> 16) % WATCH_PERIOD_US);
    pthread_mutex_lock(&lock);
    for (struct thread *thread = threads; thread; thread = thread->next)
      if (thread->watched)
        watch(thread);
    pthread_mutex_unlock(&lock);
  }
  return unused;
}

void watch_this_thread(void) {
  if (self)
    self->watched = true;
}

void start_helper(void *(*routine)(void *)) {
  uint64_t all = ~0ul, before;
  pthread_t helper;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
  if (NEXT(pthread_create)(&helper, NULL, routine, NULL))
    agent_note("A thread of the GPU tracer could not start.");
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
}

bool start_tracing(void) {
  if (header || !agent_folder())
    return header;
  int saved = errno;
  pthread_mutex_lock(&lock);
  if (!tried && (tried = true) && open_log()) {
    stacks_list_modules();
    for (struct thread *thread = threads; thread; thread = thread->next)
      start_timer(thread);
    start_helper(watch_threads);
    start_python_sampler();
  }
  pthread_mutex_unlock(&lock);
  errno = saved;
  return header;
}

static int match_library(struct dl_phdr_info *library, size_t size, void *data) {
  const char **wanted = data, *name = strrchr(library->dlpi_name, '/');
  if (!size || !name || strncmp(name + 1, *wanted, strlen(*wanted)))
    return 0;
  *wanted = library->dlpi_name;
  return 1;
}

void *loaded_library(const char *prefix) {
  return dl_iterate_phdr(match_library, &prefix) ? NEXT(dlopen)(prefix, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

void pass_thread_start(void) {
  struct thread *thread = agent_map_memory(sizeof *thread);
  if (!thread)
    return;
  thread->id = syscall(SYS_gettid);
  thread->clock = ~(unsigned)thread->id << 3 | 6; /* the kernel's name for a thread's CPU clock */
  thread->call_depth = &call_depth;
  signal_stack_start(thread->signal_stack);
  self = thread;
  pthread_mutex_lock(&lock);
  thread->next = threads;
  threads = thread;
  if (header)
    start_timer(thread);
  pthread_mutex_unlock(&lock);
}

void pass_thread_end(void) {
  struct thread *thread = self, **link = &threads;
  if (!thread)
    return;
  self = NULL;
  pthread_mutex_lock(&lock);
  while (*link != thread)
    link = &(*link)->next;
  *link = thread->next;
  pthread_mutex_unlock(&lock);
  if (thread->has_timer)
    syscall(SYS_timer_delete, thread->timer);
  signal_stack_stop();
  syscall(SYS_munmap, thread, sizeof *thread);
}

void pass_start(void) {
  stacks_start();
  agent_claim_signal(TICK_SIGNAL, on_tick);
  pass_thread_start();
}

void pass_forked(void) {
  forget_log();
  cuda_forked();
  opencl_forked();
  lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  threads = self = NULL;
  tried = false;
  stacks_start();
  pass_thread_start();
}

void pass_end(void) {
  if (header)
    sample_usage();
  stacks_list_modules();
}
