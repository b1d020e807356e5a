/* Finds an address's row in a module's call frame table (DWARF 5 section 6.4, and the LSB's .eh_frame). */
#include "unwind.h"

#include <string.h>

enum { OP_DEREF = 0x06, OP_PLUS_UCONST = 0x23, OP_LIT0 = 0x30, OP_BREG0 = 0x70 };
enum { OMITTED = 0xff, PC_RELATIVE = 0x10, SIGNED_4 = 0x0b, TABLE_RELATIVE = 0x30 };

typedef const uint8_t *bytes;

#define TAKE(type, at)                                                                                                 \
  ({                                                                                                                   \
    type value_;                                                                                                       \
    memcpy(&value_, *(at), sizeof value_);                                                                             \
    *(at) += sizeof value_;                                                                                            \
    value_;                                                                                                            \
  })

static int64_t take_leb(bytes *at, bool is_signed) {
  uint64_t value = 0;
  unsigned shift = 0;
  uint8_t byte;
  do {
    byte = *(*at)++;
    value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
    shift += 7;
  } while (byte & 0x80);
  return is_signed && byte & 0x40 && shift < 64 ? value | ~0ull << shift : value;
}

static uint64_t take_unsigned(bytes *at) { return take_leb(at, false); }
static int64_t take_signed(bytes *at) { return take_leb(at, true); }

static uint64_t take_pointer(bytes *at, uint8_t encoding) {
  if (encoding == OMITTED)
    return 0;
  uint64_t base = (encoding & 0x70) == PC_RELATIVE ? (uint64_t)*at : 0;
  switch (encoding & 0x0f) {
  case 0x01:
    return base + take_unsigned(at);
  case 0x02:
    return base + TAKE(uint16_t, at);
  case 0x03:
    return base + TAKE(uint32_t, at);
  case 0x09:
    return base + take_signed(at);
  case 0x0a:
    return base + TAKE(int16_t, at);
  case SIGNED_4:
    return base + TAKE(int32_t, at);
  default:
    return base + TAKE(uint64_t, at);
  }
}

static bytes find_fde(bytes header, uintptr_t address) {
  if (header[0] != 1 || header[3] != (TABLE_RELATIVE | SIGNED_4))
    return NULL;
  bytes at = header + 4;
  take_pointer(&at, header[1]);
  uint64_t low = 0, high = take_pointer(&at, header[2]);
  const struct { int32_t start, fde; } *entries = (const void *)at;
  while (low < high) {
    uint64_t middle = (low + high) / 2;
    if ((uintptr_t)header + entries[middle].start <= address)
      low = middle + 1;
    else
      high = middle;
  }
  return low ? header + entries[low - 1].fde : NULL;
}

struct cie {
  uint64_t code_factor;
  int64_t data_factor;
  uint8_t pointer_encoding;
  bool augmented, signal_frame;
  bytes program, end;
};

static bool read_cie(bytes at, struct cie *cie) {
  uint32_t length = TAKE(uint32_t, &at);
  cie->end = at + length;
  if (length == UINT32_MAX || TAKE(uint32_t, &at))
    return false;
  const char *augmentation = (const char *)++at;
  at += strlen(augmentation) + 1;
  cie->code_factor = take_unsigned(&at);
  cie->data_factor = take_signed(&at);
  if (take_unsigned(&at) != RIP)
    return false;
  cie->augmented = *augmentation == 'z';
  uint64_t skipped = cie->augmented ? take_unsigned(&at) : 0;
  cie->program = at + skipped;
  for (const char *letter = augmentation; *letter; letter++) {
    uint8_t encoding = strchr("LPR", *letter) ? *at++ : 0;
    if (*letter == 'R')
      cie->pointer_encoding = encoding;
    if (*letter == 'P')
      take_pointer(&at, encoding);
    cie->signal_frame |= *letter == 'S';
  }
  return cie->augmented || !*augmentation;
}

static struct saved *saved_in(struct rule *rule, uint64_t number) {
  return number == RBX ? &rule->rbx : number == RBP ? &rule->rbp : number == RIP ? &rule->rip : NULL;
}

static void save(struct rule *rule, uint64_t number, int how, uint64_t base, int64_t offset) {
  struct saved *saved = saved_in(rule, number);
  if (saved)
    *saved = (struct saved){offset, offset == (int16_t)offset && base <= RIP ? how : LOST, base};
}

/* Compilers and libc use few expressions: a register plus an offset, perhaps loaded from, and the PLT's. */
static void read_cfa_expression(struct rule *rule, bytes at, bytes end) {
  rule->cfa = NO_RULE;
  rule->base = *at++ - OP_BREG0;
  if (rule->base > RIP)
    return;
  rule->offset = take_signed(&at);
  rule->addend = 0;
  if (at == end) {
    rule->cfa = CFA_REGISTER;
  } else if (*at == OP_BREG0 + RIP && end - at == 9) {
    rule->cfa = CFA_PLT;
    rule->addend = at[4] - OP_LIT0;
  } else if (*at++ == OP_DEREF) {
    if (at < end && *at == OP_PLUS_UCONST)
      at++, rule->addend = take_unsigned(&at);
    rule->cfa = at == end ? CFA_LOADED : NO_RULE;
  }
}

