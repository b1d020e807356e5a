/* Keeps the stack of calls and loops. It is inferred from the blocks that arrive and from the stack pointer, so that
   exceptions, longjmp and tail calls need no events of their own. */
#include "tracer.h"

enum { ENTRY_WORK = 2, SKIP_WORK = 4 }; /* what these cost, against one access */
enum { LEAST_SWEPT = 6 };               /* trips; shorter loops are cheaper to follow */

static struct frame *top(struct tracer *tracer) { return &tracer->frames[tracer->frame_count - 1]; }

void note_gap(struct tracer *tracer, int levels) {
  tracer->gapped |= (1u << levels) - 1;
  tracer->blind |= (1u << levels) - 1;
  for (struct level *level = tracer->levels; level < tracer->levels + levels; level++) {
    level->gap_in_trip = level->gap_in_entry = true;
    level->clean_since = NEVER;
  }
}

static void push(struct tracer *tracer, word context, word function, word loop, uintptr_t entry_sp) {
  tracer->frames[tracer->frame_count++] = (struct frame){context, function, loop, entry_sp, ++tracer->clock, 0, false};
}

static word child_context(struct tracer *tracer, word address, word site, const struct loop *loop) {
  word parent = top(tracer)->context;
  bool fresh;
  word row = find_row(tracer, CONTEXTS, mix(mix(parent, address), site * 2 + !!loop), &fresh);
  if (fresh) {
    struct context *context = CONTEXT(tracer, row);
    *context = (struct context){parent, address, site, !!loop, .depth = CONTEXT(tracer, parent)->depth + !!loop};
    if (loop)
      grant_first_window(tracer, context, loop);
  }
  return row < 0 ? 0 : row;
}

HOT void begin_trip(struct tracer *tracer, struct level *level) {
  struct context *context = CONTEXT(tracer, level->context);
  context->followed++;
  context->pairs += level->followed && level->trip == level->previous_trip + 1;
  level->previous_time = level->trip_time;
  level->trip_time = ++tracer->clock;
  tracer->times[level - tracer->levels + 1].trip = level->trip_time;
  level->gap_in_trip = false;
  if (level->clean_since == NEVER)
    level->clean_since = level->trip_time;
  level->history[level->followed++ % HISTORY] = (struct past_trip){level->trip_time, level->trip};
  level->work_at_trip = tracer->work - tracer->window_work;
  uint32_t bit = 1u << (level - tracer->levels);
  tracer->gapped &= ~bit;
  tracer->blind &= ~bit;
  tracer->after_whole = level->previous_whole ? tracer->after_whole | bit : tracer->after_whole & ~bit;
}

HOT void end_trip(struct tracer *tracer, struct level *level) {
  struct context *context = CONTEXT(tracer, level->context);
  context->whole += !level->gap_in_trip;
  context->whole_pairs += !level->gap_in_trip && level->previous_whole;
  level->previous_whole = !level->gap_in_trip;
  level->previous_trip = level->trip;
  level->run = level->gap_in_trip ? 0 : level->run + 1;
}

/* A partial entry is one that was joined after its start. */
static void enter_loop(struct tracer *tracer, const struct block *block, word number, uintptr_t sp, bool partial) {
  const struct loop *loop = &plan.loops[number];
  push(tracer, child_context(tracer, loop->header, 0, loop), block->function, number, top(tracer)->entry_sp);
  struct level *level = &tracer->levels[tracer->depth++];
  *level =
      (struct level){.entry_time = tracer->clock,
                     .clean_since = NEVER,
                     .partial = partial,
                     .stack_floor = sp - block->red_zone,
                     .context = top(tracer)->context,
                     .frame = tracer->frame_count - 1,
                     .sweep_trip = CONTEXT(tracer, top(tracer)->context)->most_trips > LEAST_SWEPT ? 0 : LEAST_SWEPT,
                     .loop = loop,
                     .history = level->history};
  struct context *context = CONTEXT(tracer, level->context);
  tracer->times[tracer->depth] = (struct level_times){level->entry_time, 0};
  tracer->work += ENTRY_WORK;
  context->entries += !partial;
  context->entry_time = level->entry_time;
  if (partial) {
    begin_trip(tracer, level);
    note_gap(tracer, tracer->depth);
  }
}

