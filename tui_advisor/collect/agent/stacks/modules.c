/* The loaded modules, from the kernel's memory map: the loader's own list cannot be read without its lock. */
#include "unwind.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_MODULES = 4096 };

/* The file "modules"; collect/modules.py reads it. */
static struct listing {
  uint64_t count;
  struct record {
    int64_t inode, size, modified, build_id_length;
    uint8_t build_id[64];
    char path[1024];
  } records[MOST_MODULES];
} * listing;

static struct module modules[MOST_MODULES];
static unsigned module_count;
static bool scanning;
static int64_t next_scan;
uint32_t modules_generation;

/* The kernel copies the mask in before it looks at the operation, which here is none that it knows. */
bool memory_is_readable(uintptr_t address) {
  return address >= 4096 && syscall(SYS_rt_sigprocmask, -1, address & -8, NULL, 8) < 0 && errno == EINVAL;
}

static const struct module *known_module_at(uintptr_t address) {
  for (unsigned row = 0, count = __atomic_load_n(&module_count, __ATOMIC_ACQUIRE); row < count; row++)
    if (modules[row].start <= address && address < modules[row].end)
      return &modules[row];
  return NULL;
}

static void read_build_id(struct record *record, const uint8_t *notes, const Elf64_Phdr *segment) {
  size_t padding = segment->p_align == 8 ? 7 : 3;
  for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= segment->p_filesz;) {
    const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + at);
    size_t body = (at + sizeof *note + note->n_namesz + padding) & ~padding;
    at = (body + note->n_descsz + padding) & ~padding;
    if (at <= segment->p_filesz && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
        !memcmp(note + 1, "GNU", 4) && note->n_descsz <= sizeof record->build_id)
      memcpy(record->build_id, notes + body, record->build_id_length = note->n_descsz);
  }
}

static bool read_headers(uintptr_t base, struct module *module, struct record *record) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)base;
  if (!memory_is_readable(base) || memcmp(header->e_ident, ELFMAG, SELFMAG) ||
      header->e_ident[EI_CLASS] != ELFCLASS64 ||
      !memory_is_readable(base + header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) - 1))
    return false;
  const Elf64_Phdr *segments = (const Elf64_Phdr *)(base + header->e_phoff), *end = segments + header->e_phnum;
  for (const Elf64_Phdr *segment = end; segment-- > segments;)
    if (segment->p_type == PT_LOAD)
      module->bias = base - (segment->p_vaddr - segment->p_offset);
  for (const Elf64_Phdr *segment = segments; segment < end; segment++) {
    uintptr_t start = module->bias + segment->p_vaddr, last = start + segment->p_filesz - 1;
    if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
      module->start = module->start ? module->start : start;
      module->end = start + segment->p_memsz;
    } else if (segment->p_type == PT_NOTE && memory_is_readable(start) && memory_is_readable(last)) {
      read_build_id(record, (const uint8_t *)start, segment);
    } else if (segment->p_type == PT_GNU_EH_FRAME && segment->p_filesz >= 16 && memory_is_readable(last)) {
      module->search_table = (const uint8_t *)start;
      memcpy(module->table_head, module->search_table, sizeof module->table_head);
    }
  }
  return module->start;
}

/* Returns the module's row, or -1. One that is loaded again gets its old row, so the table does not fill up. */
static int add_module(uintptr_t base, int64_t inode, const char *path, bool *news) {
  static struct record record;
  struct module module = {0};
  struct stat file = {0};
  memset(&record, 0, sizeof record);
  if (!read_headers(base, &module, &record))
    return -1;
  syscall(SYS_stat, path, &file);
  record.inode = inode;
  record.size = file.st_size;
  record.modified = file.st_mtim.tv_sec * 1000000000 + file.st_mtim.tv_nsec;
  memcpy(record.path, path, strnlen(path, sizeof record.path - 1));
  module.hidden = *path == '[' || (module.start <= (uintptr_t)add_module && (uintptr_t)add_module < module.end);
  unsigned row = 0;
  while (row < module_count && (modules[row].end || memcmp(&listing->records[row], &record, sizeof record)))
    row++;
  if (row == MOST_MODULES)
    return -1;
  uintptr_t end = module.end;
  module.end = 0;
  modules[row] = module;
  __atomic_store_n(&modules[row].end, end, __ATOMIC_RELEASE);
  if (row == module_count) {
    listing->records[row] = record;
    listing->count = row + 1;
    __atomic_store_n(&module_count, row + 1, __ATOMIC_RELEASE);
  }
  *news = true;
  return row;
}

static uint64_t read_field(char **text, int radix) {
  uint64_t number = 0;
  for (; **text && **text != ' ' && (**text != '-' || radix != 16); ++*text)
    number = number * radix + (**text <= '9' ? **text - '0' : **text - 'a' + 10);
  *text += **text != 0;
  return number;
}

struct scan {
  uintptr_t base; /* the last mapping of the start of a file */
  int64_t inode;
  bool news;
  bool seen[MOST_MODULES];
};

