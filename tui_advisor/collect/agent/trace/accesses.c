/* Works out a block's addresses from the registers it captured, and keeps each access's steps, objects and flows. */
#include "tracer.h"

enum { GLANCED_BYTES = 256 }; /* of a long copy, outside windows */

HOT void take_step(struct step *step, const struct level *level, uintptr_t address) {
  word trips = level->trip - step->last_trip, moved = address - step->first;
  if (trips <= 0)
    return;
  if (step->votes && moved == step->step * trips) {
    step->agreeing++;
    step->votes++;
  } else if (step->votes > 1 || moved % trips) {
    step->differing++;
    step->votes -= step->votes > 1;
  } else { /* majority vote: a new candidate takes over */
    step->differing += step->agreeing;
    step->step = moved / trips;
    step->agreeing = step->votes = 1;
  }
}

HOT void note_steps(struct tracer *tracer, struct access *access, uintptr_t address) {
  struct step *steps = ROW(tracer, STEPS, step, access->first_step);
  int level = levels_since(tracer, access->time);
  if (in_later_trip(tracer, level, access->time)) {
    level--;
    take_step(&steps[level], &tracer->levels[level], address);
  }
  for (; level < tracer->depth; level++) {
    steps[level].first = address;
    steps[level].last_trip = tracer->levels[level].trip;
    steps[level].last_entry = tracer->levels[level].entry_time;
  }
  access->time = tracer->clock;
  access->moved = address - access->last;
  access->last = address;
}

/* A function's frame is one object, whose offsets count down from the stack pointer at its entry. */
struct extent stack_frame_at(struct tracer *tracer, uintptr_t address) {
  const struct frame *frame = &tracer->frames[tracer->frame_count - 1];
  while (frame->entry_sp < address && frame > tracer->frames + 1)
    frame--;
  word *object = &tracer->block_states[frame->function].stack_object;
  if (!*object)
    *object = object_create(OBJECT_STACK, plan.blocks[frame->function].address);
  return (struct extent){frame->entry_sp, 0, *object};
}

COLD void find_object(struct tracer *tracer, struct access *access, uintptr_t address) {
  access->generation = object_generation;
  bool on_stack = address >= tracer->sp - 4096 && address < tracer->frames[1].entry_sp;
  struct extent extent = on_stack ? stack_frame_at(tracer, address) : object_at(address);
  access->low = extent.low;
  access->high = extent.high;
  struct object_state *state = &tracer->object_states[extent.object];
  word births = OBJECT(extent.object)->births;
  if (state->births != births) {
    *state = (struct object_state){.births = births};
    access->flow_time = -1;
  }
  if (extent.object == access->last_object)
    return;
  word row = access - ROW(tracer, ACCESSES, access, 0);
  bool fresh;
  access->touch = find_row(tracer, TOUCHES, mix(row, extent.object), &fresh);
  access->last_object = access->touch < 0 ? -1 : extent.object;
  access->flow_time = -1;
  if (fresh)
    *ROW(tracer, TOUCHES, touch, access->touch) = (struct touch){row, extent.object, INT64_MAX, INT64_MIN, 0};
}

COLD void note_flow(struct tracer *tracer, const struct access *access, const struct object_state *state) {
  int at = tracer->frame_count - 1, level = tracer->depth - 1;
  for (; at && tracer->frames[at].entry_time > state->write_time; at--)
    level -= tracer->frames[at].loop >= 0;
  const struct frame *common = &tracer->frames[at];
  struct flow wanted = {access->last_object, state->writer - 1, access->context,
                        access->write,       common->context,   .time = -1};
  uint64_t key = mix(mix(mix(wanted.object, wanted.writer), wanted.toucher * 2 + wanted.write), wanted.common);
  bool fresh;
  word row = find_row(tracer, FLOWS, key, &fresh);
  if (row < 0)
    return;
  struct flow *flow = ROW(tracer, FLOWS, flow, row);
  if (fresh)
    *flow = wanted;
  moment time = common->loop >= 0 ? tracer->levels[level].trip_time : common->entry_time;
  flow->count += flow->time != time;
  flow->time = time;
}

HOT void note_touch(struct tracer *tracer, struct access *access, uintptr_t address, size_t size) {
  if (address < (uintptr_t)access->low || address >= (uintptr_t)access->high || access->generation != object_generation)
    find_object(tracer, access, address);
  if (access->last_object < 0)
    return;
  struct touch *touch = ROW(tracer, TOUCHES, touch, access->touch);
  word offset = access->last_object ? address - access->low : address, end = offset + size;
  touch->low = offset < touch->low ? offset : touch->low;
  touch->high = end > touch->high ? end : touch->high;
  touch->seen++;

  const struct object_state *state = &tracer->object_states[access->last_object];
  if (state->writer != access->context + 1 && access->flow_time != state->write_time) {
    access->flow_time = state->write_time;
    note_flow(tracer, access, state);
  }
}

COLD size_t affordable_bytes(struct tracer *tracer, size_t size) {
  size_t most = GLANCED_BYTES + (tracer->window_level < 0 ? 0 : 16 * (tracer->window_limit - tracer->window_start));
  if (size > most)
    note_gap(tracer, tracer->depth);
  return size < most ? size : most;
}

