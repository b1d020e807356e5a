/* Signals a thread as it uses CPU time, so that one which sleeps is never woken.

   Every thread has a CPU-time timer, which the kernel serves only at its own tick, often 250 Hz. Where it is allowed,
   a thread that lives to see one tick also gets a perf cpu-clock event at 1 kHz. That one is silent in the kernel, so
   the timer stays on, to show which system calls and page faults the time there belongs to. */
#include "survey.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PERIOD = 1000000, PAGE = 4096 };

/* The calling thread's CPUCLOCK_PROF and CPUCLOCK_VIRT, as posix-timers.h of Linux encodes them. */
enum { USER_AND_SYSTEM_CLOCK = -4, USER_CLOCK = -3 };

static bool events_refused;

/* Most kernels add a whole tick to this for each that finds the thread in the kernel. */
static int64_t system_time(void) { return agent_clock(USER_AND_SYSTEM_CLOCK) - agent_clock(USER_CLOCK); }

/* A core with nohz_full keeps these clocks exactly instead, so they do not show where a tick fell. */
static bool counts_in_ticks(void) {
  int64_t first = agent_clock(USER_AND_SYSTEM_CLOCK), second = agent_clock(USER_AND_SYSTEM_CLOCK);
  return first == second || second == agent_clock(USER_AND_SYSTEM_CLOCK);
}

bool tick_was_in_kernel(struct thread *thread, const ucontext_t *context) {
  int64_t before = thread->system;
  if (thread->sees_faults && (thread->system = system_time()) > before)
    return true;
  /* A system call leaves its return address in RCX; one that is to be restarted stands two bytes before that. */
  const greg_t *values = context->uc_mcontext.gregs;
  return !((values[REG_RCX] - values[REG_RIP]) & ~2);
}

void ticks_start(struct thread *thread, bool at_once) {
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL};
  event.sigev_value.sival_ptr = &events_refused;
  event._sigev_un._tid = syscall(SYS_gettid);
  thread->event = NULL;
  thread->period = 0;
  thread->event_tried = thread->sees_faults = false;
  if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &thread->timer))
    thread->timer = -1;
  /* Due at once, so that even the shortest thread is sampled if a tick falls within it. */
  syscall(SYS_timer_settime, thread->timer, 0, &(struct itimerspec){{0, PERIOD}, {0, 1}}, NULL);
  if (at_once && getenv("TUI_ADVISOR_NO_PERF"))
    events_refused = true;
  if (at_once || thread->timer < 0)
    ticks_refine(thread);
}

void ticks_refine(struct thread *thread) {
  if (__atomic_exchange_n(&thread->event_tried, true, __ATOMIC_RELAXED) || events_refused)
    return;
  struct perf_event_attr attributes = {
      .type = PERF_TYPE_SOFTWARE,
      .size = PERF_ATTR_SIZE_VER0,
      .config = PERF_COUNT_SW_CPU_CLOCK,
      /* Periods differ, or threads would keep their order of sampling, and one would be given the others' wall time. */
      .sample_period = PERIOD + 9973 + thread->number * 7 % 16 * 4001,
      .disabled = 1,
      .exclude_kernel = 1,
      .exclude_hv = 1,
  };
  int fd = syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
  if (fd < 0) {
    events_refused = errno != EMFILE;
    return;
  }
  /* The mapping keeps the event and its signal alive, so the program has no descriptor of ours to see or close. */
  void *event = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0);
  struct f_owner_ex owner = {F_OWNER_TID, syscall(SYS_gettid)};
  if (event != MAP_FAILED) {
    thread->event = event;
    if (!syscall(SYS_fcntl, fd, F_SETOWN_EX, &owner) && !syscall(SYS_fcntl, fd, F_SETSIG, TICK_SIGNAL) &&
        !syscall(SYS_fcntl, fd, F_SETFL, O_ASYNC) && !ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
      thread->period = attributes.sample_period;
  }
  syscall(SYS_close, fd);
  thread->system = system_time();
  thread->sees_faults = thread->period && counts_in_ticks();
}

void ticks_stop(struct thread *thread) {
  syscall(SYS_timer_delete, thread->timer);
  if (thread->event)
    munmap(thread->event, PAGE);
}

bool is_tick(const siginfo_t *info) {
  return info->si_code == POLL_IN || (info->si_code == SI_TIMER && info->si_value.sival_ptr == &events_refused);
}
