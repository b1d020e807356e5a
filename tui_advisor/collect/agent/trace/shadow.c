/* Shadow memory: who last wrote and read each byte, and which trips of which loops met there.

   Bit n of a cell's masks speaks of the loop at level n, and holds for as long as that loop stays entered. */
#include "tracer.h"
#include <sys/mman.h>

enum { CHUNK_BITS = 7, PAGE_BITS = 12, CHUNKS = 1 << (PAGE_BITS - CHUNK_BITS), COARSEST = 4 };
enum { DIRECTORY_BITS = 18, MOST_PAGES = 1 << (DIRECTORY_BITS - 1) };
enum { CELLS_PER_WORK = 8, NEW_CELLS_PER_WORK = 3 };

struct cell {
  moment written, read;    /* `read` is since the last write */
  uint32_t writer, reader; /* sites */
  uint32_t overwrite;      /* a conflict, plus one, that counts if this value is read after its loop */
  uint16_t read_earlier;   /* an earlier trip than that of `read` has read this value too */
  uint16_t exposed;        /* the entry's first access here was a read */
  uint16_t used;           /* the entry read what it wrote here */
  uint16_t summed;         /* holds part of a reduction */
  uint16_t missed;         /* some trip did not write here */
  uint16_t doubtful;       /* `exposed`, but a gap may have hidden a write before that read */
};

/* A chunk has as few cells as its accesses allow. Its reference is its first cell times 8, plus log2 of their size. */
struct page {
  uintptr_t number;
  uint32_t chunks[CHUNKS];
};

struct shadow {
  struct cell *cells;
  size_t cell_count, most_cells, page_count;
  uint32_t spare[CHUNK_BITS + 1]; /* chunks to use again, by their cells' size; each names the next as its `writer` */
  uint32_t directory[1 << DIRECTORY_BITS];
  struct page pages[MOST_PAGES];
};

struct shadow *shadow_create(size_t cells) {
  struct shadow *shadow = reserve(sizeof *shadow);
  if (!shadow || !(shadow->cells = reserve(cells * sizeof(struct cell))))
    return NULL;
  madvise(shadow->cells, cells * sizeof(struct cell), MADV_HUGEPAGE);
  shadow->most_cells = cells;
  shadow->cell_count = shadow->page_count = 1;
  return shadow;
}

/* libc's memset would change the program's vector registers. */
static void zero(void *memory, size_t bytes) {
  for (volatile uint64_t *at = memory, *end = at + bytes / 8; at < end; at++)
    *at = 0;
}

static struct page *page_of(struct shadow *shadow, uintptr_t address, bool create) {
  uintptr_t number = address >> PAGE_BITS;
  uint64_t hash = number * 0x9e3779b97f4a7c15u;
  size_t at = hash >> (64 - DIRECTORY_BITS);
  while (shadow->directory[at] && shadow->pages[shadow->directory[at]].number != number)
    at = (at + 1) % (1 << DIRECTORY_BITS);
  if (!shadow->directory[at]) {
    if (!create)
      return NULL;
    struct page *page = &shadow->pages[shadow->directory[at] = shadow->page_count++];
    zero(page, sizeof *page);
    page->number = number;
  }
  return &shadow->pages[shadow->directory[at]];
}

/* Gives a chunk cells of another size. Where they become larger, they must all be alike. */
static void resize_chunk(struct shadow *shadow, uint32_t *chunk, int bits) {
  uint32_t old = *chunk >> 3, first = shadow->spare[bits] ? shadow->spare[bits] : shadow->cell_count;
  int old_bits = *chunk & 7, count = 1 << (CHUNK_BITS - bits);
  if (shadow->spare[bits])
    shadow->spare[bits] = shadow->cells[first].writer;
  else
    shadow->cell_count += count;
  for (int n = 0; n < count; n++)
    shadow->cells[first + n] = old ? shadow->cells[old + (n << bits >> old_bits)] : (struct cell){0};
  *chunk = first << 3 | bits;
  if (old) {
    shadow->cells[old].writer = shadow->spare[old_bits];
    shadow->spare[old_bits] = old;
  }
}

