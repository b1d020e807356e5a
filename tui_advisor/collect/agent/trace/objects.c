/* Memory objects, shared by all threads: which one an address is in, and where it came from. */
#include "tracer.h"
#include <pthread.h>

/* A site's first blocks are objects of their own. The rest, such as the rows of a matrix, are pooled in one more. */
enum { SINGLE_BLOCKS = 48, MOST_RANGES = 1 << 20, SITES = 1 << 14 };

/* A node of a treap, ordered by address. */
struct range {
  struct extent extent;
  struct range *sides[2];
};

struct allocation_site {
  uint64_t key;
  uint32_t objects[SINGLE_BLOCKS + 1];
};

struct table objects;
volatile word object_generation = 1;
static volatile char objects_lock;
static struct range *root, *ranges, *free_ranges;
static size_t range_count, site_count;
static struct allocation_site *sites;

static void hold(void) { lock(&objects_lock); }
static void release(void) { unlock(&objects_lock); }

/* What other fork handlers allocate in between cannot be recorded. */
static void before_fork(void) {
  hold();
  own_allocations = true;
}

static void after_fork(void) {
  own_allocations = false;
  release();
}

bool objects_open(void) {
  ranges = reserve(MOST_RANGES * sizeof *ranges);
  sites = reserve(SITES * sizeof *sites);
  pthread_atfork(before_fork, after_fork, after_fork);
  if (!ranges || !sites || !table_open(&objects, "object", 0, sizeof(struct object), MOST_OBJECTS))
    return false;
  *OBJECT(table_add(&objects, 1)) = (struct object){OBJECT_OTHER, .context = -1, .blocks = 2};
  return true;
}

static word add_object(enum object_kind kind, word site, word context) {
  word row = table_add(&objects, 1);
  if (row < 0)
    return 0;
  *OBJECT(row) = (struct object){kind, site, context, .blocks = 1};
  return row;
}

word object_create(enum object_kind kind, word site) {
  hold();
  word row = add_object(kind, site, -1);
  release();
  return row;
}

static uint64_t priority(const struct range *range) { return mix(range->extent.low, 0); }

static void insert(struct range *range) {
  struct range **link = &root;
  while (*link && priority(*link) > priority(range))
    link = &(*link)->sides[(*link)->extent.low < range->extent.low];
  struct range *rest = *link, **ends[2] = {&range->sides[0], &range->sides[1]};
  for (*link = range; rest;) {
    bool later = rest->extent.low > range->extent.low;
    *ends[later] = rest;
    ends[later] = &rest->sides[!later];
    rest = rest->sides[!later];
  }
  *ends[0] = *ends[1] = NULL;
}

static void remove_range(uintptr_t address) {
  struct range **link = &root;
  while (*link && (*link)->extent.low != address)
    link = &(*link)->sides[(*link)->extent.low < address];
  struct range *range = *link;
  if (!range)
    return;
  struct range *sides[2] = {range->sides[0], range->sides[1]};
  while (sides[0] && sides[1]) {
    bool later = priority(sides[1]) > priority(sides[0]);
    *link = sides[later];
    link = &sides[later]->sides[!later];
    sides[later] = *link;
  }
  *link = sides[0] ? sides[0] : sides[1];
  OBJECT(range->extent.object)->live_bytes -= range->extent.high - address;
  OBJECT(range->extent.object)->live_blocks--;
  range->sides[0] = free_ranges;
  free_ranges = range;
  object_generation++;
}

struct extent object_at(uintptr_t address) {
  struct extent found = {0, INTPTR_MAX, 0};
  hold();
  for (const struct range *range = root; range && !found.object;) {
    if (address < range->extent.low)
      found.high = range->extent.low;
    else if (address < range->extent.high)
      found = range->extent;
    else
      found.low = range->extent.high;
    range = range->sides[range->extent.low < address];
  }
  release();
  if (!found.object) { /* the space between objects holds stacks too */
    uintptr_t near = address & -(1 << 16);
    found.low = found.low > near ? found.low : near;
    found.high = found.high < near + (1 << 16) ? found.high : near + (1 << 16);
  }
  return found;
}

/* A block takes the place of a freed one from its site, so that a buffer allocated in every step stays one object. */
static word object_for(enum object_kind kind, word site, word context) {
  if (kind == OBJECT_STATIC)
    return add_object(kind, site, -1);
  uint64_t key = mix(mix(site, kind), context);
  size_t at = (key >> 32) % SITES;
  while (sites[at].key && sites[at].key != key)
    at = (at + 1) % SITES;
  if (!sites[at].key && ++site_count > SITES / 2)
    return 0;
  sites[at].key = key;
  uint32_t *object = sites[at].objects;
  while (object < sites[at].objects + SINGLE_BLOCKS && *object && OBJECT(*object)->live_blocks)
    object++;
  return *object ? *object : (*object = add_object(kind, site, context));
}

void object_born(enum object_kind kind, word site, word context, uintptr_t address, size_t size) {
  hold();
  remove_range(address);
  word row = free_ranges || range_count < MOST_RANGES ? object_for(kind, site, context) : 0;
  if (row) {
    struct range *range = free_ranges ? free_ranges : &ranges[range_count++];
    free_ranges = free_ranges ? free_ranges->sides[0] : NULL;
    range->extent = (struct extent){address, address + size, row};
    insert(range);
    struct object *object = OBJECT(row);
    object->births += !object->live_blocks++;
    object->live_bytes += size;
    object->size = object->live_bytes > object->size ? object->live_bytes : object->size;
    object->blocks = object->live_blocks > object->blocks ? object->live_blocks : object->blocks;
    object_generation++;
  }
  release();
}

void object_died(uintptr_t address) {
  hold();
  remove_range(address);
  release();
}
