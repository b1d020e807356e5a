/* Signals that the agent shares with the program. The kernel has our handler and never blocks them; the program's
   handler and mask are kept here, reported back to it, and obeyed for the signals that are not ours. */
#include "image.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct {
  bool (*handler)(siginfo_t *, ucontext_t *);
  struct sigaction programs;
} claims[65];
static uint64_t claimed;
static THREAD_LOCAL uint64_t blocked, held; /* in the program's view; and those that arrived meanwhile */

static uint64_t bit(int number) { return 1ull << (number - 1); }
static bool is_claimed(int number) { return number > 0 && number <= 64 && claimed & bit(number); }
static uint64_t *bits(const sigset_t *set) { return (uint64_t *)set; }

static void set_kernel_mask(int how, uint64_t mask, uint64_t *old) {
  syscall(SYS_rt_sigprocmask, how, &mask, old, sizeof mask);
}

static void give_to_program(int number, siginfo_t *info, ucontext_t *context) {
  struct sigaction action = claims[number].programs;
  bool fault = number != SIGURG && info->si_code > 0;
  if (blocked & bit(number) && !fault) {
    held |= bit(number);
  } else if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
    if (action.sa_flags & SA_RESETHAND)
      claims[number].programs.sa_handler = SIG_DFL;
    uint64_t own = action.sa_flags & SA_NODEFER ? 0 : bit(number);
    set_kernel_mask(SIG_SETMASK, *bits(&context->uc_sigmask) | *bits(&action.sa_mask) | own, NULL);
    action.sa_sigaction(number, info, context);
  } else if (number != SIGURG && (fault || action.sa_handler == SIG_DFL)) {
    NEXT(sigaction)(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(number);
  }
}

static void on_signal(int number, siginfo_t *info, void *context) {
  int saved = errno;
  bool ours = claims[number].handler(info, context);
  errno = saved;
  if (!ours)
    give_to_program(number, info, context);
}

void agent_claim_signal(int number, bool (*handler)(siginfo_t *, ucontext_t *)) {
  claims[number].handler = handler;
  if (is_claimed(number))
    return;
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
  *bits(&action.sa_mask) = ~(bit(SIGBUS) | bit(SIGSEGV));
  NEXT(sigaction)(number, &action, &claims[number].programs);
  claimed |= bit(number);
  uint64_t inherited;
  set_kernel_mask(SIG_UNBLOCK, bit(number), &inherited);
  blocked |= inherited & bit(number);
}

uint64_t signals_blocked(void) { return blocked; }

void signals_thread_start(uint64_t creators) {
  uint64_t inherited;
  set_kernel_mask(SIG_UNBLOCK, claimed, &inherited);
  blocked = creators | (inherited & claimed);
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  if (!is_claimed(number) || !image_is_this_process())
    return NEXT(sigaction)(number, action, old);
  struct sigaction before = claims[number].programs;
  if (action)
    claims[number].programs = *action;
  if (old)
    *old = before;
  return 0;
}

static sighandler_t replace_handler(int number, sighandler_t handler, int flags) {
  struct sigaction old;
  sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, &old);
  return old.sa_handler;
}

EXPORT sighandler_t signal(int number, sighandler_t handler) {
  return is_claimed(number) ? replace_handler(number, handler, SA_RESTART) : NEXT(signal)(number, handler);
}

/* What `signal` is called under -std=c99 and its kin. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) {
  if (!is_claimed(number))
    return NEXT(__sysv_signal)(number, handler);
  return replace_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}

static int change_mask(__typeof__(&sigprocmask) change, int how, const sigset_t *set, sigset_t *old) {
  sigset_t kernels;
  uint64_t before = blocked, named = 0;
  if (set) {
    named = *bits(set) & claimed;
    kernels = (sigset_t){{*bits(set) & ~(how == SIG_UNBLOCK ? 0 : claimed)}};
  }
  int failure = change(how, set ? &kernels : NULL, old);
  if (failure)
    return failure;
  if (old)
    *bits(old) |= before;
  if (set)
    blocked = how == SIG_BLOCK ? before | named : how == SIG_UNBLOCK ? before & ~named : named;
  for (uint64_t due; (due = held & ~blocked);) {
    held &= ~(due & -due);
    raise(__builtin_ffsll(due));
  }
  return 0;
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
  return change_mask(NEXT(sigprocmask), how, set, old);
}

EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
  return change_mask(NEXT(pthread_sigmask), how, set, old);
}