static void leave_loop(struct tracer *tracer) {
  struct level *level = &tracer->levels[tracer->depth - 1];
  struct context *context = CONTEXT(tracer, level->context);
  /* A loop that tests at its top ends with a trip that does nothing. */
  context->before_last_trip = level->previous_whole && !level->gap_in_trip ? level->previous_time : 0;
  end_trip(tracer, level);
  if (!level->partial) {
    word trips = level->trip + 1;
    context->trips += trips;
    context->whole_entries += !level->gap_in_entry;
    context->least_trips = context->most_trips && context->least_trips < trips ? context->least_trips : trips;
    context->most_trips = context->most_trips > trips ? context->most_trips : trips;
    if (tracer->window_level >= 0 && tracer->depth > 1)
      sample_trips(tracer, context, level);
  }
  if (tracer->window_level == tracer->depth - 1)
    end_window(tracer);
  tracer->after_whole &= ~(1u << --tracer->depth);
}

static void pop(struct tracer *tracer) {
  if (top(tracer)->loop >= 0)
    leave_loop(tracer);
  if (--tracer->frame_count <= tracer->recursion_frame)
    tracer->recursion_frame = 0;
  tracer->clock++;
}

/* How many times the loop that was running free came back to its header. */
static word free_trips(const struct tracer *tracer) {
  word left = tracer->area->countdown;
  return left >= 0 && left <= tracer->skipped ? tracer->skipped - left : 0;
}

static word next_try(const struct level *level) { return level->trip + level->trip / 4 + 2 * LEAST_SWEPT; }

/* Leaves things as they would be had each of its trips been followed. */
COLD void end_sweep(struct tracer *tracer, bool at_detour) {
  struct level *level = &tracer->levels[tracer->depth - 1];
  struct context *context = CONTEXT(tracer, level->context);
  word trips = free_trips(tracer), blocks = tracer->area->countdown ? tracer->area->reached : 0;
  bool last_apart = at_detour && trips; /* what a detour does is to be set against the trips before its own */
  word more = trips - (trips && (last_apart || !blocks)); /* than the one that stands for them all */
  level->swept_from = level->swept_from ? level->swept_from : level->trip_time;
  level->swept_until = tracer->clock;
  note_sweep(tracer, trips, last_apart ? 0 : blocks);
  context->followed += more;
  context->pairs += more;
  context->whole += level->gap_in_trip ? 0 : more;
  context->whole_pairs += level->gap_in_trip ? 0 : more;
  level->trip += more;
  if (last_apart) {
    end_trip(tracer, level);
    level->trip++;
    begin_trip(tracer, level);
    note_sweep(tracer, 0, blocks);
  }
  if (trips < LEAST_SWEPT)
    level->sweep_trip = next_try(level);
  level->run = -1;
  tracer->skipped = tracer->area->sweeping = 0;
}

/* The thread is back from running free: at the loop's header if the countdown ran out, else anywhere in or past it. */
static bool end_skip(struct tracer *tracer) {
  struct level *level = &tracer->levels[tracer->depth - 1];
  word done = free_trips(tracer);
  CONTEXT(tracer, level->context)->credit += (done * (__int128)level->loop->earned) >> 10;
  level->trip += done;
  tracer->skipped = 0;
  return !tracer->area->countdown;
}

void leave_all_frames(struct tracer *tracer) {
  if (tracer->area->sweeping)
    end_sweep(tracer, false);
  if (tracer->skipped)
    end_skip(tracer);
  finish_block(tracer);
  while (tracer->frame_count > 1)
    pop(tracer);
}

static void enter_call(struct tracer *tracer, const struct block *block, uintptr_t entry_sp) {
  word context = -1;
  for (const struct frame *frame = tracer->frames + 1; context < 0 && frame <= top(tracer); frame++)
    if (frame->function == block->function)
      context = frame->context; /* recursion is folded */
  if (context < 0)
    context = child_context(tracer, plan.blocks[block->function].address, top(tracer)->site, NULL);
  CONTEXT(tracer, context)->entries++;
  push(tracer, context, block->function, -1, entry_sp);
}

static bool is_under_way(struct tracer *tracer, word function, uintptr_t sp) {
  const struct frame *frame = top(tracer);
  while (frame->entry_sp < sp)
    frame--;
  return frame->function == function;
}

static bool encloses(word outer, word loop) {
  while (loop >= 0 && plan.loops[loop].depth > plan.loops[outer].depth)
    loop = plan.loops[loop].parent;
  return loop == outer;
}

static void join_loops(struct tracer *tracer, const struct block *block, word loop, uintptr_t sp) {
  if (loop != top(tracer)->loop) {
    join_loops(tracer, block, plan.loops[loop].parent, sp);
    enter_loop(tracer, block, loop, sp, true);
  }
}

/* False if it starts a sweep, for which the thread runs free. */
HOT bool follow_trip(struct tracer *tracer, struct level *level, const struct block *header) {
  begin_trip(tracer, level);
  if (!level->loop->sweeps || level->run < 2 || level->trip < level->sweep_trip)
    return true;
  word trips = plan_sweep(tracer, header);
  if (!trips) {
    level->sweep_trip = next_try(level);
    return true;
  }
  tracer->area->countdown = tracer->skipped = trips;
  tracer->area->sweeping = true;
  tracer->area->reached = 0;
  tracer->work += SKIP_WORK;
  return false;
}

