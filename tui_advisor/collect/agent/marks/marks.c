#include "marks.h"
#include <sys/auxv.h>

enum { DOORWAY = 0x74756961, LOCK_PAIRS = 1 << 14 };

/* `struct advisor_mark_`. Fortran's have no place, and last for one call. */
struct source_mark {
  int kind, line, id, name_length;
  const char *name, *file;
};

struct marks marks;
static word *mark_count;
static bool stopped;
static void *volatile owner;
static THREAD_LOCAL char this_thread;
static int too_deep, orphans; /* scopes that were begun and left off the stack */

static void copy_text(char *to, size_t room, const char *from, size_t length) {
  for (size_t n = 0; from && n < length && n + 1 < room && from[n]; n++)
    to[n] = from[n];
}

static bool is_named(const struct mark *row, const struct source_mark *mark) {
  int n = 0;
  while (n < mark->name_length && row->name[n] == mark->name[n])
    n++;
  return !row->line && row->kind == mark->kind &&
         (n == sizeof row->name - 1 || (n == mark->name_length && !row->name[n]));
}

static struct mark *row_of(struct source_mark *mark) {
  for (word n = 0; !mark->line && !mark->id && n < *mark_count; n++)
    if (is_named(&marks.rows[n], mark))
      mark->id = n + 1;
  if (!mark->id && *mark_count < MOST_MARKS) {
    struct mark *row = &marks.rows[*mark_count];
    row->kind = mark->kind, row->line = mark->line, row->site = -1;
    copy_text(row->name, sizeof row->name, mark->name, mark->name_length);
    copy_text(row->file, sizeof row->file, mark->file, sizeof row->file);
    mark->id = ++*mark_count;
  }
  return mark->id ? &marks.rows[mark->id - 1] : NULL;
}

static void fault(word mark, enum fault_kind kind) { marks.rows[mark].faults |= 1 << kind; }
static struct scope *top(void) { return marks.depth ? &marks.scopes[marks.depth - 1] : NULL; }

static void close_scope(void) {
  struct scope *scope = top();
  for (; scope->is_task && marks.lock_count > scope->locks; marks.lock_count--) {
    fault(marks.locks[marks.lock_count - 1].mark, FAULT_DANGLING_LOCK);
    mark_other(MARK_RELEASE, marks.locks[marks.lock_count - 1].address, 0);
  }
  scope_closes(marks.depth - 1);
  marks.depth--;
}

/* For a scope whose own end mark was jumped over. An iteration has none. */
static void abandon_scope(void) {
  if (!top()->is_iteration)
    fault(top()->mark, top()->is_task ? FAULT_MISSING_END_TASK : FAULT_MISSING_END_SITE);
  close_scope();
}

static void count_tasks(int site_depth, word tasks) {
  struct scope *site = &marks.scopes[site_depth];
  struct mark *row = &marks.rows[site->mark];
  row->tasks += tasks;
  if ((site->tasks += tasks) > row->most_tasks)
    row->most_tasks = site->tasks;
}

static void begin_scope(word mark, enum mark_kind kind, uintptr_t sp) {
  bool is_task = kind != MARK_SITE;
  if (too_deep) {
    too_deep += kind != MARK_ITERATION;
    return;
  }
  if (kind == MARK_ITERATION && top() && top()->is_iteration)
    close_scope();
  /* The same mark again, and no deeper in the stack, is not recursion. */
  for (int depth = marks.depth - 1; kind != MARK_ITERATION && depth >= 0; depth--)
    if (marks.scopes[depth].mark == mark && marks.scopes[depth].sp <= sp)
      while (marks.depth > depth)
        abandon_scope();
  if (is_task && !top()) {
    fault(mark, FAULT_ORPHANED_TASK);
    orphans += kind == MARK_TASK;
  } else if (marks.depth >= MOST_SCOPES - (kind != MARK_ITERATION))
    too_deep += kind != MARK_ITERATION;
  else {
    int site = is_task ? top()->site : marks.depth;
    marks.scopes[marks.depth++] = (struct scope){mark, 0, site, marks.lock_count, is_task, kind == MARK_ITERATION, sp};
    if (is_task)
      count_tasks(site, 1);
    marks.rows[mark].site = marks.scopes[site].mark;
    scope_opened(marks.depth - 1);
  }
}

static void end_site(word mark) {
  while (top() && top()->is_task)
    abandon_scope();
  if (top())
    close_scope();
  else
    fault(mark, FAULT_MISSING_BEGIN_SITE);
}

