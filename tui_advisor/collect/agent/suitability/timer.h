/* Times the tasks of annotated sites and the iterations of chosen loops, in bounded memory. */
#ifndef TIMER_H
#define TIMER_H
#include "../marks/marks.h"

#pragma GCC visibility push(hidden)
/* A site's number is its mark's row, or MOST_MARKS plus that of a loop. */
enum { MOST_LOOPS = 64, MOST_SITES = MOST_MARKS + MOST_LOOPS };

/* The program's own time: the clock stands still from `clock_stop` to `clock_start`. */
extern word now;
extern struct timed_site *timed_sites;
bool timer_open(void);
void clock_stop(void);
void clock_start(void);

/* Starts on the detail of an entry, with `bin_tasks` tasks to a bin until the bins run out. NULL without memory. */
struct entry *entry_begin(word site, word bin_tasks);
void entry_add(struct entry *entry, word tasks, word ticks);
void entry_end(struct entry *entry, word ticks);
#pragma GCC visibility pop
#endif
