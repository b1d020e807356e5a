/* Starts collect/gpu/python_sampler.py in a process that has a Python interpreter, through the stable C interface. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "log.h"

/* In a namespace of its own, and without writing a bytecode file. */
#define SCRIPT                                                                                                         \
  "exec(compile(__import__('pathlib').Path(__import__('os').environ['TUI_ADVISOR_PYTHON_SAMPLER']).read_bytes(),"      \
  " 'tui-advisor sampler', 'exec'), {'__name__': 'tui_advisor_sampler'})"

static int run_script(void *unused) {
  int (*run)(const char *) = NEXT(dlsym)(RTLD_DEFAULT, "PyRun_SimpleString");
  if (run && getenv("TUI_ADVISOR_PYTHON_SAMPLER"))
    run(SCRIPT);
  return (void)unused, 0;
}

/* This thread may hold the runtime's locks and lack the interpreter's, so the main thread does it when it can. */
void start_python_sampler(void) {
  int (*initialized)(void) = NEXT(dlsym)(RTLD_DEFAULT, "Py_IsInitialized");
  int (*schedule)(int (*)(void *), void *) = NEXT(dlsym)(RTLD_DEFAULT, "Py_AddPendingCall");
  if (initialized && schedule && initialized())
    schedule(run_script, NULL);
}

EXPORT int64_t tui_advisor_now(void) { return now(); }

/* The thread has been on this Python stack at least since `since`, for the caller holds the interpreter's lock. */
EXPORT void tui_advisor_python_sample(int thread, int64_t since, const char *stack) {
  if (header)
    add_sample(SAMPLE_PYTHON, thread, since, now() - since, intern_text(stack));
}
