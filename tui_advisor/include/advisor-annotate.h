/* Marks that describe how a serial program could be threaded, for `tui-advisor collect dependencies` and `suitability`.

   They need no library and do nothing outside the tool, where each costs one predictable branch.
   Define ANNOTATE_EXPAND_NULL to remove them altogether. Part of tui-advisor; MIT licence. */
#ifndef ADVISOR_ANNOTATE_H
#define ADVISOR_ANNOTATE_H

#if defined(ANNOTATE_EXPAND_NULL) || !defined(__linux__) || !defined(__GNUC__)
#define ADVISOR_MARK_(kind, name, address, size) {}
#else
#include <errno.h>
#include <stddef.h>
#include <sys/auxv.h>

struct advisor_mark_ {
  int kind, line, id, name_length;
  const char *name, *file;
};
typedef void (*advisor_recorder_)(struct advisor_mark_ *, size_t, size_t);
/* Volatile, or the compiler makes one copy of a loop for each way that its marks could go. */
static volatile advisor_recorder_ advisor_record_;

/* No kernel has this key, so libc answers 0. The tool's agent answers with its recorder. */
__attribute__((constructor)) static void advisor_connect_(void) {
  int error = errno;
  advisor_record_ = (advisor_recorder_)getauxval(0x74756961);
  errno = error;
}

#define ADVISOR_MARK_(kind, name, address, size)                                                     \
  {                                                                                                  \
    if (__builtin_expect(advisor_record_ != 0, 0)) {                                                 \
      static struct advisor_mark_ advisor_here_ = {kind, __LINE__, 0, sizeof name - 1, name, __FILE__}; \
      advisor_record_(&advisor_here_, (size_t)(address), (size_t)(size));                            \
    }                                                                                                \
  }
#endif

/* The tasks of a site may run side by side, and its end waits for them all. */
#define ANNOTATE_SITE_BEGIN(...) ADVISOR_MARK_(0, #__VA_ARGS__, 0, 0)
#define ANNOTATE_SITE_END(...) ADVISOR_MARK_(1, "", 0, 0)
#define ANNOTATE_TASK_BEGIN(...) ADVISOR_MARK_(2, #__VA_ARGS__, 0, 0)
#define ANNOTATE_TASK_END(...) ADVISOR_MARK_(3, "", 0, 0)
/* First in a loop's body: each iteration is a task. */
#define ANNOTATE_ITERATION_TASK(...) ADVISOR_MARK_(4, #__VA_ARGS__, 0, 0)
/* The current task stands for this many. */
#define ANNOTATE_AGGREGATE_TASK(count) ADVISOR_MARK_(5, "", 0, count)

/* A planned lock, known by any address or number. It locks nothing. */
#define ANNOTATE_LOCK_ACQUIRE(address) ADVISOR_MARK_(6, "", address, 0)
#define ANNOTATE_LOCK_RELEASE(address) ADVISOR_MARK_(7, "", address, 0)

/* Nothing is recorded in between; or no dependence is reported. */
#define ANNOTATE_DISABLE_COLLECTION_PUSH ADVISOR_MARK_(8, "", 0, 0)
#define ANNOTATE_DISABLE_COLLECTION_POP ADVISOR_MARK_(9, "", 0, 0)
#define ANNOTATE_DISABLE_OBSERVATION_PUSH ADVISOR_MARK_(10, "", 0, 0)
#define ANNOTATE_DISABLE_OBSERVATION_POP ADVISOR_MARK_(11, "", 0, 0)

/* A counter or an accumulator that you will deal with, so that it is not reported; or storage whose every use is. */
#define ANNOTATE_INDUCTION_USES(address, size) ADVISOR_MARK_(12, "", address, size)
#define ANNOTATE_REDUCTION_USES(address, size) ADVISOR_MARK_(13, "", address, size)
#define ANNOTATE_OBSERVE_USES(address, size) ADVISOR_MARK_(14, "", address, size)
#define ANNOTATE_CLEAR_USES(address) ADVISOR_MARK_(15, "", address, 0)

/* For a custom allocator: earlier uses of the block are forgotten. */
#define ANNOTATE_RECORD_ALLOCATION(address, size) ADVISOR_MARK_(16, "", address, size)
#define ANNOTATE_RECORD_DEALLOCATION(address) ADVISOR_MARK_(17, "", address, 0)
#endif
