/* Call stacks from .eh_frame, safe to take in a signal handler: nothing here waits for a lock, allocates or faults. */
#ifndef STACKS_H
#define STACKS_H
#include "../common/agent.h"

/* A frame is an address within the sampled or calling instruction: its module's row in the image's file "modules",
   counted from 1, in the upper half, and the ELF virtual address in the lower. It is 0 for code in no module.
   collect/modules.py turns frames into code addresses. */
typedef uint64_t frame_t;

enum { RBX = 3, RBP = 6, RSP = 7, RIP = 16 }; /* as DWARF numbers them */

struct registers {
  uint64_t value[17];
  uint32_t known;   /* one bit each */
  bool interrupted; /* RIP is the next instruction to run, and not a return address */
};

/* One for each thread, zeroed at first. */
struct walker {
  uint64_t readable[256]; /* pages of stack */
  bool whole;             /* the last walk reached the thread's first frame */
};

/* Call from `pass_start` and from `pass_forked`. */
void stacks_start(void);

/* Lists the modules loaded by now. A walk finds by itself those that it meets. */
void stacks_list_modules(void);

/* Makes code that is in no file a module, whose first byte has the ELF address 0x1000. Not for a signal handler. */
void stacks_add_generated(uintptr_t start, size_t size, const char *path);

/* Fills `frames`, innermost first, and returns their number. The agent's own and the vDSO's are left out. */
int stack_walk(struct walker *walker, const struct registers *from, frame_t *frames, int capacity);

void registers_of_signal(struct registers *registers, const ucontext_t *context);

/* The registers where this is written. They can be walked, by any thread, until that function returns. */
static inline __attribute__((always_inline)) void registers_here(struct registers *registers) {
  uint64_t *value = registers->value;
  __asm__ volatile("mov %%rbx, %0; mov %%rbp, %1; mov %%rsp, %2; lea 0(%%rip), %%rax; mov %%rax, %3"
                   : "=m"(value[RBX]), "=m"(value[RBP]), "=m"(value[RSP]), "=m"(value[RIP])
                   :
                   : "rax");
  registers->known = 1 << RBX | 1 << RBP | 1 << RSP | 1 << RIP;
  registers->interrupted = true;
}

frame_t frame_at(uintptr_t address);

/* The file name, without folders, of a frame's module; "" if it has none. */
const char *frame_module_name(frame_t frame);

enum { TICK_SIGNAL = SIGURG }; /* ignored by default, so one that is pending at an exec does no harm */

/* Gives this thread a stack for that signal. */
enum { SIGNAL_STACK_BYTES = 256 << 10 };
void signal_stack_start(void *memory);
void signal_stack_stop(void);

/* Goes up whenever a module may have been unloaded. */
extern uint32_t modules_generation;
#endif
