/* Checks the tasks of annotated sites against each other. Inside a site the tracer skips nothing while a budget lasts.

   An earlier access may run beside the present one if the outermost scope that has ended since then was a task. */
#include "../marks/marks.h"
#include "tracer.h"

enum { PAGE_BITS = 12, WORDS = 1 << (PAGE_BITS - 2), MOST_PAGES = 1024, DIRECTORY = 4 * MOST_PAGES };
enum {
  MOST_RACES = 4096,
  MOST_USES = 64,
  SITE_ACCESSES = 4000000,
  RACE_STACK = sizeof((struct race *)0)->later_stack / sizeof(word)
};

struct use {
  uint64_t tasks; /* which of the scopes then open were tasks, below a leading 1; 0 for no use */
  moment time;
  uint32_t site, context;
  uint16_t locks[2]; /* hashes of the outermost and the innermost; 0 for none */
  uint8_t bytes;
};

struct cell {
  struct use write, read;
};

static struct checker {
  uintptr_t numbers[DIRECTORY];
  uint16_t rows[DIRECTORY], races[2 * MOST_RACES]; /* plus one */
  int page_count;
  struct cell pages[MOST_PAGES][WORDS];
} * checker;

struct tracer *checked_tracer;
static struct table races;
static struct use present;
static moment began[MOST_SCOPES];
static uintptr_t task_sp[MOST_SCOPES]; /* of the last task at each depth */
static bool task_seen[MOST_SCOPES];
static word contexts[MOST_SCOPES], spent[MOST_MARKS], armed;
static struct special {
  uintptr_t low, high;
  enum mark_kind kind;
} specials[MOST_USES];
static int special_count;

static struct cell *cell_at(uintptr_t address, bool create) {
  uintptr_t number = (address >> PAGE_BITS) + 1;
  size_t at = mix(number, 0) % DIRECTORY;
  while (checker->numbers[at] && checker->numbers[at] != number)
    at = (at + 1) % DIRECTORY;
  if (!checker->numbers[at]) {
    if (!create)
      return NULL;
    if (checker->page_count == MOST_PAGES) { /* the distant past is forgotten */
      for (volatile uintptr_t *slot = checker->numbers; slot < checker->numbers + DIRECTORY; slot++)
        *slot = 0;
      checker->page_count = 0;
      return cell_at(address, true);
    }
    checker->numbers[at] = number;
    struct cell *page = checker->pages[checker->rows[at] = checker->page_count++];
    for (int n = 0; n < WORDS; n++)
      page[n].write.tasks = page[n].read.tasks = 0;
  }
  return &checker->pages[checker->rows[at]][address / 4 % WORDS];
}

void races_forget(uintptr_t address, size_t size) {
  for (uintptr_t end = address + size; checker && address < end; address += 4) {
    struct cell *cell = cell_at(address, false);
    if (cell)
      cell->write.tasks = cell->read.tasks = 0;
    else
      address = (address | ((1 << PAGE_BITS) - 1)) - 3;
  }
}

/* The depth of the task that makes an earlier use parallel to the present, or 0. */
static int parallel_depth(const struct use *use) {
  int depth = marks.depth;
  while (depth && began[depth - 1] > use->time)
    depth--;
  return use->tasks >> depth > 1 && use->tasks >> depth & 1 ? depth : 0;
}

static void note_stack(const struct tracer *tracer, word context, word site_context, word *stack) {
  for (int n = 0; context > site_context && n < RACE_STACK; context = CONTEXT(tracer, context)->parent)
    if (CONTEXT(tracer, context)->site)
      stack[n++] = CONTEXT(tracer, context)->site;
}

static void report(enum race_kind kind, int depth, const struct use *earlier, uintptr_t address) {
  word site = marks.scopes[marks.scopes[depth - 1].site].mark;
  word first = plan.sites[earlier->site].instruction, second = plan.sites[present.site].instruction;
  for (size_t at = mix(mix(first, second), site * 8 + kind) >> 20;; at++) {
    uint16_t *row = &checker->races[at % (2 * MOST_RACES)];
    bool fresh = !*row;
    if (fresh && !(*row = table_add(&races, 1) + 1))
      return;
    struct race *race = (struct race *)table_rows(&races) + *row - 1;
    if (fresh) {
      const struct object *object = OBJECT(object_at(address).object);
      race->site = site, race->kind = kind, race->earlier = first, race->later = second;
      race->object_site = object->site, race->object_kind = object->kind;
      note_stack(checked_tracer, earlier->context, contexts[marks.scopes[depth - 1].site], race->earlier_stack);
      note_stack(checked_tracer, present.context, contexts[marks.scopes[depth - 1].site], race->later_stack);
    }
    if (race->site == site && race->kind == kind && race->earlier == first && race->later == second) {
      race->count++;
      return;
    }
  }
}