static void unload(unsigned row) {
  modules[row].end = 0;
  __atomic_add_fetch(&modules_generation, 1, __ATOMIC_RELEASE);
}

/* START-END rwxp OFFSET DEVICE INODE PATH */
static void read_line(struct scan *scan, char *line) {
  uintptr_t start = read_field(&line, 16), end = read_field(&line, 16);
  bool executable = line[2] == 'x';
  read_field(&line, 10);
  uint64_t offset = read_field(&line, 16);
  read_field(&line, 10);
  int64_t inode = read_field(&line, 10);
  const char *path = line + strspn(line, " ");
  bool is_file = *path == '/' || !strcmp(path, "[vdso]");
  if (is_file && !offset && (inode != scan->inode || strncmp(path, "/dev/", 5)))
    scan->base = start, scan->inode = inode;
  if (!executable)
    return;
  for (unsigned row = 0; row < module_count; row++)
    if (modules[row].start < end && start < modules[row].end) {
      /* Code that was remapped onto huge pages or patched has no file, and is still the module's. */
      if (!is_file || listing->records[row].inode == inode) {
        scan->seen[row] = true;
        return;
      }
      unload(row);
    }
  int row = is_file && inode == scan->inode ? add_module(scan->base, inode, path, &scan->news) : -1;
  if (row >= 0)
    scan->seen[row] = true;
}

/* Returns whether a module was found. */
static bool read_memory_map(void) {
  static char text[16384];
  static struct scan scan;
  memset(&scan, 0, sizeof scan);
  int fd = syscall(SYS_open, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
  if (fd < 0)
    return false;
  long got;
  for (size_t kept = 0; (got = syscall(SYS_read, fd, text + kept, sizeof text - kept)) > 0;) {
    char *line = text, *end = text + kept + got;
    for (char *newline; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
      *newline = 0;
      read_line(&scan, line);
    }
    memmove(text, line, kept = end - line);
  }
  syscall(SYS_close, fd);
  for (unsigned row = 0; !got && row < module_count; row++)
    if (modules[row].end && !scan.seen[row] && !modules[row].generated)
      unload(row);
  return scan.news;
}

void stacks_list_modules(void) {
  if (!listing || __atomic_exchange_n(&scanning, true, __ATOMIC_ACQUIRE))
    return;
  int saved = errno;
  int64_t began = agent_clock(CLOCK_MONOTONIC), cpu = agent_clock(CLOCK_THREAD_CPUTIME_ID);
  /* Generated code is in no module however often we look, so looking in vain is held to 1% of the time. */
  next_scan = read_memory_map() ? 0 : began + 100 * (agent_clock(CLOCK_THREAD_CPUTIME_ID) - cpu);
  errno = saved;
  __atomic_store_n(&scanning, false, __ATOMIC_RELEASE);
}

void stacks_add_generated(uintptr_t start, size_t size, const char *path) {
  while (__atomic_exchange_n(&scanning, true, __ATOMIC_ACQUIRE))
    syscall(SYS_sched_yield);
  for (unsigned row = 0; row < module_count; row++)
    if (modules[row].start < start + size && start < modules[row].end)
      unload(row);
  if (listing && module_count < MOST_MODULES * 3 / 4) { /* the rest is kept for libraries */
    modules[module_count] = (struct module){start, start + size, start - 0x1000, .generated = true};
    strcpy(listing->records[module_count].path, path);
    listing->count = module_count + 1;
    __atomic_store_n(&module_count, module_count + 1, __ATOMIC_RELEASE);
  }
  __atomic_store_n(&scanning, false, __ATOMIC_RELEASE);
}

const struct module *module_at(uintptr_t address, bool look_again) {
  const struct module *module = known_module_at(address);
  if (module || !look_again || agent_clock(CLOCK_MONOTONIC) < next_scan)
    return module;
  stacks_list_modules();
  return known_module_at(address);
}

frame_t frame_in(const struct module *module, uintptr_t address) {
  return module ? (frame_t)(module - modules + 1) << 32 | (uint32_t)(address - module->bias) : 0;
}

frame_t frame_at(uintptr_t address) { return frame_in(module_at(address, true), address); }

const char *frame_module_name(frame_t frame) {
  const char *slash = frame && listing ? strrchr(listing->records[(frame >> 32) - 1].path, '/') : NULL;
  return slash ? slash + 1 : "";
}

void stacks_start(void) {
  struct listing *parents = listing;
  scanning = false;
  listing = agent_map_file("modules", sizeof *listing, NULL);
  if (listing && parents)
    memcpy(listing->records, parents->records, (listing->count = module_count) * sizeof(struct record));
  if (parents)
    munmap(parents, sizeof *parents);
  else
    stacks_list_modules();
}

EXPORT int dlclose(void *handle) {
  int status = NEXT(dlclose)(handle), saved = errno;
  for (unsigned row = 0; row < module_count; row++)
    if (modules[row].end && !memory_is_readable(modules[row].start))
      unload(row);
  next_scan = 0;
  errno = saved;
  return status;
}
