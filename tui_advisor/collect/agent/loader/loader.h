/* Maps instrumented copies next to their modules, and patches the originals to lead into them. */
#ifndef LOADER_H
#define LOADER_H
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct section {
  uint64_t offset, size;
};

/* Written by rewriter/linker.py. */
struct plan {
  uint64_t tag;
  uint64_t unwind; /* where the image's .eh_frame_hdr starts, after its code */
  struct section build_id, path, image;
  struct section to_module, from_module, own_pointers, module_pointers; /* fixups: offsets in the image */
  struct section patches, returns, extra;
  struct section surveyed, address_fields; /* of a generated function */
};

struct patch {
  uint32_t original, copy;
  uint8_t bytes[8]; /* what it overwrites */
};

struct call_return {
  uint32_t copy, original;
};

struct address_field {
  uint32_t copy, original, size;
};

struct copy {
  const struct plan *plan;
  uintptr_t bias;       /* of the module, while `image` is set */
  char *volatile image; /* NULL while the module is not loaded */
  bool present, refused;
  uint8_t *generated, *awaited; /* where a generated function is; the same until its first call */
};

#define SECTION(plan, name) ((const void *)((const char *)(plan) + (plan)->name.offset))
#define COUNT(plan, name, type) ((plan)->name.size / sizeof(type))

enum { MOST_MODULES = 1024 };
extern struct copy copies[MOST_MODULES];
extern int copy_count;

/* Reads the plans. False if there are none, or if the program has its own use for %gs. */
bool loader_open(void);

/* Patches the modules that are loaded now, and later ones as they appear. Every thread needs its %gs by then. */
void loader_start(void);
extern bool loader_started;

/* Maps a plan's code within reach of its module's addresses `low` to `high`, letting `amend` change it before the
   fixups. Returns what stood in the way, or NULL. */
const char *loader_place(const struct plan *plan, uintptr_t bias, uintptr_t low, uintptr_t high,
                         void (*amend)(char *image, const struct plan *, uintptr_t bias), char **image);

/* Leads the module, whose code must be writable, into its placed copy. */
void loader_patch(struct copy *copy, uintptr_t bias, char *image);

/* Each library defines this. It is called just before a module is patched. */
void pass_module(const struct copy *copy);

/* The tagged address of the call that returns to `address`, if that is in a copy; else 0. */
uint64_t loader_call_site(const void *address);

void set_thread_area(void *area);

/* Zeroed private memory, of which only the touched pages cost anything. NULL on failure. */
void *reserve(size_t bytes);

/* A file from the scratch folder, mapped privately. NULL if there is none. */
void *map_input(const char *name, size_t *bytes);

/* Whether that thread of this process has ended for good, its destructors included. */
bool thread_is_gone(int tid);

static inline void lock(volatile char *held) {
  while (__atomic_test_and_set(held, __ATOMIC_ACQUIRE))
    sched_yield();
}

static inline void unlock(volatile char *held) { __atomic_clear(held, __ATOMIC_RELEASE); }
#endif
