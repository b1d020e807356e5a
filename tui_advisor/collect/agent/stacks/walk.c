/* Walks a stack by the call frame tables, and by searching it where they are missing or wrong. */
#include "unwind.h"

#include <string.h>

enum { CACHE_BITS = 14, SMALL_FRAME = 512, LARGE_FRAME = 128 << 10, MOST_CANDIDATES = 24, MOST_SAVED = 16 };

struct place {
  frame_t frame;
  struct rule rule;
  uint64_t hidden;
};

/* Shared by all threads without a lock: an entry that is torn, stale or another address's fails its check. */
static struct entry {
  uint64_t check;
  union {
    struct place place;
    uint64_t words[sizeof(struct place) / 8];
  };
} cache[1 << CACHE_BITS];

static uint64_t check_of(const struct entry *entry, uint64_t key) {
  for (size_t word = 0; word < sizeof entry->words / 8; word++)
    key = (key ^ entry->words[word]) * 0x9e3779b97f4a7c15, key ^= key >> 32;
  return key;
}

static struct place place_at(uintptr_t address, bool look_again) {
  /* Neighbouring addresses share pages of the cache, so that a short run faults few of them in. */
  struct entry *slot = &cache[(address ^ address >> CACHE_BITS ^ address >> 2 * CACHE_BITS) % (1 << CACHE_BITS)];
  uint64_t key = address ^ (uint64_t)__atomic_load_n(&modules_generation, __ATOMIC_ACQUIRE) << 47;
  struct entry entry = *slot;
  __asm__ volatile("" ::: "memory");
  if (entry.check == check_of(&entry, key))
    return entry.place;
  const struct module *module = module_at(address, look_again);
  if (!module)
    return (struct place){0};
  entry.place = (struct place){frame_in(module, address), find_rule(module, address), module->hidden};
  entry.check = check_of(&entry, key);
  *slot = entry;
  return entry.place;
}

static bool load(struct walker *walker, uintptr_t address, uint64_t *value) {
  uint64_t page = address >> 12, *slot = &walker->readable[page % (sizeof walker->readable / 8)];
  if (address & 7 || !page || (*slot != page && !memory_is_readable(address)))
    return false;
  *slot = page;
  *value = *(const uint64_t *)address;
  return true;
}

static bool recover(struct walker *walker, const struct registers *registers, uint64_t cfa, struct saved saved,
                    int number, uint64_t *value) {
  int source = saved.how == UNCHANGED ? number : saved.base;
  bool known = registers->known >> source & 1;
  switch (saved.how) {
  case AT_CFA:
    return load(walker, cfa + saved.offset, value);
  case AT_REGISTER:
    return known && load(walker, registers->value[source] + saved.offset, value);
  case UNCHANGED:
  case IN_REGISTER:
    *value = registers->value[source];
    return known;
  default:
    return false;
  }
}

/* Turns the registers into the caller's, or leaves them as they are and returns false. */
static bool step(struct walker *walker, struct registers *registers, const struct rule *rule) {
  uint64_t *value = registers->value, rbx = 0, rbp = 0, rip;
  if (rule->cfa == NO_RULE || !(registers->known >> rule->base & 1))
    return false;
  uint64_t cfa = value[rule->base] + rule->offset;
  if (rule->cfa == CFA_PLT) {
    cfa += (int)(value[RIP] & 15) >= rule->addend ? 8 : 0;
  } else if (rule->cfa == CFA_LOADED) {
    if (!load(walker, cfa, &cfa))
      return false;
    cfa += rule->addend;
  }
  bool outward = cfa > value[RSP] || rule->signal_frame || rule->rip.how == IN_REGISTER;
  if (!outward || rule->rip.how == UNCHANGED || !recover(walker, registers, cfa, rule->rip, RIP, &rip))
    return false;
  uint32_t known = recover(walker, registers, cfa, rule->rbx, RBX, &rbx) << RBX |
                   recover(walker, registers, cfa, rule->rbp, RBP, &rbp) << RBP;
  value[RBX] = rbx, value[RBP] = rbp, value[RSP] = cfa, value[RIP] = rip;
  registers->known = known | 1 << RSP | 1 << RIP;
  registers->interrupted = rule->signal_frame;
  return true;
}

