/* Notes the first time that the program looks for, reads or changes each file, and how the file stood before. From
   that, collect/reruns.py judges whether running the program again would do the same work, and do no harm. */
#include "survey.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum use { LOOK = 1, READ, WRITE, APPEND, FORTRAN_OPEN, FORTRAN_REOPEN };
enum { MOST_USES = 1 << 15, SEEN_SLOTS = 2 * MOST_USES, MOST_UNITS = 1024 };

/* The file "file-uses". */
static struct uses {
  uint64_t count;
  struct record {
    int64_t moment, size, modified; /* the size is -1 if there was no file */
    int32_t use, was_read;          /* a Fortran unit */
    char path[992];
  } records[MOST_USES];
} * uses;

static uint64_t *seen;

/* Fortran opens every file for reading and writing, so only a read shows which it was meant for. */
static struct record *units[MOST_UNITS];

void file_uses_start(void) {
  if (uses)
    munmap(uses, sizeof *uses);
  if (!seen)
    seen = agent_map_memory(SEEN_SLOTS * sizeof *seen);
  memset(units, 0, sizeof units);
  uses = seen ? agent_map_file("file-uses", sizeof *uses, NULL) : NULL;
}

static bool is_new(const char *path, enum use use) {
  uint64_t hash = use;
  for (; *path; path++)
    hash = (hash ^ *path) * 0x9e3779b97f4a7c15 + 1;
  for (uint64_t probe = 0; probe < 64; probe++) {
    uint64_t found = 0, *slot = &seen[((hash >> 40) + probe) % SEEN_SLOTS];
    if (__atomic_compare_exchange_n(slot, &found, hash, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED) || found == hash)
      return !found;
  }
  return true;
}

static bool make_absolute(int folder, const char *path, char *whole, size_t room) {
  long length = 0;
  if (*path != '/') {
    char link[32] = "/proc/self/fd/", *digit = link + strlen(link);
    for (int power = 1000000; power; power /= 10)
      if (folder >= power || power == 1)
        *digit++ = '0' + folder / power % 10;
    length = folder == AT_FDCWD ? syscall(SYS_getcwd, whole, room) - 1 : syscall(SYS_readlink, link, whole, room - 1);
    if (length <= 0)
      return false;
    whole[length++] = '/';
  }
  return length + strlen(path) < room && strcpy(whole + length, path);
}

static bool is_systems(const char *path, enum use use) {
  static const char *const devices[] = {"/proc/", "/sys/", "/dev/"}, *const installed[] = {"/usr/", "/lib", "/etc/"};
  for (int row = 0; row < 3; row++)
    if (!strncmp(path, devices[row], strlen(devices[row])) ||
        (use == LOOK && !strncmp(path, installed[row], strlen(installed[row]))))
      return true;
  return false;
}

static struct record *note_whole(const char *path, enum use use) {
  struct stat file;
  if (is_systems(path, use) || !is_new(path, use))
    return NULL;
  bool exists = !syscall(SYS_stat, path, &file);
  uint64_t row = exists && !S_ISREG(file.st_mode) ? MOST_USES : __atomic_fetch_add(&uses->count, 1, __ATOMIC_RELAXED);
  if (row >= MOST_USES)
    return NULL;
  struct record *record = &uses->records[row];
  record->moment = agent_clock(CLOCK_REALTIME);
  record->size = exists ? file.st_size : -1;
  record->modified = exists ? file.st_mtim.tv_sec * 1000000000 + file.st_mtim.tv_nsec : 0;
  strcpy(record->path, path);
  record->use = use;
  return record;
}

static struct record *note(long folder, long name, enum use use) {
  char path[sizeof uses->records->path];
  struct record *record = NULL;
  int saved = errno;
  if (uses && name && *(char *)name && make_absolute(folder, (char *)name, path, sizeof path)) {
    record = note_whole(path, use);
    if (!record && use == FORTRAN_OPEN)
      record = note_whole(path, FORTRAN_REOPEN);
  }
  errno = saved;
  return record;
}

static bool is_fortran(void *caller) {
  int saved = errno;
  const char *name = uses ? frame_module_name(frame_at((uintptr_t)caller)) : "";
  errno = saved;
  return !strncmp(name, "libgfortran", 11) || !strncmp(name, "libifcore", 9);
}

