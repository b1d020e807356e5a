/* The tracer follows a thread block by block, and decides at each loop header whether to let it run free for a while.
 */
#ifndef TRACER_H
#define TRACER_H
#include "../common/agent.h"
#include "../loader/loader.h"
#include "records.h"

enum { MOST_LEVELS = 16, MOST_FRAMES = 96, MOST_OBJECTS = 1 << 16, HISTORY = 1 << 16, INDEX_BITS = 20 };
enum { SAMPLE_RUN = 1024, MOST_SWEPT = 256, REPEATS = 1 << 16 };

/* Logical time: it advances at each call, loop entry, trip and exit that is followed. 0 is never. */
typedef uint32_t moment;
#define NEVER UINT32_MAX
#define LAST_MOMENT (NEVER - (1 << 24)) /* leaves time to wind down */

#define HOT static inline __attribute__((always_inline))
#define COLD static __attribute__((noinline))
#pragma GCC visibility push(hidden)

struct trace_plan {
  word block_count, loop_count, exhaustive;
  word budget; /* work; half as much may be spent outside windows before the program has run at all */
  const struct block *blocks;
  const struct loop *loops;
  const struct site *sites;
  uintptr_t biases[MOST_MODULES + 1]; /* by a site's `module`; the first is 0 */
};
extern struct trace_plan plan;

/* Records in a mapped file, after a count. */
struct table {
  word *file;
  size_t width, capacity;
  char name[32];
};

bool table_open(struct table *table, const char *name, int number, size_t width, size_t capacity);
bool table_reopen(struct table *table); /* in a fork's child: the same rows at the same address, in its own file */

static inline word table_count(const struct table *table) { return table->file[0]; }
static inline void *table_rows(const struct table *table) { return table->file + 8; }

/* The first of `rows` new zeroed rows, or -1. */
static inline word table_add(struct table *table, word rows) {
  return (size_t)(table->file[0] + rows) > table->capacity ? -1 : (table->file[0] += rows) - rows;
}

static inline uint64_t mix(uint64_t key, uint64_t more) {
  key = (key * 0xd6e8feb86659fd93u + more) * 0x9e3779b97f4a7c15u;
  return (key ^ key >> 29) * 0xbf58476d1ce4e5b9u + 1;
}

/* A call, or a loop within one. */
struct frame {
  word context, function, loop;
  uintptr_t entry_sp; /* of the call */
  moment entry_time;
  word site;  /* its last call */
  bool ended; /* by a return or a tail call */
};

/* A loop that is under way. The outermost is level 0. */
struct level {
  moment entry_time, trip_time, previous_time;
  moment clean_since; /* no trip from this one on has a gap inside */
  word trip, previous_trip;
  bool gap_in_trip, gap_in_entry, previous_whole, partial;
  uintptr_t stack_floor; /* below it lie the frames of callees */
  word context, frame, work_at_trip, followed;
  word run, sweep_trip;           /* trips followed whole in a row, and the next at which to try a sweep */
  moment swept_from, swept_until; /* between these times, a trip may stand for many */
  const struct loop *loop;
  struct past_trip {
    moment time;
    uint32_t trip;
  } * history;
};

/* One access of a sweep, and its address in the sweep's first trip. */
struct swept {
  struct access *access;
  const struct site *site;
  uintptr_t address;
  word step, block; /* block: its place in the trip, from 0 */
};

/* The last two times that a sweep which only reads was put in shadow memory. */
struct repeat {
  uint64_t key;
  moment earlier, later;
  int levels; /* that stayed entered between them, if the innermost of those began another trip; else 0 */
};

struct object_state {
  word writer, births; /* writer: a context, plus one */
  moment write_time;
  moment repeat_time; /* of the last sweep since then that was not put in shadow memory */
  int repeat_levels;  /* and how many loops were known to have read the same */
};

enum { CONTEXTS, VISITS, ACCESSES, STEPS, TOUCHES, FLOWS, CONFLICTS, ADDRESS_SAMPLES, TRIP_SAMPLES, TABLES };

struct tracer {
  struct area *area;
  uintptr_t thread_pointer, sp; /* sp: the lowest of the pending block */
  int tid, number;
  volatile bool ended;
  bool exhausted;
  moment clock;
  uint64_t started;            /* time stamp counter */
  word work, window_work;      /* all that was followed, and the part in windows that have ended */
  const struct block *pending; /* it has captured its registers, and its accesses are yet to be looked at */

