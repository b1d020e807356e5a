#include "log.h"

#include <stdlib.h>
#include <string.h>

#define HEADER_BYTES 16384
#define BLOB_BYTES (256 << 20)
#define MAX_SAMPLES 20000000
#define SLOTS (1 << 20)
#define PROBES 64
#define ADD(counter, amount) __atomic_fetch_add(&(counter), amount, __ATOMIC_RELAXED)
#define PUBLISH(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

struct blob_header {
  int64_t length;
  int64_t count, ns, bytes; /* totals of what came after the limit */
};

struct header *header;
static char *blobs;
static struct task *tasks;
static struct call *calls;
static struct range *ranges;
static struct sample *samples;
static blob *slots;
static int64_t epoch;

/* Monotonic, yet comparable between processes and hosts. */
int64_t now(void) { return agent_clock(CLOCK_MONOTONIC) + epoch; }

bool open_log(void) {
  const char *setting = getenv("TUI_ADVISOR_GPU_EVENTS");
  size_t limit = setting ? strtod(setting, NULL) : 0;
  char *file = agent_map_file("gpu", HEADER_BYTES + BLOB_BYTES, NULL);
  tasks = agent_map_file("tasks", limit * sizeof *tasks, NULL);
  calls = agent_map_file("calls", 2 * limit * sizeof *calls, NULL);
  ranges = agent_map_file("ranges", limit * sizeof *ranges, NULL);
  samples = agent_map_file("samples", MAX_SAMPLES * sizeof *samples, NULL);
  slots = calloc(SLOTS, sizeof *slots);
  if (!file || !tasks || !calls || !ranges || !samples || !slots)
    return false;
  epoch = agent_clock(CLOCK_REALTIME) - agent_clock(CLOCK_MONOTONIC);
  blobs = file + HEADER_BYTES;
  *(struct header *)file = (struct header){.limit = limit, .blob_bytes = 8};
  PUBLISH(header, (struct header *)file);
  return true;
}

void forget_log(void) { header = NULL; }

static struct blob_header *blob_at(blob id) { return (struct blob_header *)(blobs + id); }

static uint64_t hash(const char *bytes, size_t length) {
  uint64_t sum = length, word;
  for (size_t at = 0; at < length; at += 8) {
    word = 0;
    if (length - at >= 8)
      memcpy(&word, bytes + at, 8);
    else
      memcpy(&word, bytes + at, length - at);
    sum = (sum ^ word) * 0x9e3779b97f4a7c15u;
    sum ^= sum >> 29;
  }
  return sum;
}

/* Lock-free: a blob is written before a slot points to it, and the loser of a race leaves its copy unused. */
blob intern(const void *bytes, size_t length) {
  if (!length)
    return 0;
  uint64_t first = hash(bytes, length);
  blob mine = 0;
  for (int probe = 0; probe < PROBES; probe++) {
    blob *slot = &slots[(first + probe) % SLOTS], found = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
    if (!found) {
      if (!mine) {
        size_t size = (sizeof(struct blob_header) + length + 7) & ~7;
        int64_t offset = ADD(header->blob_bytes, size);
        if (offset + size > BLOB_BYTES)
          return 0;
        mine = offset;
        blob_at(mine)->length = length;
        memcpy(blob_at(mine) + 1, bytes, length);
      }
      if (__atomic_compare_exchange_n(slot, &found, mine, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return mine;
    }
    if (blob_at(found)->length == (int64_t)length && !memcmp(blob_at(found) + 1, bytes, length))
      return found;
  }
  return mine;
}

blob intern_text(const char *text) { return text ? intern(text, strlen(text)) : 0; }

blob intern_function(const char *name, size_t length, enum call_kind kind) {
  struct function function = {.kind = kind};
  memcpy(function.name, name, length < sizeof function.name ? length : sizeof function.name);
  return intern(&function, sizeof function);
}

static void add_to_totals(blob id, int64_t ns, int64_t bytes) {
  ADD(blob_at(id)->count, 1);
  ADD(blob_at(id)->ns, ns);
  ADD(blob_at(id)->bytes, bytes);
}

/* All stop together, or one without the others would be read as an idle device or an idle host. */
static bool full(void) {
  if (header->tasks >= header->limit || header->calls >= 2 * header->limit || header->samples >= MAX_SAMPLES)
    header->full = true;
  return header->full;
}

void add_task(const struct operation *operation, int64_t start, int64_t end, int64_t bytes, uint32_t correlation) {
  blob id = intern(operation, sizeof *operation);
  int64_t row;
  if (!id || !start || end < start)
    ADD(header->dropped, 1);
  else if (full() || (row = ADD(header->tasks, 1)) >= header->limit)
    add_to_totals(id, end - start, bytes);
  else {
    tasks[row] = (struct task){start, 0, bytes, correlation, id};
    PUBLISH(tasks[row].end, end);
  }
}

void add_call(const struct call *call) {
  int64_t row;
  if (!call->function)
    return;
  if (full() || (row = ADD(header->calls, 1)) >= 2 * header->limit) {
    add_to_totals(call->function, call->end - call->start, 0);
  } else {
    struct call unfinished = *call;
    unfinished.end = 0;
    calls[row] = unfinished;
    PUBLISH(calls[row].end, call->end);
  }
}

struct range *add_range(blob name) {
  int64_t row = ADD(header->ranges, 1);
  if (row >= header->limit)
    return NULL;
  ranges[row] = (struct range){.thread = this_thread(), .name = name};
  PUBLISH(ranges[row].start, now());
  return &ranges[row];
}

void add_sample(enum sample_kind kind, int thread, int64_t time, int64_t value, blob stack) {
  int64_t row;
  if (full() || (row = ADD(header->samples, 1)) >= MAX_SAMPLES)
    return;
  samples[row] = (struct sample){.value = value, .thread = thread, .kind = kind, .stack = stack};
  PUBLISH(samples[row].time, time);
}

void add_device(const struct device *device) {
  int64_t row = ADD(header->devices, 1);
  if (row < MAX_DEVICES)
    header->device[row] = *device;
}
