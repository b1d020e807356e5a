/* System calls made directly, since the trace library hides some of libc's wrappers. */
#include "../common/agent.h"
#include "loader.h"
#include <asm/prctl.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void set_thread_area(void *area) { syscall(SYS_arch_prctl, ARCH_SET_GS, area); }

static void *map_private(size_t bytes, int flags, int descriptor) {
  long memory = syscall(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | flags, descriptor, 0);
  return memory == -1 ? NULL : (void *)memory;
}

void *reserve(size_t bytes) { return map_private(bytes, MAP_ANONYMOUS | MAP_NORESERVE, -1); }

void *map_input(const char *name, size_t *bytes) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", agent_folder(), name);
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return NULL;
  *bytes = lseek(descriptor, 0, SEEK_END);
  void *memory = map_private(*bytes, 0, descriptor);
  close(descriptor);
  return memory;
}

bool thread_is_gone(int tid) { return syscall(SYS_tgkill, getpid(), tid, 0) && errno == ESRCH; }
