/* A function that a runtime generated, as agent/jit passes it on to a pass's `tui_advisor_generated`. */
#include <stdint.h>

struct method { /* iJIT_Method_Load */
  unsigned id;
  const char *name;
  const void *code;
  unsigned size, line_count;
  const uint64_t *lines; /* pairs of 32 bits: where a line's code ends, and the line */
  unsigned class_id;
  const char *class_file, *source;
};
