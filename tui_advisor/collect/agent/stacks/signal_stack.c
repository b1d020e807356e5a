/* Samples are taken on a stack of their own, since a coroutine's may have no room for the kernel's signal frame.
   The program's alternate stack replaces ours only if it is large enough; either way it sees the one that it set. */
#include "stacks.h"

enum { LARGE_ENOUGH = 32 << 10 };

static THREAD_LOCAL stack_t ours, programs;

static void install(void) {
  bool large = !(programs.ss_flags & SS_DISABLE) && programs.ss_size >= LARGE_ENOUGH;
  NEXT(sigaltstack)(large || !ours.ss_sp ? &programs : &ours, NULL);
}

void signal_stack_start(void *memory) {
  NEXT(sigaltstack)(NULL, &programs);
  ours = (stack_t){.ss_sp = memory, .ss_size = SIGNAL_STACK_BYTES};
  install();
}

void signal_stack_stop(void) {
  ours.ss_sp = NULL;
  install();
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *old) {
  stack_t kernels, before = programs, wanted = stack ? *stack : programs;
  if (!ours.ss_sp)
    return NEXT(sigaltstack)(stack, old);
  sigset_t tick = {{1ul << (TICK_SIGNAL - 1)}}, mask;
  NEXT(sigprocmask)(SIG_BLOCK, &tick, &mask);
  int failure = NEXT(sigaltstack)(stack, &kernels);
  if (!failure && stack) {
    programs = wanted;
    install();
  }
  NEXT(sigprocmask)(SIG_SETMASK, &mask, NULL);
  if (!failure && old) {
    *old = before.ss_flags & SS_DISABLE ? (stack_t){.ss_flags = SS_DISABLE} : before;
    old->ss_flags |= before.ss_flags & SS_DISABLE ? 0 : kernels.ss_flags & SS_ONSTACK;
  }
  return failure;
}