  int frame_count, depth;
  struct frame frames[MOST_FRAMES];
  struct level levels[MOST_LEVELS];
  struct level_times {
    moment entry, trip;
  } times[MOST_LEVELS + 1]; /* of level n at n + 1, packed for the search that each access makes; zeros come first */
  uint32_t gapped;          /* the levels whose trip has had a gap */
  uint32_t blind;           /* and those where it hid more than the later trips of an inner loop */
  uint32_t after_whole;     /* the levels whose trip follows a whole one */

  int window_level; /* all is followed until this loop has had its quota; -1 for none */
  word window_start, window_end, window_limit, windows;
  bool window_free;
  word skipped; /* trips that the innermost loop was let run for; 0 while following */
  int swept_count;
  struct swept swept[MOST_SWEPT];
  word root_calls; /* from uninstrumented code, with no traced caller */
  word recursion_end;
  int recursion_frame;

  struct table tables[TABLES];
  struct slot {
    uint64_t key;
    word row;
  } * index;
  struct block_state {
    word context, first_access; /* of its last visit; the context plus one */
    word calls, trees;          /* of an entry: outside windows so far, and those that were recursive */
    word stack_object;
  } * block_states;
  word *loop_contexts;
  struct object_state *object_states;
  struct shadow *shadow;
  moment emptied; /* when shadow memory last was */
  struct repeat repeats[REPEATS];
};

#define ROW(tracer, table, type, row) ((struct type *)table_rows(&(tracer)->tables[table]) + (row))
#define CONTEXT(tracer, row) ROW(tracer, CONTEXTS, context, row)

/* The row with this key, made if need be, which sets `*fresh`. -1 if the table is full. */
word find_row(struct tracer *tracer, int table, uint64_t key, bool *fresh);

/* How many loops have stayed entered since `time`. */
static inline int levels_since(const struct tracer *tracer, moment time) {
  int count = tracer->depth;
  while (tracer->times[count].entry > time)
    count--;
  return count;
}

/* Whether the innermost of those loops has moved on to another trip. */
static inline bool in_later_trip(const struct tracer *tracer, int levels, moment time) {
  return time < tracer->times[levels].trip;
}

/* frames.c */
bool follow_block(struct tracer *tracer, const struct block *block, uintptr_t sp); /* false diverts the thread */
void note_gap(struct tracer *tracer, int levels);
void leave_all_frames(struct tracer *tracer);

/* policy.c */
void grant_first_window(struct tracer *tracer, struct context *context, const struct loop *loop);
word trips_to_skip(struct tracer *tracer, bool resumed);
void follow_rare_path(struct tracer *tracer);
void end_window(struct tracer *tracer);
bool follows_call(struct tracer *tracer, const struct block *entry);

/* sweeps.c */
word plan_sweep(struct tracer *tracer, const struct block *header); /* the trips it may have; 0 for no sweep */
void note_sweep(struct tracer *tracer, word trips, word blocks);

/* accesses.c */
word first_access(struct tracer *tracer, const struct block *block, word context); /* -1 if there is no room */
void note_accesses(struct tracer *tracer, const struct swept *swept, word count);
void finish_block(struct tracer *tracer);
struct extent stack_frame_at(struct tracer *tracer, uintptr_t address);

/* samples.c */
bool wants_samples(struct tracer *tracer, const struct access *access, const struct site *site);
void sample_address(struct tracer *tracer, struct access *access, const struct site *site, uintptr_t address);
void sample_trips(struct tracer *tracer, struct context *context, const struct level *level);

/* shadow.c */
struct shadow *shadow_create(size_t cells);
void shadow_access(struct tracer *tracer, struct access *access, const struct site *site, uintptr_t address,
                   size_t size);
void shadow_sweep(struct tracer *tracer, const struct swept *swept, word count);
void shadow_forget(struct shadow *shadow, uintptr_t address, size_t size);

/* races.c */
extern struct tracer *checked_tracer; /* the one that is inside an annotated site, and so follows everything */
void races_access(const struct site *site, word context, uintptr_t address, size_t size);
void races_forget(uintptr_t address, size_t size);

/* objects.c */
extern struct table objects;
extern volatile word object_generation;
#define OBJECT(row) ((struct object *)table_rows(&objects) + (row))
struct extent {
  uintptr_t low, high;
  word object;
};
bool objects_open(void);
word object_create(enum object_kind kind, word site);
struct extent object_at(uintptr_t address); /* object 0, and the space between objects, if it is in none */
void object_born(enum object_kind kind, word site, word context, uintptr_t address, size_t size);
void object_died(uintptr_t address);

/* heap.c */
extern volatile bool heap_watched;
extern THREAD_LOCAL bool own_allocations; /* what is allocated now is not the program's */

/* trace.c */
extern THREAD_LOCAL struct tracer *own_tracer;
#pragma GCC visibility pop
#endif
