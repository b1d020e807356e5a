/* Records only some iterations of a time loop. A breakpoint in the loop counts them: ours in the original code, and
   the rewriter's in instrumented copies. */
#include "image.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_MARKS = 32, PAGE = 4096, STUB_BYTES = 32, BREAKPOINT = 0xcc, CALL = 0xe8 };
static const char AFTER_COPYS_BREAKPOINT[] = "\x0f\x1f\x80STEP"; /* `Assembler.trap` */

/* The file "steps"; collect/steps.py writes it. */
static struct {
  int64_t first, last, then_exit;
  char executable[4096];
  struct mark {
    uint64_t block, address, length;
    uint8_t code[16]; /* a direct call, or an instruction that does the same anywhere */
  } marks[MOST_MARKS];
} window;

static int mark_count;
static uint8_t *stubs; /* for each mark, its instruction and a jump back */
static THREAD_LOCAL int64_t steps;

static uint8_t *place_of(const struct mark *mark) { return (uint8_t *)(_r_debug.r_map->l_addr + mark->address); }

/* All ranks get here at the same step, and a launcher takes an exit without MPI_Finalize for a failure. */
static void end_program(ucontext_t *context) {
  int (*initialized)(int *) = agent_next("PMPI_Initialized"), (*finalize)(void) = agent_next("PMPI_Finalize"), uses_mpi;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &context->uc_sigmask, NULL, 8);
  if (initialized && !initialized(&uses_mpi) && uses_mpi)
    finalize();
  exit(0);
}

/* Where a team of threads runs the loop together, the first to reach a step acts for all. */
static void count_step(ucontext_t *context) {
  static bool opened, closed;
  if (++steps == window.first && !__atomic_exchange_n(&opened, true, __ATOMIC_RELAXED))
    image_set_paused(false);
  if (steps == window.last + 1 && !__atomic_exchange_n(&closed, true, __ATOMIC_RELAXED)) {
    image_set_paused(true);
    if (window.then_exit)
      end_program(context);
  }
}

static bool on_breakpoint(siginfo_t *info, ucontext_t *context) {
  greg_t *registers = context->uc_mcontext.gregs;
  const uint8_t *after = (const uint8_t *)registers[REG_RIP];
  if (info->si_code != SI_KERNEL)
    return false;
  const struct mark *mark = window.marks;
  while (mark < window.marks + mark_count && place_of(mark) != after - 1)
    mark++;
  bool in_copy = mark == window.marks + mark_count;
  if (in_copy && strncmp((const char *)after, AFTER_COPYS_BREAKPOINT, sizeof AFTER_COPYS_BREAKPOINT - 1))
    return false;
  count_step(context);
  if (in_copy)
    return true;
  if (mark->code[0] == CALL) {
    int32_t distance;
    memcpy(&distance, mark->code + 1, sizeof distance);
    *(const uint8_t **)(registers[REG_RSP] -= 8) = after + sizeof distance;
    registers[REG_RIP] = (greg_t)(after + sizeof distance + distance);
  } else {
    registers[REG_RIP] = (greg_t)(stubs + STUB_BYTES * (mark - window.marks));
  }
  return true;
}

static bool protect(uint8_t *code, int more) {
  return !mprotect((void *)((uintptr_t)code & -PAGE), PAGE, PROT_READ | PROT_EXEC | more);
}

void steps_start(void) {
  int folder = syscall(SYS_open, agent_folder(), O_PATH), fd = syscall(SYS_openat, folder, "steps", O_RDONLY);
  long bytes = syscall(SYS_read, fd, &window, sizeof window);
  syscall(SYS_close, fd);
  syscall(SYS_close, folder);
  if (bytes <= 0 || strcmp(window.executable, image->executable) || !(stubs = agent_map_memory(PAGE)))
    return;
  mark_count = (bytes - offsetof(__typeof__(window), marks)) / sizeof(struct mark);
  for (int row = 0; row < mark_count; row++) {
    const struct mark *mark = &window.marks[row];
    const uint8_t *next = place_of(mark) + mark->length;
    uint8_t *jump = mempcpy(stubs + STUB_BYTES * row, mark->code, mark->length);
    memcpy(mempcpy(jump, "\xff\x25\0\0\0\0", 6), &next, sizeof next);
  }
  agent_claim_signal(SIGTRAP, on_breakpoint);
  bool allowed = protect(stubs, 0);
  for (const struct mark *mark = window.marks; allowed && mark < window.marks + mark_count; mark++)
    /* Bytes that differ are part of a jump to the function's copy. */
    if (!memcmp(place_of(mark), mark->code, mark->length) && (allowed = protect(place_of(mark), PROT_WRITE))) {
      *place_of(mark) = BREAKPOINT;
      protect(place_of(mark), 0);
    }
  if (!allowed)
    agent_note("This system does not let code be changed in memory, so --steps cannot count iterations.");
}
