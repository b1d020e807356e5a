/* Symbol look-up without dlsym, which allocates, locks, and is itself interposed by some passes. */
#include "agent.h"

#include <link.h>

uint64_t agent_dynamic_value(const struct link_map *object, int64_t tag) {
  for (const Elf64_Dyn *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag)
      return entry->d_un.d_val;
  return 0;
}

void *agent_dynamic_address(const struct link_map *object, int64_t tag) {
  uint64_t address = agent_dynamic_value(object, tag);
  /* The loader relocates the entries in place, unless the section is read-only. */
  return (void *)(address && address < object->l_addr ? address + object->l_addr : address);
}

/* Not strcmp, which may be what is being looked up. */
static bool same_text(const char *one, const char *other) {
  while (*one && *one == *other)
    one++, other++;
  return *one == *other;
}

static void *definition(const struct link_map *object, uint32_t index, const char *name) {
  const Elf64_Sym *symbol = (Elf64_Sym *)agent_dynamic_address(object, DT_SYMTAB) + index;
  const char *names = agent_dynamic_address(object, DT_STRTAB);
  const Elf64_Half *versions = agent_dynamic_address(object, DT_VERSYM);
  bool superseded = versions && versions[index] & 0x8000;
  if (symbol->st_shndx == SHN_UNDEF || superseded || !same_text(names + symbol->st_name, name))
    return NULL;
  void *address = (void *)(object->l_addr + symbol->st_value);
  return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((void *(*)(void))address)() : address;
}

void *agent_symbol_in(const struct link_map *object, const char *name) {
  void *found = NULL;
  const uint32_t *table = agent_dynamic_address(object, DT_GNU_HASH);
  if (!table) {
    table = agent_dynamic_address(object, DT_HASH);
    for (uint32_t index = 1; table && index < table[1] && !found; index++)
      found = definition(object, index, name);
    return found;
  }
  uint32_t hash = 5381, bucket_count = table[0], first_hashed = table[1], bloom_words = table[2];
  for (const char *letter = name; *letter; letter++)
    hash = hash * 33 + (unsigned char)*letter;
  const uint32_t *buckets = table + 4 + 2 * bloom_words, *chain = buckets + bucket_count - first_hashed;
  for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index && !found; index++) {
    if ((chain[index] | 1) == (hash | 1))
      found = definition(object, index, name);
    if (chain[index] & 1)
      break;
  }
  return found;
}

const struct link_map *agent_library(void) {
  const struct link_map *object = _r_debug.r_map;
  while (object && object->l_ld != _DYNAMIC)
    object = object->l_next;
  return object;
}

void *agent_next(const char *symbol) {
  const struct link_map *object = agent_library();
  void *found = NULL;
  while (!found && object && (object = object->l_next))
    found = agent_symbol_in(object, symbol);
  return found;
}