static void read_saved_expression(struct rule *rule, uint64_t number, bytes at, bytes end) {
  uint8_t base = *at++ - OP_BREG0;
  int64_t offset = base <= RIP ? take_signed(&at) : 0;
  save(rule, number, at == end ? AT_REGISTER : LOST, base, offset);
}

static void define_cfa(struct rule *rule, uint64_t base) {
  rule->cfa = base <= RIP ? CFA_REGISTER : NO_RULE;
  rule->base = base;
}

/* Runs the instructions that take effect within `distance` bytes of the function's start. */
static bool run(const struct cie *cie, bytes at, bytes end, int64_t distance, struct rule *rule) {
  struct rule initial = *rule, remembered[6];
  unsigned depth = 0;
  while (at < end && distance >= 0) {
    uint8_t code = *at++, operation = code & 0xc0 ? code & 0xc0 : code;
    bool names_register = operation && strchr("\x05\x06\x07\x08\x09\x0c\x0d\x10\x11\x12\x14\x15\x16", operation);
    uint64_t number = names_register ? take_unsigned(&at) : code & 0x3fu, length;
    switch (operation) {
    case 0x00: /* nop */
      break;
    case 0x40: /* advance_loc */
      distance -= number * cie->code_factor;
      break;
    case 0x02: /* advance_loc1 */
      distance -= TAKE(uint8_t, &at) * cie->code_factor;
      break;
    case 0x03: /* advance_loc2 */
      distance -= TAKE(uint16_t, &at) * cie->code_factor;
      break;
    case 0x04: /* advance_loc4 */
      distance -= TAKE(uint32_t, &at) * cie->code_factor;
      break;
    case 0x80: /* offset */
    case 0x05: /* offset_extended */
      save(rule, number, AT_CFA, 0, take_unsigned(&at) * cie->data_factor);
      break;
    case 0x11: /* offset_extended_sf */
      save(rule, number, AT_CFA, 0, take_signed(&at) * cie->data_factor);
      break;
    case 0xc0: /* restore */
    case 0x06: /* restore_extended */
      if (saved_in(rule, number))
        *saved_in(rule, number) = *saved_in(&initial, number);
      break;
    case 0x07: /* undefined */
      save(rule, number, UNDEFINED, 0, 0);
      break;
    case 0x08: /* same_value */
      save(rule, number, UNCHANGED, 0, 0);
      break;
    case 0x09: /* register */
      save(rule, number, IN_REGISTER, take_unsigned(&at), 0);
      break;
    case 0x0a: /* remember_state */
      if (depth == sizeof remembered / sizeof *remembered)
        return false;
      remembered[depth++] = *rule;
      break;
    case 0x0b: /* restore_state */
      if (!depth)
        return false;
      *rule = remembered[--depth];
      break;
    case 0x0c: /* def_cfa */
      define_cfa(rule, number), rule->offset = take_unsigned(&at);
      break;
    case 0x12: /* def_cfa_sf */
      define_cfa(rule, number), rule->offset = take_signed(&at) * cie->data_factor;
      break;
    case 0x0d: /* def_cfa_register */
      define_cfa(rule, number);
      break;
    case 0x0e: /* def_cfa_offset */
      rule->offset = take_unsigned(&at);
      break;
    case 0x13: /* def_cfa_offset_sf */
      rule->offset = take_signed(&at) * cie->data_factor;
      break;
    case 0x0f: /* def_cfa_expression */
      length = take_unsigned(&at);
      read_cfa_expression(rule, at, at + length);
      at += length;
      break;
    case 0x10: /* expression */
      length = take_unsigned(&at);
      read_saved_expression(rule, number, at, at + length);
      at += length;
      break;
    case 0x16: /* val_expression */
      length = take_unsigned(&at);
      save(rule, number, LOST, 0, 0);
      at += length;
      break;
    case 0x14: /* val_offset */
    case 0x15: /* val_offset_sf */
      take_unsigned(&at), save(rule, number, LOST, 0, 0);
      break;
    case 0x2e: /* GNU_args_size */
      take_unsigned(&at);
      break;
    default:
      return false;
    }
  }
  return true;
}

struct rule find_rule(const struct module *module, uintptr_t address) {
  struct rule rule = {0}, none = {0};
  struct cie cie = {0};
  bytes table = module->search_table;
  if (!memory_is_readable((uintptr_t)table) || memcmp(table, module->table_head, sizeof module->table_head))
    return none;
  bytes at = find_fde(table, address);
  if (!at)
    return none;
  uint32_t length = TAKE(uint32_t, &at);
  bytes body = at;
  if (length == UINT32_MAX || !read_cie(body - TAKE(uint32_t, &at), &cie))
    return none;
  uint64_t distance = address - take_pointer(&at, cie.pointer_encoding);
  if (distance >= take_pointer(&at, cie.pointer_encoding & 0x0f))
    return none;
  uint64_t skipped = cie.augmented ? take_unsigned(&at) : 0;
  rule.signal_frame = cie.signal_frame;
  if (!run(&cie, cie.program, cie.end, 0, &rule) || !run(&cie, at + skipped, body + length, distance, &rule))
    return none;
  return rule;
}