static void end_task(word mark) {
  if (top() && top()->is_task)
    close_scope();
  else if (!top() && orphans)
    orphans--;
  else
    fault(mark, FAULT_MISSING_BEGIN_TASK);
}

static struct lock_pair { uintptr_t outer, inner; } * pair_slot(uintptr_t outer, uintptr_t inner) {
  static struct lock_pair pairs[LOCK_PAIRS];
  return &pairs[((outer * 0x9e3779b97f4a7c15u + inner) * 0xd6e8feb86659fd93u >> 40) % LOCK_PAIRS];
}

static void acquire(word mark, uintptr_t address) {
  if (marks.lock_count == MOST_LOCKS)
    return;
  for (const struct held_lock *held = marks.locks; held < marks.locks + marks.lock_count; held++) {
    const struct lock_pair *reverse = pair_slot(address, held->address);
    if (address != held->address && reverse->outer == address && reverse->inner == held->address)
      fault(mark, FAULT_LOCK_HIERARCHY);
    *pair_slot(held->address, address) = (struct lock_pair){held->address, address};
  }
  marks.locks[marks.lock_count++] = (struct held_lock){address, mark};
  mark_other(MARK_ACQUIRE, address, 0);
}

static void release(uintptr_t address) {
  int n = marks.lock_count - 1;
  while (n >= 0 && marks.locks[n].address != address)
    n--;
  if (n < 0)
    return;
  mark_other(MARK_RELEASE, address, 0);
  for (marks.lock_count--; n < marks.lock_count; n++)
    marks.locks[n] = marks.locks[n + 1];
}

static void apply(struct mark *row, uintptr_t address, size_t size, uintptr_t sp) {
  word mark = row - marks.rows;
  row->count++;
  if (top() && row->kind != MARK_SITE)
    row->site = marks.scopes[top()->site].mark;
  switch (row->kind) {
  case MARK_SITE:
  case MARK_TASK:
  case MARK_ITERATION:
    return begin_scope(mark, row->kind, sp);
  case MARK_SITE_END:
  case MARK_TASK_END:
    if (too_deep)
      too_deep--;
    else
      (row->kind == MARK_SITE_END ? end_site : end_task)(mark);
    return;
  case MARK_ACQUIRE:
    return acquire(mark, address);
  case MARK_RELEASE:
    return release(address);
  case MARK_IGNORE:
    marks.observation_disabled++;
    return;
  case MARK_HEED:
    marks.observation_disabled -= marks.observation_disabled > 0;
    return;
  case MARK_AGGREGATE:
    if (!top() || !top()->is_task || (word)size < 2)
      return;
    count_tasks(top()->site, size - 1);
    /* fall through */
  default:
    mark_other(row->kind, address, size);
  }
}

static bool is_recorded_thread(void) {
  if (!owner && __sync_bool_compare_and_swap(&owner, NULL, &this_thread)) {
    mark_count = agent_map_file("marks", sizeof *mark_count + MOST_MARKS * sizeof *marks.rows, NULL);
    marks.rows = (struct mark *)(mark_count + 1);
    stopped |= !mark_count;
  }
  static bool told;
  if (owner != &this_thread && !__atomic_test_and_set(&told, __ATOMIC_RELAXED))
    agent_note("Several threads made annotations; only those of the first were recorded.");
  return owner == &this_thread && !stopped;
}

static void record(struct source_mark *mark, uintptr_t address, size_t size) {
  if (stopped || !is_recorded_thread() || !mark_arrives())
    return;
  struct mark *row = row_of(mark);
  if (mark->kind == MARK_PAUSE)
    marks.collection_disabled++;
  else if (mark->kind == MARK_RESUME)
    marks.collection_disabled -= marks.collection_disabled > 0;
  else if (row && !marks.collection_disabled)
    apply(row, address, size, (uintptr_t)__builtin_frame_address(0));
  mark_leaves();
}

void marks_finish(void) {
  if (stopped || owner != &this_thread || !mark_arrives())
    return;
  while (top())
    abandon_scope();
  mark_leaves();
}

void marks_stop(void) {
  stopped = true;
  marks.depth = 0;
}

EXPORT unsigned long getauxval(unsigned long key) {
  return key == DOORWAY && agent_folder() ? (unsigned long)record : NEXT(getauxval)(key);
}
