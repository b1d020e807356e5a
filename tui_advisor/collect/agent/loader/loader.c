#include "loader.h"
#include "../common/agent.h"
#include <asm/prctl.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE = 4096, JUMP_SIZE = 5 };
#define REACH ((1l << 31) - (16l << 20)) /* of a 32-bit displacement, less a margin */

struct copy copies[MOST_MODULES];
int copy_count;
bool loader_started;

bool loader_open(void) {
  unsigned long base = 0;
  syscall(SYS_arch_prctl, ARCH_GET_GS, &base);
  if (base) {
    agent_note("The program uses the %gs register itself, so it cannot be instrumented.");
    return false;
  }
  DIR *folder = opendir(agent_folder());
  for (struct dirent *entry; folder && copy_count < MOST_MODULES && (entry = readdir(folder));) {
    const char *ending = strrchr(entry->d_name, '.');
    size_t bytes;
    if (ending && !strcmp(ending, ".plan") && (copies[copy_count].plan = map_input(entry->d_name, &bytes)))
      copy_count++;
  }
  if (folder)
    closedir(folder);
  return copy_count;
}

static bool has_build_id(const struct dl_phdr_info *module, const struct plan *plan) {
  for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++)
    if (segment->p_type == PT_NOTE && memmem((void *)(module->dlpi_addr + segment->p_vaddr), segment->p_memsz,
                                             SECTION(plan, build_id), plan->build_id.size))
      return true;
  return false;
}

static bool is_for(const struct dl_phdr_info *module, const struct plan *plan) {
  if (plan->build_id.size)
    return has_build_id(module, plan);
  static char path[PATH_MAX]; /* the loader's lock is held, and the stack may be small */
  return realpath(*module->dlpi_name ? module->dlpi_name : "/proc/self/exe", path) &&
         !strcmp(path, SECTION(plan, path));
}

static char *map_at(uintptr_t address, size_t bytes) {
  long got = syscall(SYS_mmap, address, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (got != -1 && got != (long)address)
    syscall(SYS_munmap, got, bytes);
  return got == (long)address ? (char *)address : NULL;
}

/* Free memory within reach of the whole module: just below it, or else as far above as can be, clear of the heap. */
static char *map_near(intptr_t low, intptr_t high, size_t bytes) {
  intptr_t step = (bytes + PAGE - 1) & -PAGE, stride = step < 1 << 20 ? 1 << 20 : step;
  char *image = NULL;
  low &= -PAGE;
  for (intptr_t at = low - step; !image && at >= 1 << 16 && high - at < REACH; at -= stride)
    image = map_at(at, bytes);
  for (intptr_t at = low + REACH - step; !image && at > high; at -= stride)
    image = map_at(at, bytes);
  return image;
}

static bool fix(char *image, const struct plan *plan, struct section fixups, int64_t amount, size_t width) {
  const uint32_t *offsets = (const void *)((const char *)plan + fixups.offset);
  for (size_t n = 0; n < fixups.size / sizeof *offsets; n++) {
    int64_t wide;
    int32_t narrow;
    memcpy(width == 8 ? (void *)&wide : (void *)&narrow, image + offsets[n], width);
    wide = (width == 8 ? wide : narrow) + amount;
    if (width == 4 && wide != (int32_t)wide)
      return false;
    memcpy(image + offsets[n], &wide, width);
  }
  return true;
}

static bool protect_code(const struct dl_phdr_info *module, int more) {
  bool done = true;
  for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++)
    if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_X | PF_W)) == PF_X) {
      uintptr_t start = module->dlpi_addr + segment->p_vaddr, first = start & -PAGE;
      done &= !mprotect((void *)first, start + segment->p_memsz - first, PROT_READ | PROT_EXEC | more);
    }
  return done;
}

static const char *const FORBIDDEN = "this system does not let code be changed in memory";

const char *loader_place(const struct plan *plan, uintptr_t bias, uintptr_t low, uintptr_t high,
                         void (*amend)(char *image, const struct plan *, uintptr_t bias), char **placed) {
  char *image = *placed = map_near(bias + low, bias + high, plan->image.size);
  if (!image)
    return "there is no free memory near it";
  memcpy(image, SECTION(plan, image), plan->image.size);
  if (amend)
    amend(image, plan, bias);
  int64_t distance = bias - (uintptr_t)image;
  const char *obstacle = NULL;
  if (!fix(image, plan, plan->to_module, distance, 4) || !fix(image, plan, plan->from_module, -distance, 4) ||
      !fix(image, plan, plan->own_pointers, (intptr_t)image, 8) || !fix(image, plan, plan->module_pointers, bias, 8))
    obstacle = "its data is out of reach of any free memory";
  else if (mprotect(image, plan->image.size, PROT_READ | PROT_EXEC))
    obstacle = FORBIDDEN;
  if (obstacle)
    syscall(SYS_munmap, image, plan->image.size);
  return obstacle;
}