HOT void note_writer(struct tracer *tracer, const struct access *access, const struct site *site) {
  if (!site->write || site->frame_slot || access->last_object < 0)
    return;
  struct object_state *state = &tracer->object_states[access->last_object];
  state->writer = access->context + 1;
  state->write_time = tracer->clock;
  if (state->repeat_time) {
    int levels = levels_since(tracer, state->repeat_time);
    if (levels > state->repeat_levels)
      note_gap(tracer, levels);
    state->repeat_time = 0;
  }
}

HOT void note_bytes(struct tracer *tracer, struct access *access, const struct site *site, uintptr_t address,
                    size_t size) {
  if (!site->frame_slot) {
    note_touch(tracer, access, address, size);
    bool due = access->samples % SAMPLE_RUN || access->seen % 32 == 1;
    if (due && tracer->window_level >= 0 && CONTEXT(tracer, access->context)->depth == tracer->depth)
      sample_address(tracer, access, site, address);
  }
  if (tracer == checked_tracer)
    races_access(site, access->context, address, size);
  if (size > GLANCED_BYTES)
    size = affordable_bytes(tracer, size);
  /* Outside all loops a read still shows that what a loop left is used, and a store may be a remainder's. */
  if (tracer->depth || !site->write || site->length < 0)
    shadow_access(tracer, access, site, address, size);
  note_writer(tracer, access, site);
}

/* Returns the object, or -1. */
static word note_use(struct tracer *tracer, const struct swept *swept, word trip) {
  note_touch(tracer, swept->access, swept->address + trip * swept->step, swept->access->size);
  note_writer(tracer, swept->access, swept->site);
  return swept->access->last_object;
}

/* Whether two earlier trips of a loop read just these bytes, and nothing has written to their object since. A third
   adds nothing to what is known of that loop and those around it. Should a loop inside it write to the object after
   all, it gets a gap. */
static bool is_repeat(struct tracer *tracer, const struct swept *swept, word count, word object) {
  if (swept->site->write || object <= 0 || OBJECT(object)->kind == OBJECT_STACK)
    return false;
  struct object_state *state = &tracer->object_states[object];
  uint64_t key = mix(mix(mix((uintptr_t)swept->access, swept->address), swept->step), count ^ state->births << 40);
  struct repeat *repeat = &tracer->repeats[(key >> 32) % REPEATS];
  if (repeat->key != key)
    *repeat = (struct repeat){.key = key};
  int levels = levels_since(tracer, repeat->later);
  levels = in_later_trip(tracer, levels, repeat->later) ? levels : 0;
  if (levels && levels == repeat->levels && repeat->earlier > state->write_time && repeat->earlier > tracer->emptied) {
    state->repeat_levels = state->repeat_time && state->repeat_levels < levels ? state->repeat_levels : levels;
    state->repeat_time = tracer->clock;
    return true;
  }
  *repeat = (struct repeat){key, repeat->later, tracer->clock, levels};
  return false;
}

void note_accesses(struct tracer *tracer, const struct swept *swept, word count) {
  struct access *access = swept->access;
  struct step *step = ROW(tracer, STEPS, step, access->first_step + tracer->depth - 1);
  *(step->step == swept->step ? &step->agreeing : &step->differing) += count;
  step->votes += step->step == swept->step ? count : 0;
  step->first = access->last = swept->address + (count - 1) * swept->step;
  step->last_trip += count;
  access->time = tracer->clock;
  access->seen += count;
  tracer->work++;
  if (!swept->site->frame_slot) {
    word first = note_use(tracer, swept, 0), last = count > 1 ? note_use(tracer, swept, count - 1) : first;
    if (first != last)
      for (word trip = 1; trip < count - 1; trip++)
        note_use(tracer, swept, trip);
    else if (first >= 0 && count > 2)
      ROW(tracer, TOUCHES, touch, access->touch)->seen += count - 2;
    if (first == last && swept->step && is_repeat(tracer, swept, count, first))
      return;
  }
  shadow_sweep(tracer, swept, count);
}

static bool is_active(const word *captures, const struct site *site, int lane) {
  if (site->mask < 0)
    return true;
  if (site->mask_in_vector)
    return ((const int8_t *)&captures[site->mask])[(lane + 1) * site->size - 1] < 0;
  return captures[site->mask] >> lane & 1;
}

static word lane_offset(const word *captures, const struct site *site, int lane) {
  const void *indices = &captures[site->index];
  return site->index_size == 8   ? ((const int64_t *)indices)[lane] * site->scale
         : site->index_size == 4 ? ((const int32_t *)indices)[lane] * site->scale
                                 : lane * site->size;
}

