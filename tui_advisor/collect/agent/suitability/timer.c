#include "timer.h"
#include <sys/resource.h>
#include <sys/syscall.h>

enum { CLASSES = 64, MOST_ENTRIES = 2048, CHECK_TICKS = 1 << 19 };

word now;
struct timed_site *timed_sites;
static struct timer *timer;
static word *entry_count, started, reading_cost, checked_cpu_ns, checked_waits;
static struct entry *entries, *under_way;
static short rows[MOST_SITES][CLASSES]; /* plus one */

static word ticks(void) { return __builtin_ia32_rdtsc(); }

/* Not through libc, which may use the vector registers that a probe does not save. */
static void system_call(long number, long which, void *result) {
  __asm__ volatile("syscall" : "+a"(number) : "D"(which), "S"(result) : "rcx", "r11", "memory");
}

static word nanoseconds(clockid_t clock) {
  struct timespec time;
  system_call(SYS_clock_gettime, clock, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* The ticks since the last check in which another process had the core. They would pass for one long task. */
static word stolen_ticks(void) {
  struct rusage usage;
  system_call(SYS_getrusage, RUSAGE_THREAD, &usage);
  word cpu_ns = nanoseconds(CLOCK_THREAD_CPUTIME_ID), wall_ns = nanoseconds(CLOCK_MONOTONIC), tick = ticks();
  word wall = wall_ns - timer->last_ns, away = wall - (cpu_ns - checked_cpu_ns), stolen = 0;
  if (usage.ru_nvcsw == checked_waits && away > wall / 16 && away <= wall)
    stolen = ((tick - timer->last_tick) >> 10) * (away / (wall / 1024 + 1));
  timer->last_tick = tick, timer->last_ns = wall_ns, timer->total = now;
  checked_cpu_ns = cpu_ns, checked_waits = usage.ru_nvcsw;
  return stolen;
}

bool timer_open(void) {
  timer = agent_map_file("timer", sizeof *timer + MOST_SITES * sizeof *timed_sites, NULL);
  entry_count = agent_map_file("entries", sizeof *entry_count + MOST_ENTRIES * sizeof *entries, NULL);
  under_way = agent_map_memory(MOST_SITES * sizeof *under_way);
  if (!timer || !entry_count || !under_way)
    return false;
  timed_sites = (struct timed_site *)(timer + 1);
  entries = (struct entry *)(entry_count + 1);
  reading_cost = INT64_MAX;
  for (int n = 0; n < 64; n++) {
    word before = ticks(), cost = ticks() - before;
    reading_cost = cost < reading_cost ? cost : reading_cost;
  }
  stolen_ticks();
  timer->first_tick = timer->last_tick, timer->first_ns = timer->last_ns;
  clock_start();
  return true;
}

void clock_stop(void) {
  word tick = ticks(), passed = tick - started - reading_cost;
  if (tick - timer->last_tick > CHECK_TICKS)
    passed -= stolen_ticks();
  if (passed > 0 && !marks.collection_disabled)
    now += passed;
}

void clock_start(void) { started = ticks(); }

struct entry *entry_begin(word site, word bin_tasks) {
  struct entry *entry = &under_way[site];
  entry->site = site, entry->bin_tasks = bin_tasks;
  entry->head = entry->between = entry->span = entry->nested_tasks = entry->locks = entry->locked = entry->bin_count =
      0;
  return entry;
}

void entry_add(struct entry *entry, word tasks, word ticks) {
  struct bin *bins = entry->bins;
  if (!entry->bin_count || bins[entry->bin_count - 1].tasks >= entry->bin_tasks)
    bins[entry->bin_count++] = (struct bin){0, 0, 0};
  struct bin *bin = &bins[entry->bin_count - 1];
  bin->tasks += tasks, bin->ticks += ticks;
  if (tasks == 1 && ticks > bin->longest)
    bin->longest = ticks;
  if (entry->bin_count == BINS && bin->tasks >= entry->bin_tasks) {
    for (int n = 0; n < BINS / 2; n++) {
      struct bin one = bins[2 * n], other = bins[2 * n + 1];
      bins[n] = (struct bin){one.tasks + other.tasks, one.ticks + other.ticks,
                             one.longest > other.longest ? one.longest : other.longest};
    }
    entry->bin_count /= 2, entry->bin_tasks *= 2;
  }
}

void entry_end(struct entry *entry, word ticks) {
  short *row = &rows[entry->site][63 - __builtin_clzll(ticks | 1)];
  if (!*row && *entry_count < MOST_ENTRIES)
    *row = ++*entry_count;
  if (!*row)
    return;
  struct entry *kept = &entries[*row - 1];
  entry->ticks = ticks, entry->entries = ++kept->entries, entry->total = kept->total += ticks;
  /* The quickest is kept: cold caches and interrupts would pass for uneven tasks. */
  if (kept->entries > 1 && ticks >= kept->ticks)
    return;
  const word *from = (const word *)entry, *end = (const word *)&entry->bins[entry->bin_count];
  for (volatile word *to = (word *)kept; from < end;)
    *to++ = *from++;
}