static void compare(enum race_kind kind, const struct use *earlier, uintptr_t address) {
  int depth = earlier->bytes & present.bytes ? parallel_depth(earlier) : 0;
  if (!depth || (address < task_sp[depth] && address >= checked_tracer->sp - 4096))
    return; /* in order, or in a frame that the earlier task had to itself */
  for (int n = 0; n < 4; n++)
    if (present.locks[n & 1] && present.locks[n & 1] == earlier->locks[n >> 1])
      return;
  report(present.locks[0] && earlier->locks[0] ? RACE_INCONSISTENT_LOCK : kind, depth, earlier, address);
}

static void replace(struct use *use, bool keep_parallel) {
  bool parallel = parallel_depth(use);
  if (parallel && keep_parallel && use->bytes & present.bytes && (present.locks[0] || !use->locks[0]))
    return; /* a later write would otherwise miss this reader */
  uint8_t bytes = use->tasks && use->time == present.time ? use->bytes : 0;
  *use = present;
  use->bytes |= bytes;
}

void races_access(const struct site *site, word context, uintptr_t address, size_t size) {
  word *budget = &spent[marks.scopes[0].mark];
  if ((*budget += 1 + size / 32) > SITE_ACCESSES && !plan.exhaustive) {
    checked_tracer = NULL;
    return;
  }
  task_seen[marks.depth - 1] = true;
  if (marks.observation_disabled || marks.collection_disabled)
    return;
  present.site = site - plan.sites, present.context = context;
  for (const struct special *special = specials; special < specials + special_count; special++)
    if (address < special->high && address + size > special->low) {
      if (special->kind != MARK_OBSERVE)
        return;
      report(RACE_WATCH, marks.depth, &present, address);
    }
  for (uintptr_t end = address + size, next; address < end; address = next) {
    next = (address | 3) + 1 < end ? (address | 3) + 1 : end;
    present.bytes = ((1 << (next - address)) - 1) << address % 4;
    struct cell *cell = cell_at(address, true);
    compare(site->write ? RACE_WAW : RACE_RAW, &cell->write, address);
    if (site->write)
      compare(RACE_WAR, &cell->read, address);
    replace(site->write ? &cell->write : &cell->read, !site->write);
  }
}

bool mark_arrives(void) {
  struct tracer *tracer = own_tracer;
  if (!tracer)
    return false;
  if (!checker && table_open(&races, "race", 0, sizeof(struct race), MOST_RACES))
    checker = reserve(sizeof *checker);
  /* Only a traced copy arms the tracer before it calls. The accesses before this mark are still pending. */
  if ((armed = tracer->area->armed))
    finish_block(tracer);
  return true;
}

static uint16_t lock_hash(int n) { return marks.lock_count ? mix(marks.locks[n].address, 0) >> 48 | 1 : 0; }

void mark_leaves(void) {
  present.tasks = 1;
  for (int depth = marks.depth - 1; depth >= 0; depth--)
    present.tasks = present.tasks << 1 | marks.scopes[depth].is_task;
  present.locks[0] = lock_hash(0), present.locks[1] = lock_hash(marks.lock_count ? marks.lock_count - 1 : 0);
  if (!marks.depth)
    checked_tracer = NULL;
}

void scope_opened(int depth) {
  began[depth] = ++present.time;
  task_sp[depth] = marks.scopes[depth].sp;
  contexts[depth] = own_tracer->frames[own_tracer->frame_count - 1].context;
  task_seen[depth] = false;
  if (checker && armed && (plan.exhaustive || spent[marks.scopes[0].mark] < SITE_ACCESSES))
    checked_tracer = own_tracer;
}

void scope_closes(int depth) {
  present.time++;
  if (depth)
    task_seen[depth - 1] |= task_seen[depth];
  if (marks.scopes[depth].is_task && checked_tracer && (task_seen[depth] || armed))
    marks.rows[marks.scopes[marks.scopes[depth].site].mark].checked_tasks++;
}

void mark_other(enum mark_kind kind, uintptr_t address, size_t size) {
  if (kind == MARK_ALLOCATION) {
    races_forget(address, size);
    shadow_forget(own_tracer->shadow, address, size);
  }
  if (kind < MARK_INDUCTION || kind > MARK_CLEAR)
    return;
  for (int n = special_count - 1; n >= 0; n--)
    if (specials[n].low == address)
      specials[n] = specials[--special_count];
  if (kind != MARK_CLEAR && special_count < MOST_USES)
    specials[special_count++] = (struct special){address, address + size, kind};
}
