/* Prints all that it can see of its descriptors, signals and sleeps. None of it may change under an agent. */
#define _GNU_SOURCE
#include "burn.h"
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

BURNER(after_closing, 0.15)
BURNER(while_blocked, 0.15)
BURNER(with_own_handlers, 0.15)

static volatile int received[NSIG];
static sigjmp_buf escape;

static void count(int number) { received[number]++; }
static void leave(int number) { siglongjmp(escape, 1); }

static void *report_mask(void *unused) {
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, NULL, &mask);
  printf("inherited %d %d\n", sigismember(&mask, SIGURG), sigismember(&mask, SIGBUS));
  return unused;
}

int main(void) {
  printf("errno %d\n", errno);
  printf("first descriptor %d\n", open("/dev/null", O_RDONLY));
  for (int fd = 3; fd < 1024; fd++)
    close(fd);
  errno = 77;
  after_closing();
  printf("errno %d\n", errno);

  static char small[2048 + 4096];
  stack_t stack;
  sigaltstack(NULL, &stack);
  printf("alternate stack %d\n", stack.ss_flags);
  sigaltstack(&(stack_t){.ss_sp = small, .ss_size = sizeof small}, NULL);
  sigaltstack(NULL, &stack);
  printf("alternate stack %d %d %zu\n", stack.ss_sp == small, stack.ss_flags, stack.ss_size);

  int defaults = 0;
  for (int number = 1; number < NSIG; number++)
    defaults += signal(number, count) == SIG_DFL;
  setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, 10000}}, NULL);
  for (int turn = 0; turn < 40 && !received[SIGPROF]; turn++) /* on a busy core, ticks can miss it for a while */
    with_own_handlers();
  raise(SIGURG);
  printf("defaults %d, urgent %d, profiling %d\n", defaults, received[SIGURG], received[SIGPROF]);

  sigset_t all, before;
  pthread_t thread;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  raise(SIGURG);
  while_blocked();
  pthread_create(&thread, NULL, report_mask, NULL);
  pthread_join(thread, NULL);
  printf("blocked %d\n", received[SIGURG]);
  sigprocmask(SIG_SETMASK, &before, NULL);
  printf("unblocked %d\n", received[SIGURG]);

  signal(SIGBUS, leave);
  for (volatile int faults = 0; faults < 2; faults++)
    if (sigsetjmp(escape, 1))
      puts("caught a bus error");
    else
      printf("%d\n", *(volatile char *)mmap(0, 4096, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0));

  int interrupted = 0;
  for (int nap = 0; nap < 20; nap++)
    burn(0.001), interrupted += usleep(5000) != 0;
  printf("interrupted %d\n", interrupted);
}