/* Follows the tables for as long as they lead somewhere. Leaves `registers` at the last frame that was believable. */
static int follow(struct walker *walker, struct registers *registers, frame_t *frames, int capacity, bool trusted) {
  int count = 0;
  struct place place = place_at(registers->value[RIP] - !registers->interrupted, trusted);
  for (int steps = 0; steps < capacity; steps++) {
    if (!place.hidden)
      frames[count++] = place.frame;
    walker->whole = place.rule.rip.how == UNDEFINED;
    uint64_t *value = registers->value, rbx = value[RBX], rbp = value[RBP], rsp = value[RSP];
    if (walker->whole || !step(walker, registers, &place.rule))
      return count;
    place = place_at(value[RIP] - !registers->interrupted, trusted);
    if (!place.frame) {
      value[RBX] = rbx, value[RBP] = rbp, value[RSP] = rsp;
      return count;
    }
  }
  registers->known = 0;
  return count;
}

static bool follows_call(uintptr_t address) {
  const struct module *module = address >> 47 || address < 4096 ? NULL : module_at(address, false);
  if (!module || address < module->start + 7 || !memory_is_readable(address - 7) || !memory_is_readable(address))
    return false;
  const uint8_t *code = (const uint8_t *)address;
  bool found = code[-5] == 0xe8;
  for (int length = 2; length <= 7; length++)
    found |= code[-length] == 0xff && (code[1 - length] & 0x38) == 0x10;
  return found;
}

/* Assembly kernels, as in BLAS, and generated code have no tables. A word on the stack is taken for their return
   address only if it follows a call, and the tables lead from it all the way to the thread's first frame. */
static int search(struct walker *walker, const struct registers *stuck, uint64_t start, uint64_t bytes, frame_t *frames,
                  int capacity) {
  uint64_t word;
  int candidates = 0;
  for (uint64_t at = start & -8; at < start + bytes && load(walker, at, &word); at += 8) {
    if (!follows_call(word))
      continue;
    /* If the callers need a frame pointer, it is either untouched or among the registers saved on entry. */
    for (int pushed = 0; pushed <= MOST_SAVED; pushed++) {
      struct registers caller = {.known = 1 << RBP | 1 << RSP | 1 << RIP};
      caller.value[RIP] = word, caller.value[RSP] = at + 8, caller.value[RBP] = stuck->value[RBP];
      if (pushed && (!load(walker, at - 8 * pushed, &caller.value[RBP]) || caller.value[RBP] - at > 1 << 24))
        continue;
      int count = follow(walker, &caller, frames, capacity, false);
      if (walker->whole)
        return count;
    }
    if (++candidates == MOST_CANDIDATES)
      break;
  }
  return 0;
}

int stack_walk(struct walker *walker, const struct registers *from, frame_t *frames, int capacity) {
  struct registers registers = *from;
  walker->whole = false;
  int count = follow(walker, &registers, frames, capacity, true);
  /* A large frame is littered with old return addresses, but its function keeps a pointer to its top. */
  uint64_t rsp = registers.value[RSP], starts[] = {rsp, registers.value[RBX], registers.value[RBP], rsp + SMALL_FRAME};
  for (int row = 0; row < 4 && !walker->whole && registers.known; row++)
    if (starts[row] - rsp < LARGE_FRAME)
      count += search(walker, &registers, starts[row], row < 3 ? SMALL_FRAME : LARGE_FRAME, frames + count,
                      capacity - count);
  return count;
}

void registers_of_signal(struct registers *registers, const ucontext_t *context) {
  static const uint8_t slots[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
                                  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  for (int number = 0; number <= RIP; number++)
    registers->value[number] = context->uc_mcontext.gregs[slots[number]];
  registers->known = (2 << RIP) - 1;
  registers->interrupted = true;
}
