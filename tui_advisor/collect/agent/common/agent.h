/* What every pass's library shares: starting up, following forks and threads, and files that outlive a crash. */
#ifndef AGENT_H
#define AGENT_H
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define EXPORT __attribute__((visibility("default")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* Each library defines these four. They run only if the process is being collected. */
void pass_start(void);        /* a process image starts, on its main thread */
void pass_forked(void);       /* in a fork's child, which is a new image; files mapped before are still the parent's */
void pass_thread_start(void); /* on each later thread, before its start routine */
void pass_thread_end(void);   /* on that thread, however it ends */

/* It may define these too. */
void pass_end(void);          /* on the thread that calls exit or _exit; an exec gives no notice */
void pass_pause(bool paused); /* on the thread that calls __itt_pause or __itt_resume, once the state has changed */
void *pass_thread_legacy(void *routine); /* on a thread that is creating another; returns its `agent_thread.legacy` */

struct agent_thread {
  void *routine; /* NULL on the main thread */
  void *legacy;
};
extern THREAD_LOCAL struct agent_thread agent_thread;

/* Whether recording is paused. With --start-paused it is so already in `pass_start`, and no `pass_pause` says so. */
extern volatile bool agent_paused;

/* The pass's scratch folder, where the collector leaves plans. NULL if the process is not being collected. */
const char *agent_folder(void);

/* Creates the sparse file `name` in this image's own folder and maps it shared, over `at` if that is not NULL.
   No descriptor stays open. Returns NULL on failure, which it records for the collector. If the disk fills up later,
   the pages that no longer fit silently become private memory, and that is recorded too. */
void *agent_map_file(const char *name, size_t bytes, void *at);

/* Zeroed private memory that costs nothing until it is touched, or NULL. */
void *agent_map_memory(size_t bytes);

/* Maps a page that all processes of this MPI rank, or of a program without ranks, share. NULL on failure. */
void *agent_map_rank_page(void);

/* Leaves a warning for the user. Safe in a signal handler. */
void agent_note(const char *text);

/* The definition of a function that this library's own hides, or NULL. Works before constructors, and neither locks
   nor allocates. */
void *agent_next(const char *symbol);

/* This library among the loaded objects. */
struct link_map;
const struct link_map *agent_library(void);

/* One loaded object's definition of a symbol, or NULL; and an address or a size from its dynamic section, or 0. */
void *agent_symbol_in(const struct link_map *object, const char *symbol);
void *agent_dynamic_address(const struct link_map *object, int64_t tag);
uint64_t agent_dynamic_value(const struct link_map *object, int64_t tag);

/* `agent_next` for a function declared here, looked up once. */
#define NEXT(function)                                                                                                 \
  ({                                                                                                                   \
    static __typeof__(&function) next_;                                                                                \
    if (!next_)                                                                                                        \
      next_ = agent_next(#function);                                                                                   \
    next_;                                                                                                             \
  })

/* Defines dlsym as a jump to the function that `choose` returns for the same arguments. A call would not do, since
   dlsym searches by its caller's address. */
#define DIVERT_DLSYM(choose)                                                                                           \
  __asm__(".text\n.globl dlsym\n.type dlsym, @function\ndlsym: .cfi_startproc\n"                                       \
          "push %rdi\n.cfi_adjust_cfa_offset 8\npush %rsi\n.cfi_adjust_cfa_offset 8\npush "                            \
          "%rdx\n.cfi_adjust_cfa_offset 8\n"                                                                           \
          "call " #choose "\n"                                                                                         \
          "pop %rdx\n.cfi_adjust_cfa_offset -8\npop %rsi\n.cfi_adjust_cfa_offset -8\npop "                             \
          "%rdi\n.cfi_adjust_cfa_offset -8\n"                                                                          \
          "jmp *%rax\n.cfi_endproc\n.size dlsym, . - dlsym")

/* Takes a signal for the agent: it is never blocked, while the program sees its own handler and mask as it set them.
   The handler returns false for a signal that is not the agent's, which then goes to the program. */
void agent_claim_signal(int number, bool (*handler)(siginfo_t *, ucontext_t *));

static inline int64_t agent_clock(clockid_t clock) {
  struct timespec now = {0, 0};
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}
#endif
