/* Code that is easy to break by moving it. Each function's loop runs a known number of times. */
#define _GNU_SOURCE
#include <alloca.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline))
typedef unsigned long Word;
static volatile long many = 1000000;

APART Word churn(long n, Word x) {
  for (long i = 0; i < n; i++)
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9ul + i;
  return x;
}

/* The carry lives from trip to trip, `loop` and `jrcxz` have only short forms, and the red zone holds the sum. */
Word carry_chain(long n);
/* Too short for a jump, with no padding after it. */
Word tiny(Word x);
/* Has bytes that are no instruction, on a path that never runs. */
Word undecodable(long n);
__asm__(".text\n.globl carry_chain\n.type carry_chain, @function\ncarry_chain: .cfi_startproc\n"
        "mov %rdi, %rcx\nmovq $1, -8(%rsp)\nmovabs $0x9e3779b97f4a7c15, %rax\nstc\njrcxz 2f\n"
        "1: adc %rax, -8(%rsp)\njo 3f\nlea 1(%rax), %rax\n3: loop 1b\n"
        "2: mov -8(%rsp), %rax\nret\n.cfi_endproc\n.size carry_chain, . - carry_chain\n"
        ".globl tiny\n.type tiny, @function\ntiny: .cfi_startproc\nmov %edi, %eax\nret\n.cfi_endproc\n.size tiny, . - tiny\n"
        ".globl undecodable\n.type undecodable, @function\nundecodable: .cfi_startproc\n"
        "xor %eax, %eax\ntest %rdi, %rdi\njs 2f\n1: imul $3, %rax\nadd %rdi, %rax\ndec %rdi\njnz 1b\nret\n"
        "2: .byte 0x06, 0x07\n.cfi_endproc\n.size undecodable, . - undecodable");

/* Its labels are stored in data, where no table shows them. */
APART Word threaded(long n) {
  static void *volatile program[3];
  program[0] = &&twist, program[1] = &&add, program[2] = &&again;
  Word x = 1;
  int pc = 0;
  goto *program[pc];
twist:
  x = (x ^ x >> 7) * 5;
  goto *program[++pc];
add:
  x += n * x + 1;
  goto *program[++pc];
again:
  if (!--n)
    return x;
  goto *program[pc = 0];
}

static ucontext_t sides[2];
static Word passed;

APART void producer(void) {
  for (;;) {
    passed = passed * 3 + 1;
    swapcontext(&sides[1], &sides[0]);
  }
}

APART Word coroutines(long n) {
  getcontext(&sides[1]);
  sides[1].uc_stack = (stack_t){.ss_sp = malloc(1 << 15), .ss_size = 1 << 15};
  makecontext(&sides[1], producer, 0);
  Word sum = 0;
  for (long i = 0; i < n; i++) {
    swapcontext(&sides[0], &sides[1]);
    sum += passed;
  }
  return sum;
}

static volatile Word ticks[8];

APART void on_tick(int signal) {
  for (int i = 0; i < signal; i++)
    ticks[i % 8] += i;
}

APART Word under_signals(long n, Word *cells) {
  signal(SIGALRM, on_tick);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
  for (long i = 0; i < n; i++)
    cells[i & 255] += cells[(i * 7 + 1) & 255] + i;
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
  return cells[5];
}

static sigjmp_buf recovery;
static void on_fault(int signal) { siglongjmp(recovery, signal); }

APART Word recovers_from_faults(int n) {
  static volatile Word *volatile nowhere, faults;
  signal(SIGSEGV, on_fault);
  for (volatile int i = 0; i < n; i++)
    if (!sigsetjmp(recovery, 1))
      *nowhere = i;
    else
      faults++;
  signal(SIGSEGV, SIG_DFL);
  return faults;
}

static int compare(const void *one, const void *other) {
  return (*(const Word *)one > *(const Word *)other) - (*(const Word *)one < *(const Word *)other);
}

APART Word sorted(long n) {
  Word *values = malloc(n * sizeof *values);
  for (long i = 0; i < n; i++)
    values[i] = i * 0x9e3779b97f4a7c15ul;
  qsort(values, n, sizeof *values, compare);
  return values[n / 3];
}

APART Word descend(int depth, Word x) {
  volatile char *room = alloca(16 + depth % 48);
  room[0] = depth;
  return depth ? descend(depth - 1, x * 3 + 1) ^ room[0] : x;
}

int main(void);

APART int sees_main(void) {
  void *frames[16];
  int count = backtrace(frames, 16), found = 0;
  for (int n = 0; n < count; n++)
    found |= (size_t)((char *)frames[n] - (char *)main) < 1024;
  return found;
}

static volatile int cleaned;
static void clean(void *amount) { cleaned += (long)amount; }

APART void *cancelled(void *unused) {
  pthread_cleanup_push(clean, (void *)7);
  for (;;)
    usleep(100);
  pthread_cleanup_pop(0);
  return unused;
}

APART int cancels(void) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 15);
  pthread_create(&thread, &attributes, cancelled, NULL);
  pthread_cancel(thread);
  pthread_join(thread, NULL);
  return cleaned;
}

APART int spawns(void) {
  int status;
  if (!vfork())
    _exit(3);
  wait(&status);
  return WEXITSTATUS(status);
}

APART long double copies(char *to, const char *from, long n) {
  long bytes = n;
  __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
  memset(to, 1, n);
  return to[-1] / 3.0L;
}

#ifdef OWN_ALLOCATOR
static char arena[64 << 20];
static size_t used;
void *malloc(size_t size) { return arena + __atomic_fetch_add(&used, (size + 63) & -64, __ATOMIC_RELAXED); }
void *calloc(size_t count, size_t size) { return memset(malloc(count * size), 0, count * size); }
void *realloc(void *old, size_t size) { return old ? memmove(malloc(size), old, size) : malloc(size); }
void free(void *block) { (void)block; }
#endif

#ifdef FAR_DATA
static volatile char far_data[3l << 30];
#else
static volatile char far_data[1];
#endif

int main(void) {
  static Word cells[256];
  static char text[30000];
  Word (*volatile pointer)(Word) = tiny;
  far_data[sizeof far_data - 1] = 2;
  printf("%lx\n", churn(30 * many, far_data[sizeof far_data - 1]));
  printf("%lx %lx %lx\n", carry_chain(5 * many), carry_chain(0), tiny(3) + pointer(4));
  printf("%lx\n", undecodable(30 * many));
  printf("%lx\n", threaded(8 * many));
  printf("%lx\n", coroutines(many / 100));
  printf("%lx\n", under_signals(10 * many, cells));
  printf("%lu\n", recovers_from_faults(many / 10000));
  printf("%lx\n", sorted(many / 10));
  printf("%lx\n", descend(many / 1000, 1));
  printf("%d %d %d\n", sees_main(), cancels(), spawns());
  printf("%Lf\n", copies(text + 10000, text, many / 100));
  return 0;
}
