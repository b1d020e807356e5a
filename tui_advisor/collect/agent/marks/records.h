/* What the annotation recorder, the sites' checker and the task timer leave in their files. */
#ifndef MARKS_RECORDS_H
#define MARKS_RECORDS_H
#include <stdint.h>

typedef int64_t word;

/* As numbered in include/advisor-annotate.h. */
enum mark_kind {
  MARK_SITE,
  MARK_SITE_END,
  MARK_TASK,
  MARK_TASK_END,
  MARK_ITERATION,
  MARK_AGGREGATE,
  MARK_ACQUIRE,
  MARK_RELEASE,
  MARK_PAUSE,
  MARK_RESUME,
  MARK_IGNORE,
  MARK_HEED,
  MARK_INDUCTION,
  MARK_REDUCTION,
  MARK_OBSERVE,
  MARK_CLEAR,
  MARK_ALLOCATION,
  MARK_DEALLOCATION
};

enum fault_kind {
  FAULT_MISSING_BEGIN_SITE,
  FAULT_MISSING_END_SITE,
  FAULT_MISSING_BEGIN_TASK,
  FAULT_MISSING_END_TASK,
  FAULT_ORPHANED_TASK,
  FAULT_DANGLING_LOCK,
  FAULT_LOCK_HIERARCHY
};

struct mark {
  word kind, line, count, site, tasks, most_tasks, checked_tasks, faults; /* site: a row, or -1; faults: bits */
  char name[128], file[320];
};

enum race_kind { RACE_RAW, RACE_WAR, RACE_WAW, RACE_INCONSISTENT_LOCK, RACE_WATCH };

struct race {
  word site, kind, earlier, later, count, object_site, object_kind;
  word earlier_stack[4];
  word later_stack[4]; /* call sites, innermost first */
};

/* Times are ticks of the time-stamp counter. */
struct timer {
  word first_tick, first_ns, last_tick, last_ns, total;
};

struct timed_site {
  word outermost, locks, locked, hottest_lock; /* outermost: its time outside any other site */
};

struct bin {
  word tasks, ticks, longest;
};

/* The entries of a site that took about equally long, and one of them in detail. */
struct entry {
  word site, entries, total;
  word ticks, head, between, span, nested_tasks, locks, locked, bin_count, bin_tasks;
  struct bin bins[512];
};
enum { BINS = sizeof((struct entry *)0)->bins / sizeof(struct bin) };
#endif