/* The chunk of `address`, with cells no larger than 1 << bits. */
COLD uint32_t make_chunk(struct tracer *tracer, struct access *access, uintptr_t address, int bits) {
  struct shadow *shadow = tracer->shadow;
  if (shadow->page_count == MOST_PAGES || shadow->cell_count + (1 << CHUNK_BITS) > shadow->most_cells) {
    zero(shadow->directory, sizeof shadow->directory);
    for (size_t n = 0; n < shadow->page_count; n++)
      shadow->pages[n].number = 0;
    zero(shadow->spare, sizeof shadow->spare);
    shadow->cell_count = shadow->page_count = 1;
    tracer->emptied = tracer->clock;
    note_gap(tracer, tracer->depth);
  }
  struct page *page = page_of(shadow, address, true);
  access->page = page - shadow->pages;
  tracer->work++;
  uint32_t *chunk = &page->chunks[address >> CHUNK_BITS & (CHUNKS - 1)];
  if (!*chunk || (int)(*chunk & 7) > bits) {
    resize_chunk(shadow, chunk, bits);
    tracer->work += ((1 << (CHUNK_BITS - bits)) + 2) / NEW_CELLS_PER_WORK;
  }
  return *chunk;
}

/* Log2 of the largest cells that fit between two multiples of these. Only a whole chunk gets a larger one. */
static int grain(uintptr_t one, uintptr_t other) { return __builtin_ctzl(one | other | 1 << COARSEST); }

/* The cell of `address`. It is no larger than 1 << *bits, which is set to its size. */
HOT struct cell *cell_of(struct tracer *tracer, struct access *access, uintptr_t address, int *bits) {
  const struct page *page = &tracer->shadow->pages[access->page];
  uint32_t chunk = page->chunks[address >> CHUNK_BITS & (CHUNKS - 1)];
  if (page->number != address >> PAGE_BITS || !chunk || (int)(chunk & 7) > *bits)
    chunk = make_chunk(tracer, access, address, *bits);
  *bits = chunk & 7;
  return &tracer->shadow->cells[(chunk >> 3) + ((address & ((1 << CHUNK_BITS) - 1)) >> *bits)];
}

void shadow_forget(struct shadow *shadow, uintptr_t address, size_t size) {
  for (uintptr_t end = address + size; address < end;) {
    const struct page *page = page_of(shadow, address, false);
    uintptr_t next = (address | ((1 << (page ? CHUNK_BITS : PAGE_BITS)) - 1)) + 1;
    uint32_t chunk = page ? page->chunks[address >> CHUNK_BITS & (CHUNKS - 1)] : 0;
    if (chunk) {
      size_t first = address % (1 << CHUNK_BITS) >> (chunk & 7);
      size_t last = ((end < next ? end : next) - 1) % (1 << CHUNK_BITS) >> (chunk & 7);
      zero(&shadow->cells[(chunk >> 3) + first], (last + 1 - first) * sizeof(struct cell));
    }
    address = next;
  }
}

/* One access to one cell. */
struct meeting {
  struct tracer *tracer;
  struct access *access;
  const struct site *site;
  uintptr_t address;
};

static word distance_since(const struct tracer *tracer, const struct level *level, moment time) {
  if ((time >= level->swept_from && time <= level->swept_until) ||
      (tracer->area->sweeping && level == &tracer->levels[tracer->depth - 1]))
    return 0;
  if (time >= level->previous_time && time < level->trip_time)
    return level->trip - level->previous_trip;
  word low = level->followed > HISTORY ? level->followed - HISTORY : 0, high = level->followed;
  if (level->history[low % HISTORY].time > time)
    return 0;
  while (high - low > 1)
    *(level->history[(low + high) / 2 % HISTORY].time <= time ? &low : &high) = (low + high) / 2;
  return (uint32_t)(level->trip - level->history[low % HISTORY].trip);
}

/* Whether no gap could have hidden the write that would make the later access harmless. */
static bool is_certain(const struct meeting *meeting, const struct level *level, enum conflict_kind kind, moment time) {
  if (kind != CONFLICT_RAW && kind != CONFLICT_REDUCTION)
    return time >= level->clean_since;
  word object = meeting->site->frame_slot ? -1 : meeting->access->last_object;
  const struct tracer *tracer = meeting->tracer;
  /* Inner loops whose first trips wrote nothing to the object are taken not to. */
  return !level->gap_in_trip || (!(tracer->blind >> (level - tracer->levels) & 1) && object > 0 &&
                                 tracer->object_states[object].write_time < level->trip_time);
}

