/* What the collector and the tracer hand each other. Every field is one 64-bit word, and the field names are read from
   here by collect/tracing/records.py. project/trace.py explains those that are stored. */
#ifndef RECORDS_H
#define RECORDS_H
#include <stdint.h>

typedef int64_t word;

/* The plan. Numbers of blocks, loops and sites run through all modules. */

enum block_kind { BLOCK_PLAIN, BLOCK_HEADER, BLOCK_ENTRY, BLOCK_RETURN };

struct block {
  word address, kind, function, loop;
  word first_site, sites;
  word call;        /* the instruction that ends it, if that is a call */
  word ends_call;   /* by a return or a tail call */
  word red_zone;    /* bytes below the stack pointer that its function may keep data in */
  word nest, quota; /* of an entry: its deepest loop, and the work to follow in one recursive call tree */
  word next_swept;  /* in a loop that sweeps: how many records on the next block of a trip is, or 0 */
  word detour;      /* and whether this one is off the way that swept trips take */
};

/* Work is counted in blocks and accesses. The two rates are in 1/1024 of a unit for each trip. */
struct loop {
  word header, parent, depth;
  word sweeps;                   /* its accesses move evenly; see tracing/sweeps.py */
  word first_quota, least_quota; /* for a context's first window, and what makes one worth starting */
  word quota, due;               /* later windows: their work, and the credit that they need */
  word long_entries;             /* they may start in mid-entry */
  word earned;                   /* credit towards the next window */
  word glance;                   /* allowance for following single trips with their inner loops cut short */
};

/* `base`, `index`, `mask` and the lengths name words of the thread's captures, or are -1. */
struct site {
  word instruction, write, size, lanes;
  word module, thread_local, frame_slot, update;
  word base, index, scale, displacement;
  word index_size, mask, mask_in_vector, length, length_factor;
  word packed;    /* the lanes that its mask chooses lie next to each other */
  word uneven;    /* masked or irregular, so that no stride tells which iterations meet there */
  word innermost; /* the header of its loop, if that has no loop inside; else 0 */
  word described; /* the address is that of a word which holds the real one */
  word used;      /* a bit for each byte of a vector load that is not thrown away; 0 for all */
  word steers;    /* a sweep's addresses are made of what it loads */
};

/* The results. Fields after `_private` are the tracer's own. */

struct context {
  word parent, address, site, is_loop;
  word entries, trips, least_trips, most_trips, followed, whole, whole_pairs, whole_entries;
  word _private, depth, pairs, credit, free, windows, entry_time, before_last_trip, samples, first_sample, thinning;
};

struct access {
  word context, instruction, write, size, seen, last, last_object, time;
  word _private, first_step, moved, touch, low, high, generation, flow_time, page, conflict, sampled_window, samples;
};

struct step {
  word access, context, step, agreeing, differing, last_trip, last_entry;
  word _private, first, votes;
};

enum object_kind { OBJECT_OTHER, OBJECT_HEAP, OBJECT_STATIC, OBJECT_STACK, OBJECT_MAPPED };

struct object {
  word kind, site, context, size, blocks;
  word _private, live_bytes, live_blocks, births;
};

struct touch {
  word access, object, low, high, seen;
};

struct flow {
  word object, writer, toucher, write, common, count;
  word _private, time;
};

/* The last two are not between trips, but may be between iterations: within one trip of a loop, and between an
   innermost loop and the code or loops beside it. The context of those is the one around that loop. */
enum conflict_kind {
  CONFLICT_RAW,
  CONFLICT_WAR,
  CONFLICT_WAW,
  CONFLICT_REDUCTION,
  CONFLICT_PRIVATE,
  CONFLICT_WITHIN,
  CONFLICT_BESIDE
};

struct conflict {
  word context, kind, earlier, later, object, offset, distance, count, certain;
  word _private, key, level;
};

struct address_sample {
  word access, address, trip, outer_trip;
};

struct trip_sample {
  word context, trips, outer_trip;
};

struct visit {
  word context, block;
  word _private, first_access;
};

/* What `%gs` points to. rewriter/tracing.py writes code for these offsets. */
struct area {
  word hook;
  word armed; /* a traced call is under way, so the next function to be entered is traced too */
  word countdown, spare;
  word tracer;
  word sweeping; /* the trips that are running free will be noted afterwards */
  word reached;  /* the blocks that a sweep's last trip went through */
  word captures[65536];
  uint8_t visits[]; /* of each rare block, up to a few */
};
#endif
