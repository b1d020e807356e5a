/* The life of a process image: start, fork, pauses and exit. */
#include "image.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((used)) static const char sources_digest[] = SOURCES_DIGEST; /* see agent_sources.py */

struct image *image;
volatile bool agent_paused;

static char folder[4096];
static int rank = -1, ranks;
static pid_t pid;
static int64_t cpu_at_start, queued_at_start;

__attribute__((weak)) void pass_end(void) {}
__attribute__((weak)) void pass_pause(bool paused) { (void)paused; }

const char *agent_folder(void) { return image ? folder : NULL; }

bool image_is_this_process(void) { return image && getpid() == pid; }

void agent_note(const char *text) {
  if (!image)
    return;
  size_t length = strlen(text), at = __atomic_fetch_add(&image->notes_length, length + 1, __ATOMIC_RELAXED);
  if (at + length < sizeof image->notes) {
    memcpy(image->notes + at, text, length);
    image->notes[at + length] = '\n';
  }
}

/* strtol is a glibc 2.38 symbol when built with its headers. */
static int64_t read_number(const char **text) {
  uint64_t number = 0;
  while (**text >= '0' && **text <= '9')
    number = number * 10 + *(*text)++ - '0';
  return number;
}

static const char *read_variable(const char **names) {
  char name[64] = "";
  size_t length = strcspn(*names, " ");
  memcpy(name, *names, length < sizeof name ? length : 0);
  *names += length + ((*names)[length] == ' ');
  return getenv(name);
}

/* The collector names the launchers' variables, in pairs of rank and size. */
static void find_rank(void) {
  for (const char *names = getenv("TUI_ADVISOR_RANK_VARIABLES"); names && *names && rank < 0;) {
    const char *own = read_variable(&names), *size = read_variable(&names);
    if (own && size)
      rank = read_number(&own), ranks = read_number(&size);
  }
}

static bool rank_is_chosen(void) {
  const char *list = getenv("TUI_ADVISOR_RANKS");
  if (rank < 0 || !list || !*list)
    return true;
  do {
    int first = read_number(&list), last = *list == '-' ? (list++, read_number(&list)) : first;
    if (first <= rank && rank <= last)
      return true;
  } while (*list++ == ',');
  return false;
}

static bool open_image(void) {
  image = NULL;
  pid = getpid();
  if (!files_open_folder(folder, rank) || !(image = agent_map_file("image", sizeof *image, NULL)))
    return false;
  files_guard();
  image->pid = pid;
  image->parent_pid = getppid();
  image->rank = rank;
  image->ranks = ranks;
  image->threads = 1;
  gethostname(image->host, sizeof image->host - 1);
  syscall(SYS_readlink, "/proc/self/exe", image->executable, sizeof image->executable - 1);
  return true;
}

/* How long the main thread has been ready to run while other threads had the cores: schedstat's second number. */
static int64_t time_queued(void) {
  char text[80] = "";
  int saved = errno, file = syscall(SYS_open, "/proc/self/schedstat", O_RDONLY | O_CLOEXEC);
  syscall(SYS_read, file, text, sizeof text - 1);
  syscall(SYS_close, file);
  errno = saved;
  const char *number = strchrnul(text, ' ');
  number += *number == ' ';
  return read_number(&number);
}

/* Ends a stretch of the run, and starts the next. */
static void count_queued(bool recorded) {
  int64_t now = time_queued();
  image->queued += recorded ? now - queued_at_start : 0;
  queued_at_start = now;
}

/* After the pass has set itself up, whose time is not the program's. */
static void start_clocks(void) {
  cpu_at_start = agent_clock(CLOCK_PROCESS_CPUTIME_ID);
  queued_at_start = time_queued();
  image->started = agent_clock(CLOCK_REALTIME);
  image->pauses = agent_paused;
  image->paused_since = agent_paused ? image->started : 0;
}

static void forked(void) {
  static struct image unrecorded;
  int saved = errno;
  threads_forked();
  /* The pass must let go of the parent's files even if the child can have none of its own. */
  if (!open_image())
    image = &unrecorded;
  start_clocks();
  pass_forked();
  errno = saved;
}

/* A signal that kills the collector would have ended the program, had it run alone. */
static void follow_collector(void) {
  const char *collector = getenv("TUI_ADVISOR_COLLECTOR");
  if (collector && read_number(&collector) == getppid())
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

__attribute__((constructor)) void image_start(void) {
  static bool started;
  if (started)
    return;
  started = true;
  int saved = errno;
  const char *path = getenv("TUI_ADVISOR_FOLDER");
  find_rank();
  follow_collector();
  if (path && strlen(path) < sizeof folder && rank_is_chosen()) {
    strcpy(folder, path);
    agent_paused = getenv("TUI_ADVISOR_PAUSED");
    if (open_image()) {
      start_clocks();
      threads_start();
      pthread_atfork(NULL, NULL, forked);
      pass_start();
      steps_start();
      start_clocks();
    }
  }
  errno = saved;
}

static void end(enum ending how) {
  if (!image_is_this_process())
    return;
  image->ended = agent_clock(CLOCK_REALTIME);
  image->cpu = agent_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_at_start;
  count_queued(!agent_paused);
  bool first = image->ending == RUNNING;
  image->ending = how;
  if (first)
    pass_end();
}

__attribute__((destructor)) static void exited(void) { end(EXITED); }

EXPORT void _exit(int status) {
  end(EXITED_AT_ONCE);
  NEXT(_exit)(status);
  __builtin_unreachable();
}

EXPORT void _Exit(int status) { _exit(status); }

void image_set_paused(bool paused) {
  if (!image || __atomic_exchange_n(&agent_paused, paused, __ATOMIC_SEQ_CST) == paused)
    return;
  int64_t now = agent_clock(CLOCK_REALTIME);
  if (paused)
    image->pauses++;
  else
    image->paused += now - image->paused_since;
  image->paused_since = paused ? now : 0;
  count_queued(paused);
  pass_pause(paused);
}

/* Intel's static libittnotify finds these through INTEL_LIBITTNOTIFY64. */
EXPORT void __itt_pause(void) { image_set_paused(true); }
EXPORT void __itt_resume(void) { image_set_paused(false); }
