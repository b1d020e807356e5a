/* Between the files of common/. */
#ifndef IMAGE_H
#define IMAGE_H
#include "agent.h"

enum ending { RUNNING, EXITED, EXITED_AT_ONCE };

/* The file "image"; collect/images.py reads it. Times are nanoseconds, and moments are Unix time. */
struct image {
  int32_t pid, parent_pid, rank, ranks, ending, lost, threads, pauses;
  int64_t started, ended, cpu, paused, paused_since, queued, notes_length;
  char host[128], executable[4096], notes[12080];
};

extern struct image *image; /* NULL if the process is not being collected */

/* Other libraries' constructors run before ours, and may start threads. Later calls do nothing. */
void image_start(void);

/* False in the child of a vfork, which shares our memory but is no image. */
bool image_is_this_process(void);

void image_set_paused(bool paused);

/* After `pass_start`, which may have patched the code. */
void steps_start(void);

bool files_open_folder(const char *folder, int rank);
void files_guard(void);

void threads_start(void);
void threads_forked(void);

/* The claimed signals that the program believes to be blocked on this thread, one bit each. */
uint64_t signals_blocked(void);
void signals_thread_start(uint64_t blocked);
#endif