/* The row for meetings of this access with an earlier one, or -1. */
HOT word conflict_row(const struct meeting *meeting, word context, int level, enum conflict_kind kind,
                      uint32_t earlier) {
  struct tracer *tracer = meeting->tracer;
  const struct access *access = meeting->access;
  word key = context << 36 | (word)earlier << 4 | kind, row = access->conflict;
  if (row >= 0 && ROW(tracer, CONFLICTS, conflict, row)->key == key)
    return row;
  bool fresh;
  if ((row = find_row(tracer, CONFLICTS, mix(key, meeting->site - plan.sites), &fresh)) >= 0 && fresh) {
    struct extent in = meeting->site->frame_slot ? stack_frame_at(tracer, meeting->address)
                                                 : (struct extent){access->low, 0, access->last_object};
    *ROW(tracer, CONFLICTS, conflict, row) = (struct conflict){context,
                                                               kind,
                                                               plan.sites[earlier].instruction,
                                                               access->instruction,
                                                               in.object,
                                                               in.object > 0 ? meeting->address - in.low : 0,
                                                               .key = key,
                                                               .level = level};
  }
  return row;
}

/* Records that an access at `time` met this one across trips of a loop. Returns the row, plus one. */
static uint32_t conflict(const struct meeting *meeting, int number, enum conflict_kind kind, uint32_t earlier,
                         moment time, int count) {
  struct tracer *tracer = meeting->tracer;
  const struct level *level = &tracer->levels[number];
  if (meeting->address < level->stack_floor && meeting->address >= tracer->sp - 4096)
    return 0;
  word row = conflict_row(meeting, level->context, number, kind, earlier);
  if (row < 0)
    return 0;
  if (count) /* overwrites are looked up afresh, so that the conflict beside them keeps its place */
    meeting->access->conflict = row;
  struct conflict *found = ROW(tracer, CONFLICTS, conflict, row);
  found->count += count;
  if (!found->certain)
    found->certain = is_certain(meeting, level, kind, time);
  if (found->distance != 1 && (found->count < 256 || found->count % 64 == 0)) {
    word distance = distance_since(tracer, level, time);
    if (distance && (!found->distance || distance < found->distance))
      found->distance = distance;
  }
  return row + 1;
}

static uint32_t below(int levels) { return (1u << levels) - 1; }

/* The bit of the loop that has moved on to another trip since `time`, if there is one. */
static uint32_t carrier(const struct tracer *tracer, int levels, moment time) {
  return (uint32_t)in_later_trip(tracer, levels, time) << levels >> 1;
}

/* Overwriting is harmless if nothing reads the result, or if every trip writes and so the last trip's value stands. */
COLD void judge_overwrite(struct tracer *tracer, struct cell *cell, int levels) {
  struct conflict *found = ROW(tracer, CONFLICTS, conflict, cell->overwrite - 1);
  if (found->level < levels)
    return;
  const struct context *loop = CONTEXT(tracer, found->context);
  found->count +=
      cell->missed >> found->level & 1 || (cell->written >= loop->entry_time && cell->written < loop->before_last_trip);
  cell->overwrite = 0;
}

COLD void note_nearby(const struct meeting *meeting, word context, enum conflict_kind kind, uint32_t earlier) {
  word row = conflict_row(meeting, context, -1, kind, earlier);
  if (row < 0)
    return;
  struct conflict *found = ROW(meeting->tracer, CONFLICTS, conflict, row);
  found->count++;
  found->certain = true;
  if (meeting->access->conflict < 0)
    meeting->access->conflict = row;
}

/* A trip may hold several iterations, and a remainder beside the loop has more. The analysis knows which do. */
HOT void meet_nearby(const struct meeting *meeting, uint32_t earlier, moment time) {
  const struct tracer *tracer = meeting->tracer;
  const struct site *first = &plan.sites[earlier], *second = meeting->site;
  if (!time || !(first->uneven || second->uneven))
    return;
  const struct frame *frame = &tracer->frames[tracer->frame_count - 1];
  bool within = first->innermost == second->innermost;
  int outside = !within && second->innermost && frame->loop >= 0;
  frame -= outside;
  if (time < (frame->loop >= 0 ? tracer->times[tracer->depth - outside].trip : frame->entry_time))
    return;
  bool overwrites = first->write && second->write && first->uneven && second->uneven;
  if (!within)
    note_nearby(meeting, frame->context, CONFLICT_BESIDE, earlier);
  else if ((overwrites || first->mask >= 0 || second->mask >= 0) && !tracer->area->sweeping)
    note_nearby(meeting, frame->context, CONFLICT_WITHIN, earlier);
}

