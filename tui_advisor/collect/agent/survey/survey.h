/* Between the files of survey/. */
#ifndef SURVEY_H
#define SURVEY_H
#include "../stacks/stacks.h"

enum { DEEPEST_STACK = 4096, DEEPEST_NESTING = 4 };

typedef uint32_t node_t; /* a row of the tree, counted from 1; 0 is above the roots */

/* A call that forks OpenMP threads, for them to hang their stacks under. */
struct fork {
  uint32_t sequence; /* odd while the call lasts */
  struct registers registers;
  struct thread *master;
};

/* Kept when its thread ends, for the next one to use: a worker may still be reading its master's. */
struct thread {
  uint32_t number;
  bool taken;
  int timer;
  void *event; /* the mapping that keeps a perf event alive */
  bool event_tried;
  int64_t period;   /* of that event; 0 if there is none */
  bool sees_faults; /* its timer can tell when it has caught one */
  int64_t system;   /* time, as the kernel's ticks had counted it at the last of them */
  long faults;
  struct time {
    int64_t cpu, wall;
  } owed, begun;    /* not yet charged: spent in the kernel, and the start of the event's present period */
  node_t last_call; /* the last sample that fell in the kernel */
  int64_t cpu;      /* on the thread's clock, up to which its time has been charged */
  node_t leaf;      /* of the last sample, which may be of an earlier thread with the same routine */
  bool leaf_waits;
  void *routine;
  struct fork *forked_by;
  int nesting;
  struct fork forks[DEEPEST_NESTING];
  struct walker walker;
  frame_t frames[DEEPEST_STACK];
  bool repeated[DEEPEST_STACK];
};

extern THREAD_LOCAL struct thread *this_thread;

bool tree_start(void);
/* The node for a stack under `parent`. Uses `thread->frames`, innermost first, and spoils them. */
node_t tree_add(struct thread *thread, int count, node_t parent, uint32_t thread_number);
void tree_charge(node_t node, int samples, int64_t cpu, int64_t elapsed, int64_t faults);

void ticks_start(struct thread *thread, bool at_once);
void ticks_refine(struct thread *thread);
void ticks_stop(struct thread *thread);
bool is_tick(const siginfo_t *info);
bool tick_was_in_kernel(struct thread *thread, const ucontext_t *context); /* of the timer */

struct link_map *object_at(const void *address);
/* The function that a call from this address would have reached without the agent. */
void *next_for_caller(const char *name, const void *caller);

void openmp_start(void);
/* Whether the innermost frames are an OpenMP runtime's, or libc's on its behalf. */
bool openmp_waits(const frame_t *frames, int count);

extern THREAD_LOCAL bool fortran_appends; /* in an OPEN statement that says so */
void file_uses_start(void);
void generated_start(void);
#endif