static struct record *note_open(long folder, long name, int flags, void *caller) {
  int mode = flags & O_ACCMODE;
  if (flags & (O_DIRECTORY | O_PATH))
    return NULL;
  if (fortran_appends)
    flags |= O_APPEND;
  if (flags & O_EXCL)
    note(folder, name, LOOK);
  if (mode == O_RDWR && !(flags & (O_TRUNC | O_APPEND)) && is_fortran(caller))
    return note(folder, name, FORTRAN_OPEN);
  if (mode != O_WRONLY && !(flags & O_TRUNC))
    note(folder, name, READ);
  if (mode != O_RDONLY)
    note(folder, name, flags & O_APPEND && !(flags & O_TRUNC) ? APPEND : WRITE);
  return NULL;
}

static void note_stream(long name, long mode) {
  const char *letters = (const char *)mode;
  int flags = strchr(letters, '+') ? O_RDWR : *letters == 'r' ? O_RDONLY : O_WRONLY;
  flags |= (*letters == 'w' ? O_TRUNC : 0) | (*letters == 'a' ? O_APPEND : 0) | (strchr(letters, 'x') ? O_EXCL : 0);
  note_open(AT_FDCWD, name, flags, NULL);
}

/* Fortran's OPEN asks whether the file is already open under another name; INQUIRE also calls `access`. */
static void note_stat(long folder, long name, void *caller) {
  if (!is_fortran(caller))
    note(folder, name, LOOK);
}

/* All of these take at most five integers or pointers, so one signature forwards them. */
#define INTERPOSE(name, before, after)                                                                                 \
  EXPORT long interposed_##name(long, long, long, long, long) __asm__(#name);                                          \
  long interposed_##name(long a, long b, long c, long d, long e) {                                                     \
    static long (*next)(long, long, long, long, long);                                                                 \
    before;                                                                                                            \
    next = next ? next : agent_next(#name);                                                                            \
    long result = next(a, b, c, d, e);                                                                                 \
    after;                                                                                                             \
    return result;                                                                                                     \
  }
#define CALLER __builtin_return_address(0)
#define WATCH(name, before) INTERPOSE(name, before, )
#define WATCH_64(name, before) WATCH(name, before) WATCH(name##64, before)
#define OPENS(name, folder, path, flags)                                                                               \
  INTERPOSE(name, struct record *unit = note_open((int)folder, path, flags, CALLER),                                   \
            if ((unsigned)result < MOST_UNITS) units[(unsigned)result] = unit)

OPENS(open, AT_FDCWD, a, b)
OPENS(open64, AT_FDCWD, a, b)
OPENS(__open_2, AT_FDCWD, a, b)
OPENS(__open64_2, AT_FDCWD, a, b)
OPENS(openat, a, b, c)
OPENS(openat64, a, b, c)
OPENS(__openat_2, a, b, c)
OPENS(__openat64_2, a, b, c)
WATCH(read, if ((unsigned)a < MOST_UNITS && units[(unsigned)a] && is_fortran(CALLER)) units[(unsigned)a]->was_read = 1)
WATCH_64(fopen, note_stream(a, b))
WATCH_64(freopen, note_stream(a, b))
WATCH_64(creat, note(AT_FDCWD, a, WRITE))
WATCH_64(truncate, note(AT_FDCWD, a, WRITE))
WATCH(unlink, note(AT_FDCWD, a, WRITE))
WATCH(remove, note(AT_FDCWD, a, WRITE))
WATCH(unlinkat, note((int)a, b, WRITE))
WATCH(rename, (note(AT_FDCWD, a, READ), note(AT_FDCWD, a, WRITE), note(AT_FDCWD, b, WRITE)))
WATCH(renameat, (note((int)a, b, READ), note((int)a, b, WRITE), note((int)c, d, WRITE)))
WATCH(renameat2, (note((int)a, b, READ), note((int)a, b, WRITE), note((int)c, d, WRITE)))
WATCH(access, note(AT_FDCWD, a, LOOK))
WATCH(eaccess, note(AT_FDCWD, a, LOOK))
WATCH(faccessat, note((int)a, b, LOOK))
WATCH(statx, note((int)a, b, LOOK))
WATCH_64(stat, note_stat(AT_FDCWD, a, CALLER))
WATCH_64(lstat, note_stat(AT_FDCWD, a, CALLER))
WATCH_64(fstatat, note_stat((int)a, b, CALLER))
WATCH_64(__xstat, note_stat(AT_FDCWD, b, CALLER))
WATCH_64(__lxstat, note_stat(AT_FDCWD, b, CALLER))
WATCH_64(__fxstatat, note_stat((int)b, c, CALLER))
