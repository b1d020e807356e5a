/* Times annotated sites: their tasks in order, the locks they hold, and the critical path through nested ones. */
#include "timer.h"

enum { LOCK_SLOTS = 4096 };

static struct timed_scope {
  word start, path, longest; /* path: the critical one to here; longest: to the end of any task begun in it */
  word weight;               /* of a task */
  word resumed;              /* of a site: when its last task ended */
  struct entry *entry;       /* of a site, unless it is within an entry of itself */
} scopes[MOST_SCOPES];
static word accounted, acquired, (*lock_times)[LOCK_SLOTS];

bool mark_arrives(void) {
  if (!timed_sites)
    return false;
  clock_stop();
  if (marks.depth)
    scopes[marks.depth - 1].path += now - accounted;
  accounted = now;
  return true;
}

void mark_leaves(void) { clock_start(); }

/* The entry that a task's time is binned in: none for a child task, or under recursion. */
static struct entry *entry_of_task(int depth) {
  return marks.scopes[depth].site == depth - 1 ? scopes[depth - 1].entry : NULL;
}

static void count_nested(int below, word tasks) {
  for (int depth = 0; depth < below; depth++)
    if (scopes[depth].entry)
      scopes[depth].entry->nested_tasks += tasks;
}

void scope_opened(int depth) {
  const struct scope *scope = &marks.scopes[depth];
  scopes[depth] = (struct timed_scope){.start = now, .weight = 1, .resumed = now};
  if (scope->is_task) {
    struct entry *entry = entry_of_task(depth);
    if (entry)
      *(entry->bin_count ? &entry->between : &entry->head) += now - scopes[depth - 1].resumed;
    count_nested(entry ? depth - 1 : depth, 1);
    return;
  }
  int outer = 0;
  while (marks.scopes[outer].mark != scope->mark)
    outer++;
  scopes[depth].entry = outer == depth ? entry_begin(scope->mark, 1) : NULL;
}

void scope_closes(int depth) {
  const struct timed_scope *own = &scopes[depth];
  word span = own->path > own->longest ? own->path : own->longest;
  if (marks.scopes[depth].is_task) {
    struct timed_scope *parent = &scopes[depth - 1];
    if (parent->path + span > parent->longest)
      parent->longest = parent->path + span;
    if (entry_of_task(depth))
      entry_add(parent->entry, own->weight, now - own->start);
    parent->resumed = now;
    return;
  }
  if (depth)
    scopes[depth - 1].path += span;
  else
    timed_sites[marks.scopes[0].mark].outermost += now - own->start;
  if (own->entry) {
    *(own->entry->bin_count ? &own->entry->between : &own->entry->head) += now - own->resumed;
    own->entry->span = span;
    entry_end(own->entry, now - own->start);
  }
}

/* Locks that nest count as one hold of the outermost. */
static void note_release(uintptr_t address) {
  word held = marks.lock_count == 1 ? now - acquired : 0;
  if (!lock_times && !(lock_times = agent_map_memory(MOST_MARKS * sizeof *lock_times)))
    return;
  for (int depth = 0; depth < marks.depth; depth++) {
    struct entry *entry = scopes[depth].entry;
    if (!entry)
      continue;
    struct timed_site *site = &timed_sites[entry->site];
    word *total = &lock_times[entry->site][(address * 0x9e3779b97f4a7c15u >> 40) % LOCK_SLOTS];
    entry->locks++, entry->locked += held, site->locks++, site->locked += held + 1;
    if ((*total += held + 1) > site->hottest_lock)
      site->hottest_lock = *total;
  }
}

void mark_other(enum mark_kind kind, uintptr_t address, size_t size) {
  if (kind == MARK_ACQUIRE && marks.lock_count == 1)
    acquired = now;
  else if (kind == MARK_RELEASE)
    note_release(address);
  else if (kind == MARK_AGGREGATE)
    scopes[marks.depth - 1].weight = size;
}