HOT void read_cell(const struct meeting *meeting, struct cell *cell) {
  struct tracer *tracer = meeting->tracer;
  word update = meeting->site->update;
  if (cell->written) {
    int levels = levels_since(tracer, cell->written);
    uint32_t carried = carrier(tracer, levels, cell->written);
    if (carried) {
      bool sums = update && update == plan.sites[cell->writer].update && cell->exposed & carried;
      conflict(meeting, levels - 1, sums ? CONFLICT_REDUCTION : CONFLICT_RAW, cell->writer, cell->written, 1);
      cell->summed |= sums ? carried : 0;
    }
    if (!update || update != plan.sites[cell->writer].update)
      for (uint32_t partial = cell->summed & below(levels) & ~carried; partial; partial &= partial - 1)
        conflict(meeting, __builtin_ctz(partial), CONFLICT_RAW, cell->writer, cell->written, 1);
    cell->used |= below(levels);
    meet_nearby(meeting, cell->writer, cell->written);
    if (cell->overwrite)
      judge_overwrite(tracer, cell, levels);
  }
  if (!update) {
    int levels = cell->read ? levels_since(tracer, cell->read) : 0;
    cell->read_earlier = (cell->read_earlier & below(levels)) | carrier(tracer, levels, cell->read);
    cell->read = tracer->clock;
    cell->reader = meeting->site - plan.sites;
  }
}

HOT void write_cell(const struct meeting *meeting, struct cell *cell) {
  struct tracer *tracer = meeting->tracer;
  word update = meeting->site->update;
  int levels = cell->written ? levels_since(tracer, cell->written) : 0;
  int read_levels = cell->read ? levels_since(tracer, cell->read) : 0;
  uint32_t kept = below(levels), carried = carrier(tracer, levels, cell->written);
  uint32_t readers = (cell->read_earlier & below(read_levels)) | carrier(tracer, read_levels, cell->read);
  /* A read that followed a write in the same entry was either private or a flow dependence already. */
  for (uint32_t exposed = readers & ~kept; exposed; exposed &= exposed - 1)
    conflict(meeting, __builtin_ctz(exposed), CONFLICT_WAR, cell->reader, cell->read, 1);

  meet_nearby(meeting, cell->read ? cell->reader : cell->writer, cell->read ? cell->read : cell->written);

  uint32_t missed = (cell->missed & kept) | (tracer->after_whole & ~kept), overwrite = cell->overwrite;
  if (overwrite && ROW(tracer, CONFLICTS, conflict, overwrite - 1)->level >= levels)
    overwrite = 0;
  if (carried) {
    const struct level *level = &tracer->levels[levels - 1];
    if (cell->written < level->previous_time)
      missed |= tracer->after_whole & carried;
    if (update || cell->read >= level->trip_time)
      ; /* the read has been judged */
    else if (cell->exposed & ~cell->doubtful & carried)
      conflict(meeting, levels - 1, CONFLICT_WAR, cell->writer, cell->written, 1);
    /* What is not scratch storage is surely read later, but a local may be stored only because its address escaped. */
    else if (missed & ~cell->used & carried && !meeting->site->frame_slot)
      conflict(meeting, levels - 1, CONFLICT_WAW, cell->writer, cell->written, 1);
    else {
      conflict(meeting, levels - 1, CONFLICT_PRIVATE, cell->writer, cell->written, 1);
      if (!overwrite || ROW(tracer, CONFLICTS, conflict, overwrite - 1)->level != levels - 1)
        overwrite = conflict(meeting, levels - 1, CONFLICT_WAW, cell->writer, cell->written, 0);
    }
  }
  *cell = (struct cell){.written = tracer->clock,
                        .writer = meeting->site - plan.sites,
                        .overwrite = overwrite,
                        .exposed = (cell->exposed & kept) | (below(update ? tracer->depth : read_levels) & ~kept),
                        .doubtful = (cell->doubtful & kept) | ((tracer->gapped | readers) & ~kept),
                        .used = cell->used & kept,
                        .summed = update ? (cell->summed & kept) | (carried & cell->exposed) : 0,
                        .missed = missed};
}

