/* Watches the allocator: a new block is a new object, and has no past in shadow memory. */
#include "tracer.h"
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { LEAST_BLOCK = 512, LEAST_MAPPING = 1 << 16 }; /* smaller ones are not told apart */
enum { LUMP = 4096 };

volatile bool heap_watched;
THREAD_LOCAL bool own_allocations;

/* A signal handler that is traced in here would wait for a lock that its own thread holds. */
static word begin(void) {
  struct tracer *tracer = own_tracer;
  own_allocations = true;
  word armed = tracer ? __atomic_exchange_n(&tracer->area->armed, 0, __ATOMIC_RELAXED) : 0;
  if (armed)
    finish_block(tracer);
  return armed;
}

static void end(word armed) {
  if (armed)
    own_tracer->area->armed = armed;
  own_allocations = false;
}

/* Small blocks make up object 0. Threads add to its size in lumps, so as not to contend for it. */
static void count_small_block(word change) {
  static THREAD_LOCAL word bytes, blocks;
  bytes += change;
  blocks += change > 0 ? 1 : -1;
  if (bytes > -LUMP && bytes < LUMP)
    return;
  struct object *all = OBJECT(0);
  word live_bytes = __atomic_add_fetch(&all->live_bytes, bytes, __ATOMIC_RELAXED);
  word live_blocks = __atomic_add_fetch(&all->live_blocks, blocks, __ATOMIC_RELAXED);
  if (live_bytes > all->size)
    all->size = live_bytes, all->blocks = live_blocks;
  bytes = blocks = 0;
}

static void *born(enum object_kind kind, void *block, size_t size, const void *caller) {
  if (!heap_watched || own_allocations || !block)
    return block;
  struct tracer *tracer = own_tracer;
  word armed = begin();
  if (tracer && tracer == checked_tracer)
    races_forget((uintptr_t)block, size);
  if (tracer)
    shadow_forget(tracer->shadow, (uintptr_t)block, size);
  if (kind == OBJECT_HEAP ? size >= LEAST_BLOCK || malloc_usable_size(block) >= LEAST_BLOCK : size >= LEAST_MAPPING) {
    const struct frame *frame = tracer ? &tracer->frames[tracer->frame_count - 1] : NULL;
    word site = armed ? frame->site : (word)loader_call_site(caller);
    object_born(kind, site, tracer && !tracer->number ? frame->context : -1, (uintptr_t)block, size);
  } else if (kind == OBJECT_HEAP)
    count_small_block(malloc_usable_size(block));
  end(armed);
  return block;
}

static void died(void *block, bool large) {
  if (heap_watched && !own_allocations && large) {
    word armed = begin();
    object_died((uintptr_t)block);
    end(armed);
  }
}

static void freed(void *block) {
  if (!block || !heap_watched)
    return;
  word size = malloc_usable_size(block);
  died(block, size >= LEAST_BLOCK);
  if (size < LEAST_BLOCK)
    count_small_block(-size);
}

#define BORN(block, size) born(OBJECT_HEAP, block, size, __builtin_return_address(0))

EXPORT void *malloc(size_t size) { return BORN(NEXT(malloc)(size), size); }
EXPORT void *calloc(size_t count, size_t size) { return BORN(NEXT(calloc)(count, size), count * size); }
EXPORT void *aligned_alloc(size_t alignment, size_t size) { return BORN(NEXT(aligned_alloc)(alignment, size), size); }
EXPORT void *memalign(size_t alignment, size_t size) { return BORN(NEXT(memalign)(alignment, size), size); }

EXPORT int posix_memalign(void **block, size_t alignment, size_t size) {
  int error = NEXT(posix_memalign)(block, alignment, size);
  if (!error)
    BORN(*block, size);
  return error;
}

EXPORT void *realloc(void *block, size_t size) {
  freed(block);
  return BORN(NEXT(realloc)(block, size), size);
}

EXPORT void free(void *block) {
  freed(block);
  NEXT(free)(block);
}

static void *map(void *address, size_t size, int protection, int flags, int descriptor, off_t offset,
                 const void *caller) {
  void *memory = NEXT(mmap)(address, size, protection, flags, descriptor, offset);
  if (memory != MAP_FAILED && protection && !(flags & MAP_STACK))
    born(OBJECT_MAPPED, memory, size, caller);
  return memory;
}

EXPORT void *mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset) {
  return map(address, size, protection, flags, descriptor, offset, __builtin_return_address(0));
}

EXPORT void *mmap64(void *address, size_t size, int protection, int flags, int descriptor, off64_t offset) {
  return map(address, size, protection, flags, descriptor, offset, __builtin_return_address(0));
}

EXPORT int munmap(void *address, size_t size) {
  died(address, size >= LEAST_MAPPING);
  return NEXT(munmap)(address, size);
}
