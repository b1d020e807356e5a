/* Files mapped into the program, so that what was gathered is on disk however it ends. System calls are made directly:
   libc's wrappers are cancellation points, and a pass may interpose them. */
#include "image.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE = 4096, MOST_MAPPINGS = 1 << 14 };

static char own_folder[4096 + 256], rank_page[sizeof own_folder];
static struct { uintptr_t start, end; } mappings[MOST_MAPPINGS];
static unsigned mapping_count;

bool files_open_folder(const char *folder, int rank) {
  char host[128] = "";
  gethostname(host, sizeof host - 1);
  snprintf(rank_page, sizeof rank_page, "%s/images/%s.rank%d", folder, host, rank);
  for (int image_of_pid = 0;; image_of_pid++) {
    snprintf(own_folder, sizeof own_folder, "%s/images/%s.%d.%d", folder, host, getpid(), image_of_pid);
    if (syscall(SYS_mkdir, own_folder, 0777) == 0)
      return true;
    if (errno != EEXIST)
      return false;
  }
}

static void *map(int fd, size_t bytes, void *at) {
  struct rlimit limit;
  void *start = MAP_FAILED;
  /* Growing a file past the limit raises SIGXFSZ. */
  if (fd >= 0 && getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes <= limit.rlim_cur && !syscall(SYS_ftruncate, fd, bytes))
    start = (void *)syscall(SYS_mmap, at, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | (at ? MAP_FIXED : 0), fd, 0);
  if (fd >= 0)
    syscall(SYS_close, fd);
  if (start == MAP_FAILED) {
    if (image)
      image->lost = 1;
    return NULL;
  }
  /* Read-ahead would fill the page cache with the zeros around each page that is touched. */
  syscall(SYS_madvise, start, bytes, MADV_RANDOM);
  unsigned row = __atomic_fetch_add(&mapping_count, 1, __ATOMIC_RELAXED) % MOST_MAPPINGS;
  mappings[row].start = (uintptr_t)start;
  mappings[row].end = (uintptr_t)start + bytes;
  return start;
}

void *agent_map_file(const char *name, size_t bytes, void *at) {
  int saved = errno;
  int parent = syscall(SYS_open, own_folder, O_PATH | O_CLOEXEC);
  void *start = map(syscall(SYS_openat, parent, name, O_RDWR | O_CREAT | O_CLOEXEC, 0666), bytes, at);
  syscall(SYS_close, parent);
  errno = saved;
  return start;
}

void *agent_map_rank_page(void) {
  return map(syscall(SYS_open, rank_page, O_RDWR | O_CREAT | O_CLOEXEC, 0666), PAGE, NULL);
}

static void *map_private(void *at, size_t bytes) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0);
  void *start = (void *)syscall(SYS_mmap, at, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
  return start == MAP_FAILED ? NULL : start;
}

void *agent_map_memory(size_t bytes) { return map_private(NULL, bytes); }

/* The first touch of a page for which the disk has no room raises SIGBUS. */
static bool on_bus_error(siginfo_t *info, ucontext_t *context) {
  (void)context;
  uintptr_t address = (uintptr_t)info->si_addr;
  for (unsigned row = 0; info->si_code == BUS_ADRERR && row < mapping_count && row < MOST_MAPPINGS; row++)
    if (mappings[row].start <= address && address < mappings[row].end) {
      if (!map_private((void *)(address & -PAGE), PAGE))
        return false;
      if (image && address - (uintptr_t)image >= PAGE && image->started)
        image->lost = 1;
      return true;
    }
  return false;
}

void files_guard(void) { agent_claim_signal(SIGBUS, on_bus_error); }
