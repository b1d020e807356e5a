/* Decides what to follow, within the budget that collect/tracing/budget.py gave each loop.

   A *window* follows consecutive trips of one loop with all that is inside them. Outside windows the tracer *glances*:
   it follows a loop's first trips, and as many later ones as it can afford with their inner loops cut short. */
#include "tracer.h"

#define TO_THE_END INT64_MAX
enum { LEARNING_PAIRS = 4, LEAST_RECURSION = 64, MOST_ROOT_CALLS = 1 << 20 };
enum { CYCLES_PER_GLANCED_WORK = 300, OVERDRAWN_SKIP = 1024, OVERSPENT_PRICE = 5 };

/* What the nth claim on a quota gets. However many there are, they come to under three times the quota. */
static word nth_share(word quota, word n) { return quota / (n + n * n / 8); }

void grant_first_window(struct tracer *tracer, struct context *context, const struct loop *loop) {
  context->free = nth_share(loop->first_quota, ++tracer->loop_contexts[loop - plan.loops]);
}

/* The budget rests on averages, and knows nothing of loops that are entered from uninstrumented code or by longjmp.
   Whatever it says, glances get no more than about a quarter of the time. */
static bool is_overdrawn(const struct tracer *tracer) {
  word over = tracer->work - tracer->window_work - plan.budget / 2;
  return over > 0 && over > (word)(__builtin_ia32_rdtsc() - tracer->started) / CYCLES_PER_GLANCED_WORK;
}

static void start_window(struct tracer *tracer, const struct loop *loop, word quota, bool free) {
  tracer->window_level = tracer->depth - 1;
  tracer->window_start = tracer->work;
  tracer->window_end = tracer->work + quota;
  tracer->window_limit = tracer->window_end + quota / 2 + loop->least_quota;
  tracer->window_free = free;
  tracer->windows++;
}

void end_window(struct tracer *tracer) {
  struct context *context = CONTEXT(tracer, tracer->levels[tracer->window_level].context);
  word cost = tracer->work - tracer->window_start;
  if (tracer->window_free)
    context->free -= cost;
  else /* first windows of nested loops can use up the whole budget; later ones then come less often */
    context->credit -= cost * (tracer->window_work > plan.budget ? OVERSPENT_PRICE : 1);
  context->windows++;
  tracer->window_work += cost;
  for (int n = tracer->window_level; n < tracer->depth; n++)
    tracer->levels[n].work_at_trip = tracer->work - tracer->window_work;
  tracer->window_level = -1;
}

/* What a rare path does shows only beside the trips that come after it. */
void follow_rare_path(struct tracer *tracer) {
  const struct loop *loop = tracer->levels[tracer->depth - 1].loop;
  word quota = nth_share(loop->first_quota, ++tracer->loop_contexts[loop - plan.loops]);
  if (quota >= loop->least_quota && !agent_paused && !tracer->exhausted)
    start_window(tracer, loop, quota, true);
}

/* Whether an outer loop's windows will cover this one. */
static bool is_covered(const struct tracer *tracer) {
  for (int n = 0; n < tracer->depth - 1; n++)
    if (tracer->levels[n].loop->quota)
      return true;
  return false;
}

/* Up to a quarter more or less, so as not to fall into step with the program. */
static word jitter(const struct tracer *tracer, word trips) {
  return trips - trips / 4 + mix(tracer->clock, 0) % (trips / 2 + 1);
}

word trips_to_skip(struct tracer *tracer, bool resumed) {
  const struct level *level = &tracer->levels[tracer->depth - 1];
  const struct loop *loop = level->loop;
  struct context *context = CONTEXT(tracer, level->context);
  if (tracer->clock >= LAST_MOMENT)
    tracer->exhausted = true;
  if (tracer->exhausted)
    return TO_THE_END;
  if (tracer == checked_tracer)
    return 0;
  if (tracer->window_level >= 0) {
    bool own = tracer->window_level == tracer->depth - 1;
    if (!agent_paused && tracer->work < (own ? tracer->window_end : tracer->window_limit))
      return 0;
    end_window(tracer);
  }

  context->credit += loop->earned >> 10;
  bool unseen = context->windows || !context->whole_pairs || !context->whole_entries;
  bool waits = loop->quota && !is_covered(tracer) && !agent_paused;
  if (unseen && context->free >= loop->least_quota && !agent_paused) {
    start_window(tracer, loop, context->free, true);
    return 0;
  }
  if (waits && context->credit >= loop->due && (!level->trip || loop->long_entries)) {
    start_window(tracer, loop, loop->quota, false);
    return 0;
  }
  if (context->followed > LEARNING_PAIRS && is_overdrawn(tracer))
    return OVERDRAWN_SKIP + level->trip;
  if (!level->trip || resumed || (level->trip == 1 && context->pairs < LEARNING_PAIRS))
    return 0;

  word trips = TO_THE_END;
  if (loop->glance)
    trips = jitter(tracer, ((tracer->work - tracer->window_work - level->work_at_trip) << 10) / loop->glance);
  if (waits && loop->long_entries && loop->earned) {
    word until_due = jitter(tracer, ((loop->due - context->credit) << 10) / loop->earned) + 1;
    trips = until_due < trips ? until_due : trips;
  }
  return trips;
}

/* Calls are bounded by the loops around them, but for recursion and for callbacks with no traced caller. */
bool follows_call(struct tracer *tracer, const struct block *entry) {
  if (tracer->exhausted)
    return false;
  if (tracer == checked_tracer)
    return true;
  if (tracer->frame_count == 1 && ++tracer->root_calls > MOST_ROOT_CALLS) {
    tracer->exhausted = true;
    return false;
  }
  if (tracer->window_level >= 0) {
    if (tracer->work < tracer->window_limit)
      return true;
    end_window(tracer);
  }
  struct block_state *state = &tracer->block_states[entry->function];
  if (++state->calls > LEARNING_PAIRS && tracer->frame_count > 1 && is_overdrawn(tracer))
    return false;
  int frame = 1;
  while (frame < tracer->frame_count && tracer->frames[frame].function != entry->function)
    frame++;
  if (frame == tracer->frame_count)
    return true;
  if (!tracer->recursion_frame) {
    tracer->recursion_frame = frame;
    tracer->recursion_end =
        tracer->work - tracer->window_work + LEAST_RECURSION + nth_share(entry->quota, ++state->trees);
  }
  return tracer->work - tracer->window_work < tracer->recursion_end;
}