static bool start_trip(struct tracer *tracer, const struct block *header, bool resumed) {
  struct level *level = &tracer->levels[tracer->depth - 1];
  word trips = trips_to_skip(tracer, resumed);
  if (!trips)
    return follow_trip(tracer, level, header);
  uint32_t blind = tracer->blind;
  note_gap(tracer, tracer->depth - 1);
  if (level->followed)
    tracer->blind = blind;
  level->gap_in_trip = level->gap_in_entry = true; /* but missing whole trips makes no finding in the others doubtful */
  level->previous_whole = false;
  level->run = 0;
  tracer->area->countdown = tracer->skipped = trips;
  tracer->work += SKIP_WORK;
  return false;
}

static bool follow_entry(struct tracer *tracer, const struct block *block, uintptr_t sp) {
  /* The stack pointer alone would not do: libc calls constructors, and then main from further down. */
  while (top(tracer)->ended || top(tracer)->entry_sp <= sp)
    pop(tracer);
  if (tracer->frame_count + block->nest >= MOST_FRAMES || tracer->depth + block->nest > MOST_LEVELS ||
      !follows_call(tracer, block)) {
    note_gap(tracer, tracer->depth);
    return false;
  }
  enter_call(tracer, block, sp);
  return true;
}

/* Brings the frames into line with a block that is not simply the next in the same loop. */
COLD bool move_to(struct tracer *tracer, const struct block *block, uintptr_t sp) {
  if (block->kind == BLOCK_RETURN)
    return true;
  bool was_skipping = tracer->skipped, ran_out = was_skipping && end_skip(tracer);
  const struct level *skipper = &tracer->levels[tracer->depth - 1];
  moment skipper_entry = was_skipping ? skipper->entry_time : 0;
  if (block->kind == BLOCK_ENTRY)
    return follow_entry(tracer, block, sp);

  while (top(tracer)->entry_sp < sp)
    pop(tracer);
  if (top(tracer)->function != block->function) { /* another stack, as of a coroutine: start afresh */
    note_gap(tracer, tracer->depth);
    leave_all_frames(tracer);
    enter_call(tracer, block, sp + 4096);
  }
  while (top(tracer)->loop >= 0 && !encloses(top(tracer)->loop, block->loop))
    pop(tracer);

  struct level *level = &tracer->levels[tracer->depth - 1];
  bool resumed = was_skipping && tracer->depth && level == skipper && level->entry_time == skipper_entry;
  if (resumed && !ran_out) { /* it stopped at a rare block, part of the way through a trip */
    begin_trip(tracer, level);
    note_gap(tracer, tracer->depth);
    follow_rare_path(tracer);
  }
  word number = block - plan.blocks;
  tracer->area->visits[number] += was_skipping && tracer->area->visits[number] < UINT8_MAX;
  if (block->kind != BLOCK_HEADER)
    join_loops(tracer, block, block->loop, sp);
  else {
    if (top(tracer)->loop != block->loop) {
      join_loops(tracer, block, plan.loops[block->loop].parent, sp);
      enter_loop(tracer, block, block->loop, sp, false);
    } else if (!(resumed && ran_out)) {
      end_trip(tracer, level);
      level->trip++;
    }
    if (!start_trip(tracer, block, resumed))
      return false;
  }
  tracer->pending = block;
  return true;
}

bool follow_block(struct tracer *tracer, const struct block *block, uintptr_t sp) {
  if (block->kind == BLOCK_RETURN && !is_under_way(tracer, block->function, sp))
    return false;
  tracer->area->armed = false;
  tracer->sp = sp < tracer->sp ? sp : tracer->sp;
  if (tracer->area->sweeping)
    end_sweep(tracer, block->detour);
  finish_block(tracer);
  tracer->sp = sp;
  const struct frame *frame = top(tracer);
  if (block->kind > BLOCK_HEADER || tracer->skipped || frame->loop != block->loop ||
      frame->function != block->function || frame->entry_sp < sp)
    return move_to(tracer, block, sp);
  if (block->kind == BLOCK_HEADER) {
    struct level *level = &tracer->levels[tracer->depth - 1];
    end_trip(tracer, level);
    level->trip++;
    bool in_window =
        tracer->window_level >= 0 && tracer->work < tracer->window_end && tracer->clock < LAST_MOMENT && !agent_paused;
    if (!(in_window ? follow_trip(tracer, level, block) : start_trip(tracer, block, false)))
      return false;
  }
  tracer->pending = block;
  return true;
}
