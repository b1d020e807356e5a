/* The library that INTEL_JIT_PROFILER64 names: numba, SYCL and Intel's OpenCL report the code that they generate to it.
   It stands apart from the survey's library, in which these two names would hide functions of the program. */
#include "../common/agent.h"

enum { METHOD_LOADED = 13, SAMPLING_ON = 1 };

EXPORT __attribute__((weak)) void tui_advisor_generated(const void *method);

EXPORT int Initialize(void) { return SAMPLING_ON; }

EXPORT int NotifyEvent(int event, const void *data) {
  if (event == METHOD_LOADED && tui_advisor_generated)
    tui_advisor_generated(data);
  return 1;
}
