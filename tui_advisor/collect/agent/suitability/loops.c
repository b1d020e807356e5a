/* Times the iterations of chosen loops, which their copies count down, and runs the pass. */
#include "../loader/hook.h"
#include "../loader/loader.h"
#include "timer.h"

enum { ENTER, LAP, LEAVE, EVENTS }; /* as collect/rewriter/timing.py numbers them */

/* At %gs. All threads but the main one share another, whose `timed` is false. */
struct area {
  word hook, unused[3], timed;
  struct {
    word trips, spare;
  } countdown[MOST_LOOPS];
};

static struct area main_area, other_area;
static const word *first_laps; /* trips, for each loop */
static struct loop {
  struct entry *entry;
  uintptr_t sp;
  word start, lap_start, lap_trips;
} loops[MOST_LOOPS];

static void end_lap(struct loop *loop, word trips) {
  if (trips > 0)
    entry_add(loop->entry, trips, now - loop->lap_start);
  loop->lap_start = now;
  loop->lap_trips = loop->entry->bin_tasks;
}

__attribute__((used)) static bool on_block(uint32_t number, uintptr_t sp, bool timed) {
  struct loop *loop = &loops[number / EVENTS];
  word *countdown = &main_area.countdown[number / EVENTS].trips, event = number % EVENTS;
  bool recursive = loop->entry && sp < loop->sp;
  if (!timed || (recursive && event != LAP) || (!loop->entry && event != ENTER))
    return true;
  clock_stop();
  if (event == ENTER) {
    loop->entry = entry_begin(MOST_MARKS + number / EVENTS, first_laps[number / EVENTS]);
    loop->sp = sp, loop->start = now;
    end_lap(loop, 0);
    *countdown = loop->lap_trips + 1; /* the first arrival at the header ends no trip */
  } else if (event == LAP) {
    end_lap(loop, loop->lap_trips);
    *countdown = loop->lap_trips;
  } else {
    end_lap(loop, loop->lap_trips - *countdown + 1);
    entry_end(loop->entry, now - loop->start);
    loop->entry = NULL;
  }
  clock_start();
  return true;
}

void pass_module(const struct copy *copy) { (void)copy; }

void pass_start(void) {
  size_t bytes;
  if (!timer_open() || !loader_open() || !(first_laps = map_input("laps", &bytes)))
    return;
  main_area.hook = other_area.hook = (word)hook;
  main_area.timed = true;
  set_thread_area(&main_area);
  loader_start();
}

void pass_thread_start(void) {
  if (first_laps)
    set_thread_area(&other_area);
}

void pass_thread_end(void) {}

void pass_end(void) {
  marks_finish();
  if (timed_sites)
    clock_stop();
}

void pass_forked(void) {
  marks_stop();
  timed_sites = NULL;
  main_area.timed = false;
}
