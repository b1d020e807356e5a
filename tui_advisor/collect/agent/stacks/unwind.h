/* Between the files of stacks/. */
#ifndef UNWIND_H
#define UNWIND_H
#include "stacks.h"

struct module {
  uintptr_t start, end; /* of its code; both 0 while it is not loaded */
  uintptr_t bias;
  const uint8_t *search_table; /* .eh_frame_hdr, or NULL */
  uint64_t table_head[2];      /* its first bytes, by which a silent unloading is noticed */
  bool hidden, generated;
};

/* `look_again` re-reads the process's memory map if the address is in no known module. */
const struct module *module_at(uintptr_t address, bool look_again);
frame_t frame_in(const struct module *module, uintptr_t address);

bool memory_is_readable(uintptr_t address);

/* Where the caller's value of a register is. */
struct saved {
  int16_t offset;
  enum __attribute__((packed)) { UNCHANGED, UNDEFINED, LOST, AT_CFA, AT_REGISTER, IN_REGISTER } how;
  uint8_t base;
};

/* One row of the call frame table, cut down to what finds callers. */
struct rule {
  enum __attribute__((packed)) { NO_RULE, CFA_REGISTER, CFA_LOADED, CFA_PLT } cfa;
  uint8_t base;
  int16_t addend; /* after the load; in a PLT, the offset in each entry from which it has pushed a word */
  int32_t offset;
  struct saved rbx, rbp, rip;
  uint32_t signal_frame;
};

struct rule find_rule(const struct module *module, uintptr_t address);
#endif
