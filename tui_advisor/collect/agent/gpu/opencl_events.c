/* OpenCL on any vendor's device: every command gets an event, whose times are read later. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../opencl/opencl.h"
#include "log.h"

#define READ_PERIOD_US 50000

struct clock {
  handle device;
  int64_t offset; /* host time less device time */
};

struct command {
  struct command *next;
  handle event;
  struct clock *clock;
  struct operation operation;
  int64_t bytes, entered, left;
  uint32_t correlation;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, reading = PTHREAD_MUTEX_INITIALIZER;
static struct command *submitted; /* newest first */
static struct command *pending;   /* oldest first; under `reading` */
static struct clock clocks[MAX_DEVICES];
static bool exiting;

/* False if the command has yet to finish. */
static bool read_command(struct command *command) {
  int status = -1;
  int64_t queued, start, end;
  INFO(clGetEventInfo, command->event, EVENT_STATUS, status);
  if (status > 0)
    return false;
  if (status || INFO(clGetEventProfilingInfo, command->event, PROFILING_QUEUED, queued) ||
      INFO(clGetEventProfilingInfo, command->event, PROFILING_START, start) ||
      INFO(clGetEventProfilingInfo, command->event, PROFILING_END, end)) {
    header->unprofiled++;
    return true;
  }
  /* It was queued during the call. Each command narrows the offset to that, which also follows a drifting clock. */
  int64_t *offset = &command->clock->offset;
  if (!*offset && command->operation.kind == TASK_KERNEL) /* a first launch compiles and uploads before it queues */
    *offset = command->left - queued;
  if (!*offset || *offset < command->entered - queued)
    *offset = command->entered - queued;
  if (*offset > command->left - queued)
    *offset = command->left - queued;
  add_task(&command->operation, start + *offset, end + *offset, command->bytes, command->correlation);
  return true;
}

static void read_finished(void) {
  struct command *fresh = NULL, **link = &pending;
  for (struct command *next, *one = __atomic_exchange_n(&submitted, NULL, __ATOMIC_ACQUIRE); one; one = next) {
    next = one->next;
    one->next = fresh;
    fresh = one;
  }
  while (*link)
    link = &(*link)->next;
  *link = fresh;
  for (link = &pending; *link;) {
    struct command *command = *link;
    if (read_command(command)) {
      *link = command->next;
      REAL(clReleaseEvent)(command->event);
      free(command);
    } else {
      link = &command->next;
    }
  }
}

static void *read_periodically(void *unused) {
  for (bool more = true; more;) {
    usleep(READ_PERIOD_US);
    pthread_mutex_lock(&reading);
    if ((more = !exiting))
      read_finished();
    pthread_mutex_unlock(&reading);
  }
  return unused;
}

static void read_at_exit(void) {
  pthread_mutex_lock(&reading);
  if (header && !exiting) {
    read_finished();
    for (struct command *command = pending; command; command = command->next)
      header->dropped++;
  }
  exiting = true;
  pthread_mutex_unlock(&reading);
}

void opencl_forked(void) {
  lock = reading = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  submitted = pending = NULL;
  memset(clocks, 0, sizeof clocks);
}

static void describe_device(handle id) {
  struct device device = {.id = (intptr_t)id, .opencl = true};
  char name[1024] = "";
  uint64_t type = 0;
  INFO(clGetDeviceInfo, id, DEVICE_NAME, name);
  INFO(clGetDeviceInfo, id, DEVICE_TYPE, type);
  INFO(clGetDeviceInfo, id, DEVICE_MAX_COMPUTE_UNITS, device.units);
  INFO(clGetDeviceInfo, id, DEVICE_UUID, device.uuid);
  memcpy(device.name, name, sizeof device.name);
  device.on_cpu = (type & DEVICE_TYPE_CPU) != 0;
  add_device(&device);
}

static struct clock *clock_of(handle device) {
  pthread_mutex_lock(&lock);
  struct clock *clock = clocks;
  while (clock < clocks + MAX_DEVICES - 1 && clock->device && clock->device != device)
    clock++;
  if (!clock->device) {
    clock->device = device;
    describe_device(device);
    if (clock == clocks) {
      atexit(read_at_exit); /* after the runtime's own handlers were set, so that it runs before them */
      start_helper(read_periodically);
    }
  }
  pthread_mutex_unlock(&lock);
  return clock;
}

void follow_event(const struct call *call, handle queue, handle event, struct operation operation, int64_t bytes) {
  int64_t left = now();
  struct command *command = malloc(sizeof *command);
  handle device = NULL;
  if (!command)
    return;
  INFO(clGetCommandQueueInfo, queue, QUEUE_DEVICE, device);
  operation.device = (intptr_t)device;
  operation.stream = (intptr_t)queue;
  *command =
      (struct command){submitted, event, clock_of(device), operation, bytes, call->start, left, call->correlation};
  REAL(clRetainEvent)(event);
  while (!__atomic_compare_exchange_n(&submitted, &command->next, command, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
  }
}

void add_untimed(const struct call *call, handle context, struct operation operation, int64_t bytes) {
  handle devices[MAX_DEVICES] = {0};
  if (INFO(clGetContextInfo, context, CONTEXT_DEVICES, devices))
    return;
  operation.device = (intptr_t)clock_of(*devices)->device;
  operation.stream = NO_STREAM;
  add_task(&operation, call->start, now(), bytes, call->correlation);
}
