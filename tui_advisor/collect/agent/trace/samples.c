/* Runs of consecutive addresses and trip counts, from which a GPU's coalescing and divergence are judged. */
#include "tracer.h"

enum { SAMPLE_RUNS = 4, FIRST_TRIPS = 256, TRIP_RUN = 128, TRIP_RUNS = 16 };

bool wants_samples(struct tracer *tracer, const struct access *access, const struct site *site) {
  if (access->samples % SAMPLE_RUN)
    return true;
  if (site->frame_slot || access->samples == SAMPLE_RUN * SAMPLE_RUNS || access->sampled_window == tracer->windows)
    return false;
  const struct step *inner = ROW(tracer, STEPS, step, access->first_step + tracer->depth - 1);
  const struct step *outer = tracer->depth > 1 ? inner - 1 : inner;
  return site->index_size || inner->differing > 4 + inner->agreeing / 8 || outer->differing > 4 + outer->agreeing / 8;
}

void sample_address(struct tracer *tracer, struct access *access, const struct site *site, uintptr_t address) {
  if (!wants_samples(tracer, access, site))
    return;
  const struct level *level = &tracer->levels[tracer->depth - 1];
  word row = table_add(&tracer->tables[ADDRESS_SAMPLES], 1);
  if (row >= 0)
    *ROW(tracer, ADDRESS_SAMPLES, address_sample, row) = (struct address_sample){
        access - ROW(tracer, ACCESSES, access, 0), address, level->trip, tracer->depth > 1 ? level[-1].trip : 0};
  access->samples++;
  access->sampled_window = tracer->windows;
}

/* The row for the nth entry since a context's runs were set up, or NULL. When they are full, every other one is
   dropped and they are taken half as often, so they stay spread over all that has been followed. */
static struct trip_sample *spread_row(struct tracer *tracer, struct context *context, word n) {
  struct trip_sample *rows = ROW(tracer, TRIP_SAMPLES, trip_sample, context->first_sample);
  word run = n / TRIP_RUN;
  if (run >> context->thinning == TRIP_RUNS) {
    for (word at = TRIP_RUN; at < TRIP_RUN * TRIP_RUNS; at++)
      rows[at] = at < TRIP_RUN * TRIP_RUNS / 2 ? rows[2 * at - at % TRIP_RUN] : (struct trip_sample){0};
    context->thinning++;
  }
  return run & ((1l << context->thinning) - 1) ? NULL : &rows[(run >> context->thinning) * TRIP_RUN + n % TRIP_RUN];
}

void sample_trips(struct tracer *tracer, struct context *context, const struct level *level) {
  struct table *table = &tracer->tables[TRIP_SAMPLES];
  struct trip_sample *row = NULL;
  if (context->samples < FIRST_TRIPS) {
    word first = table_add(table, 1);
    row = first < 0 ? NULL : ROW(tracer, TRIP_SAMPLES, trip_sample, first);
  } else {
    if (!context->first_sample) {
      if (context->least_trips == context->most_trips || (size_t)table_count(table) > table->capacity / 4 * 3)
        return;
      context->first_sample = table_add(table, TRIP_RUN * TRIP_RUNS);
    }
    row = spread_row(tracer, context, context->samples - FIRST_TRIPS);
  }
  context->samples++;
  if (row)
    *row = (struct trip_sample){level->context, level->trip + 1, level[-1].trip};
}