/* Whether the active lanes of a gather or scatter are evenly spaced. If so, sets where that puts the first lane. */
static bool lanes_are_even(const word *captures, const struct site *site, word *first_offset) {
  word start = 0, step = 0;
  for (int lane = 0, first = -1, active = 0; lane < site->lanes; lane++) {
    if (!is_active(captures, site, lane))
      continue;
    word offset = lane_offset(captures, site, lane);
    if (!active)
      first = lane, start = offset;
    else if (active == 1)
      step = (offset - start) / (lane - first), *first_offset = start - first * step;
    if (active++ && offset != start + (lane - first) * step)
      return false;
  }
  return true;
}

/* A step is that of the first lane. It does not count as regular unless the others keep pace. */
static void note_lane_steps(struct tracer *tracer, struct access *access, const struct site *site, uintptr_t address) {
  word offset = lane_offset(tracer->area->captures, site, 0), spaced = offset;
  bool even = !site->index_size || lanes_are_even(tracer->area->captures, site, &spaced);
  struct step *step = ROW(tracer, STEPS, step, access->first_step + tracer->depth - 1);
  word agreeing = tracer->depth ? step->agreeing : 0;
  note_steps(tracer, access, address + (even ? spaced : offset));
  if (!even && tracer->depth && step->agreeing > agreeing)
    step->agreeing--, step->differing++;
}

COLD void note_lanes(struct tracer *tracer, struct access *access, const struct site *site, uintptr_t address,
                     bool stepping) {
  const word *captures = tracer->area->captures;
  if (stepping)
    note_lane_steps(tracer, access, site, address);
  for (int lane = 0, active = 0; lane < site->lanes; lane++)
    if (is_active(captures, site, lane)) {
      tracer->work++;
      note_bytes(tracer, access, site, address + lane_offset(captures, site, site->packed ? active++ : lane),
                 site->size);
    }
}

HOT void note_access(struct tracer *tracer, struct access *access, const struct site *site, bool stepping) {
  const word *captures = tracer->area->captures;
  uintptr_t address = site->displacement + plan.biases[site->module];
  if (site->base >= 0)
    address += captures[site->base];
  if (site->index >= 0 && !site->index_size)
    address += captures[site->index] * site->scale;
  if (site->thread_local)
    address += tracer->thread_pointer;
  if (site->described)
    address = *(const uintptr_t *)address;
  access->seen++;
  tracer->work++;
  if (site->lanes == 1 && site->mask < 0) {
    if (site->length >= 0)
      access->size =
          site->size * captures[site->length] * (site->length_factor < 0 ? 1 : captures[site->length_factor]);
    if (stepping)
      note_steps(tracer, access, address);
    if (access->size > 0)
      note_bytes(tracer, access, site, address, access->size);
    return;
  }
  note_lanes(tracer, access, site, address, stepping);
}

COLD word add_accesses(struct tracer *tracer, const struct block *block, word context) {
  word depth = CONTEXT(tracer, context)->depth;
  word step = table_add(&tracer->tables[STEPS], block->sites * depth);
  word first = step < 0 ? -1 : table_add(&tracer->tables[ACCESSES], block->sites);
  for (word n = 0; first >= 0 && n < block->sites; n++, step += depth) {
    const struct site *site = &plan.sites[block->first_site + n];
    *ROW(tracer, ACCESSES, access, first + n) = (struct access){
        context,           site->instruction,  site->write,   site->index_size ? site->size : site->size * site->lanes,
        .last_object = -1, .first_step = step, .conflict = -1};
    for (word at = context; at; at = CONTEXT(tracer, at)->parent)
      if (CONTEXT(tracer, at)->is_loop)
        *ROW(tracer, STEPS, step, step + CONTEXT(tracer, at)->depth - 1) = (struct step){first + n, at, .votes = 0};
  }
  return first;
}

word first_access(struct tracer *tracer, const struct block *block, word context) {
  struct block_state *state = &tracer->block_states[block - plan.blocks];
  if (state->context != context + 1) {
    bool fresh;
    word row = find_row(tracer, VISITS, mix(context, block - plan.blocks), &fresh);
    if (row < 0)
      return -1;
    struct visit *found = ROW(tracer, VISITS, visit, row);
    if (fresh)
      *found = (struct visit){context, block->address, .first_access = add_accesses(tracer, block, context)};
    state->context = context + 1;
    state->first_access = found->first_access;
  }
  return state->first_access;
}

void finish_block(struct tracer *tracer) {
  const struct block *block = tracer->pending;
  if (!block)
    return;
  tracer->pending = NULL;
  tracer->work++;
  struct frame *frame = &tracer->frames[tracer->frame_count - 1];
  if (block->call)
    frame->site = block->call;
  frame->ended = block->ends_call;
  if (block->detour)
    tracer->levels[tracer->depth - 1].run = -1;
  word first = agent_paused || tracer->exhausted ? -1 : first_access(tracer, block, frame->context);
  if (first < 0) {
    tracer->exhausted |= !agent_paused;
    note_gap(tracer, tracer->depth);
    return;
  }
  bool stepping = CONTEXT(tracer, frame->context)->depth == tracer->depth; /* not so in folded recursion */
  for (word n = 0; n < block->sites; n++)
    note_access(tracer, ROW(tracer, ACCESSES, access, first + n), &plan.sites[block->first_site + n], stepping);
}
