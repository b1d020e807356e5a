/* Runtime calls on the host, with a sample of their stacks. */
#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "log.h"

/* Walking a stack costs as much as a launch, so quick calls that recur have theirs taken only now and then. */
#define FIRST_STACKS 32
#define STACK_PERIOD 61
#define SLOW_CALL_NS 100000
#define SUBJECTS 1021

#define CONTENT_PIECES 8
#define PIECE_WORDS 8
#define SMALLEST_HASHED_COPY (256 << 10)

THREAD_LOCAL volatile int call_depth;
static THREAD_LOCAL struct call current;
static uint32_t counts[SUBJECTS]; /* races only shift which calls get a stack */

static void take_stack(int64_t since) {
  current.stack = current_stack();
  __atomic_fetch_add(&header->overhead, now() - since, __ATOMIC_RELAXED);
}

struct call *enter_call(blob function, uintptr_t subject, uint32_t correlation) {
  if (call_depth++ || !header)
    return NULL;
  current = (struct call){.start = now(), .correlation = correlation, .thread = this_thread(), .function = function};
  watch_this_thread();
  uint32_t count = counts[(subject + function) % SUBJECTS]++;
  if (count < FIRST_STACKS || count % STACK_PERIOD == 0)
    take_stack(current.start);
  return &current;
}

void leave_call(void) {
  if (call_depth == 1 && header && current.start) {
    current.end = now();
    if (!current.stack && current.end - current.start > SLOW_CALL_NS)
      take_stack(current.end);
    add_call(&current);
    current.start = 0;
  }
  if (call_depth)
    call_depth--;
}

/* Through the kernel, because a pointer said to be the host's may be the device's, or wrong. */
static uint32_t hash_content(const char *source, size_t bytes) {
  uint64_t words[CONTENT_PIECES * PIECE_WORDS], sum = 0;
  struct iovec local = {words, sizeof words}, pieces[CONTENT_PIECES];
  size_t piece = sizeof words / CONTENT_PIECES, step = (bytes - piece) / (CONTENT_PIECES - 1);
  for (int i = 0; i < CONTENT_PIECES; i++)
    pieces[i] = (struct iovec){(char *)source + i * step, piece};
  int saved = errno;
  ssize_t got = process_vm_readv(getpid(), &local, 1, pieces, CONTENT_PIECES, 0);
  errno = saved;
  if (got != sizeof words)
    return 0;
  bool uniform = true; /* samples that are all alike may have missed all that matters in a sparse array */
  for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
    sum = (sum ^ words[i]) * 0x9e3779b97f4a7c15u;
    uniform &= words[i] == words[0];
  }
  return uniform ? 0 : sum >> 32;
}

void describe_copy(struct call *call, const void *destination, const void *source, size_t bytes, bool from_host) {
  if (!call)
    return;
  call->source = (uintptr_t)source;
  call->destination = (uintptr_t)destination;
  if (from_host && bytes >= SMALLEST_HASHED_COPY)
    call->content = hash_content(source, bytes);
}
