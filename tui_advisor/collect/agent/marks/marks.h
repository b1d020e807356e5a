/* Receives the marks of include/advisor-annotate.h, keeps their nesting, and records what is unpaired.
   Only the first thread to make a mark is recorded: they describe a serial program. */
#ifndef MARKS_H
#define MARKS_H
#include "../common/agent.h"
#include "records.h"

#pragma GCC visibility push(hidden)
enum { MOST_MARKS = 1024, MOST_SCOPES = 63, MOST_LOCKS = 16 };

/* A site or a task that is under way. */
struct scope {
  word mark, tasks;
  int site;  /* the depth of its own site: itself, or one below */
  int locks; /* held when it began */
  bool is_task, is_iteration;
  uintptr_t sp;
};

struct marks {
  struct mark *rows;
  struct scope scopes[MOST_SCOPES];
  int depth, lock_count, collection_disabled, observation_disabled;
  struct held_lock {
    uintptr_t address;
    word mark;
  } locks[MOST_LOCKS];
};
extern struct marks marks;

/* A fork's child must not write in its parent's files. */
void marks_stop(void);

/* The library defines these. Each mark is bracketed by the first two; false from the first ignores it. */
bool mark_arrives(void);
void mark_leaves(void);
void scope_opened(int depth);
void scope_closes(int depth);
void mark_other(enum mark_kind kind, uintptr_t address, size_t size); /* a lock's, while it is in `marks.locks` */

/* Closes what is still open when the program ends. */
void marks_finish(void);
#pragma GCC visibility pop
#endif
