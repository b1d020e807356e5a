/* gfortran opens a file for appending as it opens any other, so only its OPEN statement tells them apart. */
#include "survey.h"

#include <string.h>
#include <strings.h>

enum { HAS_ACCESS = 1 << 10, HAS_POSITION = 1 << 13 };

/* The start of `st_parameter_open` in libgfortran.so.5 (gcc 8 and later). */
struct open_statement {
  uint32_t flags;
  char other_fields[84];
  size_t access_length;
  const char *access;
  char form_and_blank[32];
  const char *position;
  size_t position_length;
};

THREAD_LOCAL bool fortran_appends;

static bool is_append(const char *text, size_t length) { return length >= 6 && !strncasecmp(text, "append", 6); }

EXPORT void _gfortran_st_open(struct open_statement *statement) {
  void (*next)(struct open_statement *) = next_for_caller(__func__, __builtin_return_address(0));
  if (agent_folder() && strstr(frame_module_name(frame_at((uintptr_t)next)), ".so.5"))
    fortran_appends = (statement->flags & HAS_ACCESS && is_append(statement->access, statement->access_length)) ||
                      (statement->flags & HAS_POSITION && is_append(statement->position, statement->position_length));
  next(statement);
  fortran_appends = false;
}
