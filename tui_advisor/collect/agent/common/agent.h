/* What every pass's library shares: starting up, following forks and threads, and files that outlive a crash. */
#ifndef AGENT_H
#define AGENT_H
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* Each library defines these four. They run only if the process is being collected. */
void pass_start(void);        /* a process image starts, on its main thread */
void pass_forked(void);       /* in a fork's child, which is a new image; files mapped before are still the parent's */
void pass_thread_start(void); /* on each later thread, before its start routine */
void pass_thread_end(void);   /* on that thread, however it ends */

/* The pass's scratch folder, where the collector leaves plans. NULL if the process is not being collected. */
const char *agent_folder(void);

/* Creates the sparse file `name` in this image's own folder and maps it shared, over `at` if that is not NULL.
   No descriptor stays open. Returns NULL on failure, which it records for the collector. */
void *agent_map_file(const char *name, size_t bytes, void *at);

/* Leaves a line for the collection log. Safe in a signal handler. */
void agent_note(const char *text);

/* The definition of a function that this library's own hides. */
void *agent_next(const char *symbol);
#endif