void loader_patch(struct copy *copy, uintptr_t bias, char *image) {
  const struct patch *patches = SECTION(copy->plan, patches);
  copy->bias = bias;
  copy->image = image;
  pass_module(copy);
  for (const struct patch *patch = patches; patch < patches + COUNT(copy->plan, patches, *patch); patch++) {
    char *jump = (char *)bias + patch->original;
    int32_t displacement = image + patch->copy - (jump + JUMP_SIZE);
    memcpy(jump + 1, &displacement, sizeof displacement);
    __atomic_store_n(jump, 0xe9, __ATOMIC_RELEASE); /* last, for threads that wait at a trap there */
  }
}

/* Returns what stood in the way, or NULL. */
static const char *install(struct copy *copy, const struct dl_phdr_info *module) {
  const struct patch *patches = SECTION(copy->plan, patches);
  uintptr_t bias = module->dlpi_addr, low = UINTPTR_MAX, high = 0;
  for (const struct patch *patch = patches; patch < patches + COUNT(copy->plan, patches, *patch); patch++)
    if (memcmp((char *)bias + patch->original, patch->bytes, JUMP_SIZE))
      return "its code in memory is not that of its file";
  for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++)
    if (segment->p_type == PT_LOAD) {
      low = segment->p_vaddr < low ? segment->p_vaddr : low;
      /* Data beyond reach (-mcmodel=medium) is not addressed by displacements. */
      high = segment->p_vaddr + segment->p_memsz < REACH ? segment->p_vaddr + segment->p_memsz : high;
    }
  char *image;
  const char *obstacle =
      protect_code(module, PROT_WRITE) ? loader_place(copy->plan, bias, low, high, NULL, &image) : FORBIDDEN;
  if (!obstacle)
    loader_patch(copy, bias, image);
  protect_code(module, 0);
  return obstacle;
}

/* A module that was unloaded and loaded again at the same place has lost its patches. */
static bool still_patched(const struct copy *copy) {
  const struct patch *first = SECTION(copy->plan, patches);
  return !copy->plan->patches.size || memcmp((char *)copy->bias + first->original, first->bytes, JUMP_SIZE);
}

static int visit(struct dl_phdr_info *module, size_t size, void *seen) {
  (void)size;
  static unsigned long long changes;
  if (!*(bool *)seen) {
    if (changes == module->dlpi_adds + module->dlpi_subs)
      return 1;
    changes = module->dlpi_adds + module->dlpi_subs;
    *(bool *)seen = true;
    for (struct copy *copy = copies; copy < copies + copy_count; copy++)
      copy->present = false;
  }
  for (struct copy *copy = copies; copy < copies + copy_count; copy++) {
    if (copy->refused || copy->present || copy->plan->surveyed.size || !is_for(module, copy->plan))
      continue;
    copy->present = true;
    if (copy->image && copy->bias == module->dlpi_addr && still_patched(copy))
      continue;
    char *stale = __atomic_exchange_n(&copy->image, NULL, __ATOMIC_SEQ_CST);
    if (stale)
      syscall(SYS_munmap, stale, copy->plan->image.size);
    const char *obstacle = install(copy, module);
    if (obstacle) {
      static char text[PATH_MAX + 100];
      snprintf(text, sizeof text, "%s was not instrumented: %s.", (const char *)SECTION(copy->plan, path), obstacle);
      agent_note(text);
      copy->refused = true;
    }
  }
  return 0;
}

/* The walk holds the loader's lock, which also keeps two threads from patching at once. */
static void patch_new_modules(void) {
  int error = errno;
  bool seen = false;
  if (loader_started)
    NEXT(dl_iterate_phdr)(visit, &seen);
  errno = error;
}

void loader_start(void) {
  loader_started = true;
  patch_new_modules();
}

/* dlopen cannot be wrapped, since it searches by its caller's address. What it loads is reached through dlsym, which
   is also particular about its caller but needs nothing done afterwards, and so can be jumped to. */
__attribute__((used)) static void *before_dlsym(void) {
  static void *next;
  patch_new_modules();
  return next ? next : (next = agent_next("dlsym"));
}

DIVERT_DLSYM(before_dlsym);

uint64_t loader_call_site(const void *address) {
  for (const struct copy *copy = copies; copy < copies + copy_count; copy++) {
    uintptr_t offset = (uintptr_t)address - (uintptr_t)copy->image;
    if (!copy->image || offset >= copy->plan->unwind)
      continue;
    const struct call_return *calls = SECTION(copy->plan, returns);
    size_t low = 0, high = COUNT(copy->plan, returns, struct call_return);
    while (high - low > 1)
      *(calls[(low + high) / 2].copy <= offset ? &low : &high) = (low + high) / 2;
    return high ? copy->plan->tag + calls[low].original - 1 : 0;
  }
  return 0;
}