static bool same(const struct cell *one, const struct cell *other) {
  uint64_t a[4], b[4];
  __builtin_memcpy(a, one, sizeof a);
  __builtin_memcpy(b, other, sizeof b);
  return !((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3]));
}

HOT void meet(const struct meeting *meeting, struct cell *cell) {
  if (meeting->site->write)
    write_cell(meeting, cell);
  else
    read_cell(meeting, cell);
}

/* Neighbouring cells mostly share one history, and so share one outcome. */
struct outcome {
  struct cell before, after;
  bool known;
};

HOT void meet_alike(const struct meeting *meeting, struct cell *cell, struct outcome *last) {
  if (last->known && same(cell, &last->before)) {
    *cell = last->after;
    return;
  }
  last->before = *cell;
  meet(meeting, cell);
  meeting->tracer->work += last->known;
  last->after = *cell;
  last->known = true;
}

/* A chunk that has been used from end to end often has one history again, and then needs one cell. */
static void join_cells(const struct meeting *meeting, const struct cell *cells, word count) {
  struct shadow *shadow = meeting->tracer->shadow;
  uint32_t *chunks = shadow->pages[meeting->access->page].chunks;
  while (--count && same(cells, cells + count))
    ;
  if (!count && shadow->cell_count < shadow->most_cells)
    resize_chunk(shadow, &chunks[(meeting->address - 1) >> CHUNK_BITS & (CHUNKS - 1)], CHUNK_BITS);
}

/* Returns how many cells it went through. */
static word meet_range(struct meeting *meeting, size_t size, struct outcome *last) {
  word cells = 0;
  for (uintptr_t end = meeting->address + size; meeting->address < end;) {
    uintptr_t chunk_end = (meeting->address | ((1 << CHUNK_BITS) - 1)) + 1, stop = end < chunk_end ? end : chunk_end;
    int bits = stop - meeting->address == 1 << CHUNK_BITS ? CHUNK_BITS : grain(meeting->address, stop);
    struct cell *cell = cell_of(meeting->tracer, meeting->access, meeting->address, &bits);
    word count = (stop - meeting->address) >> bits;
    for (word n = 0; n < count; n++, meeting->address += 1 << bits)
      meet_alike(meeting, cell + n, last);
    if (count > 1 && count << bits == 1 << CHUNK_BITS)
      join_cells(meeting, cell, count);
    cells += count;
  }
  return cells;
}

/* Strided loops are vectorised by loading the gaps too. */
COLD word meet_used_bytes(struct meeting *meeting, struct outcome *last) {
  uintptr_t start = meeting->address;
  word cells = 0;
  for (uint64_t used = meeting->site->used; used; used &= used + (used & -used)) {
    meeting->address = start + __builtin_ctzl(used);
    cells += meet_range(meeting, __builtin_ctzl(~(used >> __builtin_ctzl(used))), last);
  }
  return cells;
}

void shadow_access(struct tracer *tracer, struct access *access, const struct site *site, uintptr_t address,
                   size_t size) {
  struct meeting meeting = {tracer, access, site, address};
  if (site->used && site->lanes == 1) {
    tracer->work += meet_used_bytes(&meeting, &(struct outcome){.known = false}) / 2;
    return;
  }
  int bits = grain(address, size);
  if (size == 1u << bits) {
    struct cell *cell = cell_of(tracer, access, address, &bits);
    if (size == 1u << bits) {
      meet(&meeting, cell);
      return;
    }
  }
  tracer->work += meet_range(&meeting, size, &(struct outcome){.known = false}) / CELLS_PER_WORK;
}

void shadow_sweep(struct tracer *tracer, const struct swept *swept, word count) {
  struct meeting meeting = {tracer, swept->access, swept->site, swept->address};
  struct outcome last = {.known = false};
  word size = swept->access->size, reach = (count - 1) * swept->step, cells = 0;
  if (__builtin_labs(swept->step) <= size && !swept->site->used) {
    meeting.address += reach < 0 ? reach : 0;
    cells = meet_range(&meeting, size + __builtin_labs(reach), &last);
  } else
    for (word trip = 0; trip < count; trip++) {
      meeting.address = swept->address + trip * swept->step;
      cells += swept->site->used ? 2 * meet_used_bytes(&meeting, &last) : 1 + meet_range(&meeting, size, &last);
    }
  tracer->work += cells / CELLS_PER_WORK;
}
