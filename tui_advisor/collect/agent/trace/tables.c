#include "tracer.h"
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HEADER = 8 * sizeof(word) };

bool table_open(struct table *table, const char *name, int number, size_t width, size_t capacity) {
  *table = (struct table){.width = width, .capacity = capacity};
  snprintf(table->name, sizeof table->name, "%s-%d", name, number);
  return (table->file = agent_map_file(table->name, HEADER + width * capacity, NULL));
}

bool table_reopen(struct table *table) {
  size_t used = HEADER + table->width * table_count(table);
  void *kept = reserve(used);
  if (!kept)
    return false;
  memcpy(kept, table->file, used);
  bool done = agent_map_file(table->name, HEADER + table->width * table->capacity, table->file);
  if (done)
    memcpy(table->file, kept, used);
  syscall(SYS_munmap, kept, used);
  return done;
}

word find_row(struct tracer *tracer, int table, uint64_t key, bool *fresh) {
  key = mix(key, table);
  size_t at = key >> (64 - INDEX_BITS);
  while (tracer->index[at].key && tracer->index[at].key != key)
    at = (at + 1) % (1 << INDEX_BITS);
  struct slot *slot = &tracer->index[at];
  if ((*fresh = !slot->key)) {
    if ((slot->row = table_add(&tracer->tables[table], 1)) < 0) {
      tracer->exhausted = true;
      *fresh = false;
    } else
      slot->key = key;
  }
  return slot->row;
}
