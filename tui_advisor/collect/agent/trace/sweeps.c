/* A sweep lets a regular innermost loop run at full speed, and then notes its trips as if they were one, access by
   access. It ends before any two of its trips could meet, so nothing is lost by that. */
#include "tracer.h"

#define ENDLESS (INT64_MAX / 2)
enum { LEAST_TRIPS = 4, LEARNING_TRIPS = 2, BYTES_PER_WORK = 64, STRIDES_PER_WORK = 4, PAIRS_PER_WORK = 8 };

static word floor_divide(word number, word divisor) { return number / divisor - (number % divisor < 0); }

/* Over how many trips, from those that the steps were learnt in, no two different ones meet. */
static word trips_apart(const struct swept *write, const struct swept *other) {
  word gap = (other->address - LEARNING_TRIPS * other->step) - (write->address - LEARNING_TRIPS * write->step);
  word above = gap - write->access->size, below = -gap - other->access->size; /* free bytes, where not negative */
  if (write->step != other->step) {
    word upper = above >= 0 ? other->step : write->step, lower = above >= 0 ? write->step : other->step;
    word closing = (lower > 0 ? lower : 0) - (upper < 0 ? upper : 0), room = above >= 0 ? above : below;
    return room < 0 ? 0 : closing ? room / closing + 1 : ENDLESS;
  }
  if (!write->step) /* every two trips meet alike, and two were followed */
    return other->site->steers && above < 0 && below < 0 ? 0 : ENDLESS;
  word step = __builtin_labs(write->step), least = floor_divide(above, step) + 1, most = -floor_divide(below, step) - 1;
  return least > most || (!least && !most) ? ENDLESS : least > 0 ? least : most < 0 ? -most : 1;
}

/* Lists the loop's accesses. False if one of them is to be seen address by address. */
static bool gather(struct tracer *tracer, const struct block *block, word context) {
  tracer->swept_count = 0;
  for (word place = 0;; block += block->next_swept, place++) {
    word first = first_access(tracer, block, context);
    if (first < 0 || tracer->swept_count + block->sites > MOST_SWEPT)
      return false;
    for (word n = 0; n < block->sites; n++) {
      struct access *access = ROW(tracer, ACCESSES, access, first + n);
      const struct site *site = &plan.sites[block->first_site + n];
      if (wants_samples(tracer, access, site))
        return false;
      tracer->swept[tracer->swept_count++] =
          (struct swept){access, site, access->last + access->moved, access->moved, place};
    }
    if (!block->next_swept)
      return true;
  }
}

word plan_sweep(struct tracer *tracer, const struct block *header) {
  word context = tracer->levels[tracer->depth - 1].context;
  bool stepping = CONTEXT(tracer, context)->depth == tracer->depth;
  if (tracer->window_level < 0 || tracer == checked_tracer || !stepping || !gather(tracer, header, context))
    return 0;
  const struct swept *first = tracer->swept, *end = first + tracer->swept_count;
  word trips = ENDLESS, bytes = 0, pairs = 0;
  for (const struct swept *each = first; each < end; each++) {
    word step = __builtin_labs(each->step);
    bytes += step <= each->access->size ? step : BYTES_PER_WORK / STRIDES_PER_WORK;
    for (const struct swept *other = first; each->site->write && other < end; other++, pairs++) {
      word apart = trips_apart(each, other) - LEARNING_TRIPS;
      trips = apart < trips ? apart : trips;
    }
  }
  tracer->work += pairs / PAIRS_PER_WORK;
  word room = (tracer->window_level == tracer->depth - 1 ? tracer->window_end : tracer->window_limit) - tracer->work;
  if (bytes && room * BYTES_PER_WORK / bytes < trips)
    trips = room * BYTES_PER_WORK / bytes;
  return trips < LEAST_TRIPS ? 0 : trips;
}

/* The next whole trips of the sweep, and the first blocks of one more. */
void note_sweep(struct tracer *tracer, word trips, word blocks) {
  for (struct swept *each = tracer->swept; each < tracer->swept + tracer->swept_count; each++) {
    word count = trips + (each->block < blocks);
    if (count)
      note_accesses(tracer, each, count);
    each->address += count * each->step;
  }
}
