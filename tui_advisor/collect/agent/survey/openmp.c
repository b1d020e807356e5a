/* Stands between the program and the calls by which libgomp, libomp and libiomp5 fork threads. */
#include "survey.h"

#include <dlfcn.h>
#include <link.h>
#include <stdarg.h>
#include <string.h>

/* Calls `function` with `count` integer arguments. At least six must be readable. */
uint64_t call_with(void *function, const uint64_t *arguments, uint64_t count);
__asm__(".pushsection .text; .globl call_with; .hidden call_with; .type call_with, @function; call_with:"
        ".cfi_startproc; push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16;"
        "mov %rsp, %rbp; .cfi_def_cfa_register rbp; mov %rdi, %r11; mov %rsi, %r10;"
        "cmp $6, %rdx; jbe 2f; test $1, %dl; jz 1f; push %rax;"
        "1: cmp $6, %rdx; jbe 2f; dec %rdx; push (%r10,%rdx,8); jmp 1b;"
        "2: mov (%r10), %rdi; mov 8(%r10), %rsi; mov 16(%r10), %rdx; mov 24(%r10), %rcx;"
        "mov 32(%r10), %r8; mov 40(%r10), %r9; xor %eax, %eax; call *%r11;"
        "leave; .cfi_def_cfa rsp, 8; ret; .cfi_endproc; .size call_with, .-call_with; .popsection");

static bool starts_with(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

/* The entry in the runtime to which the loader has bound the caller's other OpenMP calls. */
static void *bound_entry(const struct link_map *caller, int64_t table, int64_t table_size, const char *name) {
  const Elf64_Sym *symbols = agent_dynamic_address(caller, DT_SYMTAB);
  const char *names = agent_dynamic_address(caller, DT_STRTAB);
  const Elf64_Rela *relocations = agent_dynamic_address(caller, table);
  for (size_t row = 0; row < agent_dynamic_value(caller, table_size) / sizeof *relocations; row++) {
    const char *import = names + symbols[ELF64_R_SYM(relocations[row].r_info)].st_name;
    if (starts_with(import, "omp_") || starts_with(import, "GOMP_") || starts_with(import, "__kmpc_")) {
      const struct link_map *runtime = object_at(*(void **)(caller->l_addr + relocations[row].r_offset));
      if (runtime && runtime != caller && runtime->l_ld != _DYNAMIC && agent_symbol_in(runtime, name))
        return agent_symbol_in(runtime, name);
    }
  }
  return NULL;
}

/* A region must not be forked by one runtime and run by another. */
static void *late_entry(const char *name, void *body) {
  const struct link_map *caller = object_at(body);
  void *entry = NULL;
  if (caller && !(entry = bound_entry(caller, DT_JMPREL, DT_PLTRELSZ, name)))
    entry = bound_entry(caller, DT_RELA, DT_RELASZ, name);
  return entry ? entry : next_for_caller(name, body);
}

static const struct link_map *linked_runtime; /* loaded with the program, and so first in every look-up */

void openmp_start(void) {
  void *entry = agent_next("GOMP_parallel");
  linked_runtime = entry ? object_at(entry) : NULL;
}

static void *find_entry(const char *name, void **linked, void *body) {
  static struct { uint64_t check, entry; } cache[1024];
  if (*linked || (linked_runtime && (*linked = agent_symbol_in(linked_runtime, name))))
    return *linked;
  uint64_t key = ((uint64_t)body >> 12) * 0x9e3779b97f4a7c15 + (uint64_t)name * 0xbf58476d1ce4e5b9 + modules_generation;
  uint64_t entry = __atomic_load_n(&cache[key >> 54].entry, __ATOMIC_RELAXED);
  if ((cache[key >> 54].check ^ entry) != key) {
    cache[key >> 54].entry = entry = (uint64_t)late_entry(name, body);
    cache[key >> 54].check = key ^ entry;
  }
  return (void *)entry;
}

static uint64_t fork_threads(void *entry, const uint64_t *arguments, uint64_t count) {
  struct thread *thread = this_thread;
  if (!thread || thread->nesting == DEEPEST_NESTING)
    return call_with(entry, arguments, count);
  struct fork *fork = &thread->forks[thread->nesting++];
  fork->master = thread;
  registers_here(&fork->registers);
  __atomic_store_n(&fork->sequence, (fork->sequence + 1) | 1, __ATOMIC_RELEASE);
  uint64_t result = call_with(entry, arguments, count);
  __atomic_store_n(&fork->sequence, fork->sequence + 1, __ATOMIC_RELEASE);
  thread->nesting--;
  return result;
}

/* None has more than eight arguments, and the first is the region's body. */
#define FORKS(name)                                                                                                    \
  EXPORT uint64_t name(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g,             \
                       uint64_t h) {                                                                                   \
    static void *linked;                                                                                               \
    return fork_threads(find_entry(#name, &linked, (void *)a), (uint64_t[]){a, b, c, d, e, f, g, h}, 8);               \
  }

FORKS(GOMP_parallel)
FORKS(GOMP_parallel_reductions)
FORKS(GOMP_parallel_sections)
FORKS(GOMP_parallel_loop_static)
FORKS(GOMP_parallel_loop_dynamic)
FORKS(GOMP_parallel_loop_guided)
FORKS(GOMP_parallel_loop_runtime)
FORKS(GOMP_parallel_loop_nonmonotonic_dynamic)
FORKS(GOMP_parallel_loop_nonmonotonic_guided)
FORKS(GOMP_parallel_loop_nonmonotonic_runtime)
FORKS(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

EXPORT void __kmpc_fork_call(void *location, int shared, void *body, ...) {
  static void *linked;
  uint64_t arguments[shared + 6];
  arguments[0] = (uint64_t)location, arguments[1] = shared, arguments[2] = (uint64_t)body;
  va_list list;
  va_start(list, body);
  for (int index = 0; index < shared; index++)
    arguments[3 + index] = va_arg(list, uint64_t);
  va_end(list);
  fork_threads(find_entry("__kmpc_fork_call", &linked, body), arguments, shared + 3);
}

static bool is_runtime(frame_t frame) {
  const char *name = frame_module_name(frame);
  return starts_with(name, "libgomp") || starts_with(name, "libomp.") || starts_with(name, "libomp-") ||
         starts_with(name, "libiomp");
}

/* A runtime starts its workers within the first fork that needs them, and keeps them for that master. */
void *pass_thread_legacy(void *routine) {
  struct thread *thread = this_thread;
  bool is_worker = thread && thread->nesting && is_runtime(frame_at((uintptr_t)routine));
  return is_worker ? &thread->forks[thread->nesting - 1] : NULL;
}

bool openmp_waits(const frame_t *frames, int count) {
  for (int at = 0; at < count; at++) {
    const char *name = frame_module_name(frames[at]);
    if (!starts_with(name, "libc.") && !starts_with(name, "libc-") && !starts_with(name, "libpthread"))
      return is_runtime(frames[at]);
  }
  return false;
}
