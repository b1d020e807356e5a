/* Keeps each function that a runtime generates, with its lines, in the file "generated", and makes it a module whose
   path is "[generated]" and its offset there. collect/generated.py reads them. */
#include "../common/method.h"
#include "survey.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { FILE_BYTES = 256 << 20 };

static struct store {
  uint64_t used;
  char bytes[];
} * store;

void generated_start(void) {
  struct store *parents = store;
  if (!getenv("INTEL_JIT_PROFILER64"))
    return;
  store = agent_map_file("generated", FILE_BYTES, NULL);
  if (store && parents)
    memcpy(store, parents, sizeof *store + parents->used);
  if (parents)
    munmap(parents, FILE_BYTES);
}

/* All is copied now, since a runtime may free its code before the program ends. */
EXPORT void tui_advisor_generated(const struct method *method) {
  if (!store || !method->name || !method->size)
    return;
  const void *parts[] = {method->name, method->source ? method->source : "", method->lines, method->code};
  uint64_t sizes[] = {strlen(parts[0]), strlen(parts[1]), method->lines ? 8ul * method->line_count : 0, method->size};
  uint64_t whole = sizeof sizes + sizes[0] + sizes[1] + sizes[2] + sizes[3], offset = store->used;
  do {
    if (sizeof *store + offset + whole > FILE_BYTES)
      return;
  } while (
      !__atomic_compare_exchange_n(&store->used, &offset, offset + whole, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  char *at = mempcpy(store->bytes + offset, sizes, sizeof sizes), path[40];
  for (int part = 0; part < 4; part++)
    if (sizes[part])
      at = mempcpy(at, parts[part], sizes[part]);
  snprintf(path, sizeof path, "[generated]%lu", sizeof *store + offset);
  stacks_add_generated((uintptr_t)method->code, method->size, path);
}
