/* Stacks that are hard to walk. Each leaf takes 50 ms. */
#define _GNU_SOURCE
#include "burn.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

BURNER(below_recursion, 0.05)
BURNER(below_alignment, 0.05)
BURNER(in_handler, 0.05)
BURNER(in_coroutine, 0.05)

OWN_FRAME void descend(int depth) { depth ? descend(depth - 1) : below_recursion(); }

OWN_FRAME long branch(int depth) { return depth < 2 ? depth : branch(depth - 1) ^ 3 * branch(depth - 2); }

OWN_FRAME void realign(int length) {
  _Alignas(64) char fixed[64];
  char varying[length];
  __asm__ volatile("" : : "r"(fixed), "r"(varying) : "memory");
  below_alignment();
}

void without_tables(long trips);
__asm__(".text; .globl without_tables; .type without_tables, @function; without_tables:"
        "push %rbp; push %rbx; xor %ebp, %ebp; sub $64, %rsp; mov %rdi, %rbx;"
        "mov %rsp, %rdi; mov $8, %ecx; xor %eax, %eax; rep stosq;"
        "1: dec %rbx; jnz 1b; add $64, %rsp; pop %rbx; pop %rbp; ret; .size without_tables, .-without_tables");

/* As OpenBLAS's kernels do. What `descend` left on the stack is still in its frame. */
void with_large_frame(long trips);
__asm__(".text; .globl with_large_frame; .type with_large_frame, @function; with_large_frame:"
        "sub $96, %rsp; mov %rbx, (%rsp); mov %rbp, 8(%rsp); xor %ebp, %ebp; mov %rsp, %rbx;"
        "sub $28800, %rsp; and $-4096, %rsp; 1: dec %rdi; jnz 1b;"
        "mov %rbx, %rsp; mov (%rsp), %rbx; mov 8(%rsp), %rbp; add $96, %rsp; ret;"
        ".size with_large_frame, .-with_large_frame");

/* As NASM leaves a function: a label with no size. */
void only_a_label(long trips);
__asm__(".text; .globl only_a_label; .type only_a_label, @function; only_a_label: 1: dec %rdi; jnz 1b; ret");

/* A threaded interpreter, whose handlers are reached through writable data. */
__attribute__((noinline, noclone)) void interprets(long trips) {
  static void *volatile program[2];
  program[0] = &&step, program[1] = &&stop;
  goto *program[trips < 0];
step:
  for (int turn = 0; turn < 100; turn++)
    __asm__ volatile("");
  goto *program[(trips -= 100) < 0];
stop:;
}

OWN_FRAME void call_for_a_while(void (*function)(long), int length) {
  char varying[length];
  __asm__ volatile("" : : "r"(varying) : "memory");
  for (double end = thread_seconds() + 0.05; thread_seconds() < end;)
    function(1000000);
}

OWN_FRAME void call_generated(void) {
  static const unsigned char loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
  void *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  call_for_a_while(memcpy(code, loop, sizeof loop), 8);
}

OWN_FRAME void on_signal(int number) { in_handler(); }
OWN_FRAME void signal_self(void) { signal(SIGUSR1, on_signal), raise(SIGUSR1); }

/* Far too small for the kernel's signal frame, and with nothing mapped below. */
void run_coroutine(void) {
  static ucontext_t caller, coroutine;
  char *pages = mmap(0, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + 4096, 4096, PROT_READ | PROT_WRITE);
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = pages + 4096, .ss_size = 512};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, in_coroutine, 0);
  swapcontext(&caller, &coroutine);
}

OWN_FRAME void call_plugin(const char *path, const char *name) {
  void *plugin = dlopen(path, RTLD_NOW);
  ((void (*)(void))dlsym(plugin, name))();
  dlclose(plugin);
}

OWN_FRAME void in_kernel(void) {
  for (double end = thread_seconds() + 0.1; thread_seconds() < end;)
    munmap(mmap(0, 128 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), 128 << 20);
}

/* Short system calls between short spells of computing, 100 ms of each. */
static char zeros[1 << 18];
__attribute__((noinline)) void after_short_calls(void) { burn(0.0004); }

OWN_FRAME void short_calls(int fd) {
  for (double end = thread_seconds() + 0.0004; thread_seconds() < end;)
    read(fd, zeros, sizeof zeros);
}

OWN_FRAME void alternate(void) {
  int fd = open("/dev/zero", O_RDONLY);
  for (int round = 0; round < 250; round++)
    short_calls(fd), after_short_calls();
}

/* Page faults between spells of computing, each shorter than the time between two samples. */
__attribute__((noinline)) void after_faults(void) { burn(0.0003); }

OWN_FRAME void faults(volatile char *pages) {
  for (double end = thread_seconds() + 0.0004; thread_seconds() < end;)
    for (int page = 0; page < 32; page++)
      *(pages += 4096) = 1;
}

OWN_FRAME void touch_anew(void) {
  enum { BYTES = 1 << 26 };
  for (int round = 0; round < 500; round++) {
    char *pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, BYTES, MADV_NOHUGEPAGE);
    faults(pages), after_faults();
    munmap(pages, BYTES);
  }
}

int main(int count, char **arguments) {
  descend(1000);
  for (double end = thread_seconds() + 0.05; thread_seconds() < end;)
    __asm__ volatile("" : : "r"(branch(20 + count)));
  realign(count);
  call_for_a_while(without_tables, count);
  call_for_a_while(with_large_frame, count);
  call_for_a_while(only_a_label, count);
  call_for_a_while(interprets, count);
  call_generated();
  signal_self();
  run_coroutine();
  call_plugin(arguments[1], "first_plugin");
  call_plugin(arguments[2], "second_plugin");
  in_kernel();
  alternate();
  touch_anew();
}
