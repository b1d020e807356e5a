/* OpenCL on any vendor's device: every queue gets profiling, and every command an event whose times are read later.
   All handles are pointers and all sizes fit a register, so the OpenCL headers are not needed. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "log.h"

enum {
  DEVICE_TYPE = 0x1000,
  DEVICE_MAX_COMPUTE_UNITS = 0x1002,
  DEVICE_NAME = 0x102B,
  DEVICE_UUID = 0x106A,
  QUEUE_DEVICE = 0x1091,
  QUEUE_PROPERTIES = 0x1093,
  IMAGE_ELEMENT_SIZE = 0x1111,
  KERNEL_FUNCTION_NAME = 0x1190,
  EVENT_STATUS = 0x11D3,
  PROFILING_QUEUED = 0x1280,
  PROFILING_START = 0x1282,
  PROFILING_END = 0x1283,
  DEVICE_TYPE_CPU = 2,
  QUEUE_PROFILING = 2,
};
#define READ_PERIOD_US 50000
#define MAX_PROPERTIES 64
#define FIRST_CORRELATION 0x80000000u /* clear of CUPTI's */

typedef void *handle;
typedef int info_function(handle, unsigned name, size_t size, void *value, size_t *length);
info_function clGetDeviceInfo, clGetCommandQueueInfo, clGetKernelInfo, clGetImageInfo, clGetEventInfo,
    clGetEventProfilingInfo;
int clRetainEvent(handle), clReleaseEvent(handle);

/* The loader may have come with a library that was opened privately, as Python's extensions are. */
static void *find(const char *name) {
  void *function = NEXT(dlsym)(RTLD_NEXT, name), *loader;
  if (!function && (loader = loaded_library("libOpenCL")))
    function = NEXT(dlsym)(loader, name);
  return function;
}
#define REAL(function)                                                                                                 \
  ({                                                                                                                   \
    static __typeof__(&function) real_;                                                                                \
    real_ ? real_ : (real_ = find(#function));                                                                         \
  })
#define INFO(function, object, name, value) REAL(function)(object, name, sizeof(value), &(value), NULL)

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
static uint32_t correlations = FIRST_CORRELATION;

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

#define ENTER(kind, subject)                                                                                           \
  ({                                                                                                                   \
    blob function_ = start_tracing() ? intern_function(__func__, sizeof __func__, kind) : 0;                           \
    enter_call(function_, subject, __atomic_add_fetch(&correlations, 1, __ATOMIC_RELAXED) | FIRST_CORRELATION);        \
  })

static void follow(const struct call *call, handle queue, handle event, struct operation operation, int64_t bytes) {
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

#define LIST(...) __VA_ARGS__
#define EVENTS unsigned waits, const handle *wait_list, handle *event

/* `before` runs ahead of the call. `bytes` and `operation` are evaluated only if it succeeds, when they are valid. */
#define ENQUEUE(name, call_kind, subject, parameters, arguments, before, operation, bytes)                             \
  EXPORT int name(handle queue, LIST parameters, EVENTS) {                                                             \
    handle own = NULL;                                                                                                 \
    struct call *call = ENTER(call_kind, (uintptr_t)(subject));                                                        \
    before;                                                                                                            \
    if (call && !event)                                                                                                \
      event = &own;                                                                                                    \
    int error = REAL(name)(queue, LIST arguments, waits, wait_list, event);                                            \
    if (call && !error)                                                                                                \
      follow(call, queue, *event, operation, bytes);                                                                   \
    if (own)                                                                                                           \
      REAL(clReleaseEvent)(own);                                                                                       \
    leave_call();                                                                                                      \
    return error;                                                                                                      \
  }
#define MOVE(name, task_kind, parameters, arguments, before, bytes)                                                    \
  ENQUEUE(name, CALL_COPY, 0, parameters, arguments, before, (struct operation){.kind = task_kind}, bytes)

static struct operation kernel_operation(handle kernel, unsigned axes, const size_t *global, const size_t *local) {
  size_t length = 0;
  REAL(clGetKernelInfo)(kernel, KERNEL_FUNCTION_NAME, 0, NULL, &length);
  char *name = calloc(length + 1, 1);
  if (name)
    REAL(clGetKernelInfo)(kernel, KERNEL_FUNCTION_NAME, length, name, NULL);
  struct operation operation = {.kind = TASK_KERNEL, .name = intern_text(name)};
  free(name);
  for (unsigned axis = 0; axis < 3; axis++) {
    operation.grid[axis] = axis >= axes ? 1 : global ? global[axis] : 0;
    operation.block[axis] = axis >= axes ? 1 : local ? local[axis] : 0;
  }
  return operation;
}

static int64_t volume(const size_t *region) { return region[0] * region[1] * region[2]; }

static int64_t image_bytes(handle image, const size_t *region) {
  size_t element = 0;
  INFO(clGetImageInfo, image, IMAGE_ELEMENT_SIZE, element);
  return element * volume(region);
}

ENQUEUE(clEnqueueNDRangeKernel, CALL_LAUNCH, kernel,
        (handle kernel, unsigned axes, const size_t *offset, const size_t *global, const size_t *local),
        (kernel, axes, offset, global, local), , kernel_operation(kernel, axes, global, local), 0)
ENQUEUE(clEnqueueTask, CALL_LAUNCH, kernel, (handle kernel), (kernel), , kernel_operation(kernel, 0, NULL, NULL), 0)

MOVE(clEnqueueWriteBuffer, TASK_TO_DEVICE, (handle buffer, unsigned block, size_t at, size_t size, const void *host),
     (buffer, block, at, size, host), describe_copy(call, NULL, host, size, true), size)
MOVE(clEnqueueReadBuffer, TASK_FROM_DEVICE, (handle buffer, unsigned block, size_t at, size_t size, void *host),
     (buffer, block, at, size, host), describe_copy(call, host, NULL, size, false), size)
MOVE(clEnqueueCopyBuffer, TASK_ON_DEVICE, (handle from, handle to, size_t from_at, size_t to_at, size_t size),
     (from, to, from_at, to_at, size), , size)
MOVE(clEnqueueFillBuffer, TASK_FILL, (handle buffer, const void *pattern, size_t length, size_t at, size_t size),
     (buffer, pattern, length, at, size), , size)

#define RECTANGLE const size_t *a, const size_t *b, const size_t *region, size_t p, size_t q, size_t r, size_t s
MOVE(clEnqueueWriteBufferRect, TASK_TO_DEVICE, (handle buffer, unsigned block, RECTANGLE, const void *host),
     (buffer, block, a, b, region, p, q, r, s, host), , volume(region))
MOVE(clEnqueueReadBufferRect, TASK_FROM_DEVICE, (handle buffer, unsigned block, RECTANGLE, void *host),
     (buffer, block, a, b, region, p, q, r, s, host), , volume(region))
MOVE(clEnqueueCopyBufferRect, TASK_ON_DEVICE, (handle from, handle to, RECTANGLE), (from, to, a, b, region, p, q, r, s),
     , volume(region))

#define IMAGE handle image, unsigned block, const size_t *origin, const size_t *region, size_t row, size_t slice
MOVE(clEnqueueWriteImage, TASK_TO_DEVICE, (IMAGE, const void *host), (image, block, origin, region, row, slice, host), ,
     image_bytes(image, region))
MOVE(clEnqueueReadImage, TASK_FROM_DEVICE, (IMAGE, void *host), (image, block, origin, region, row, slice, host), ,
     image_bytes(image, region))

/* What these move, and which way, only the runtime knows. */
MOVE(clEnqueueUnmapMemObject, TASK_MAP, (handle buffer, void *host), (buffer, host), , 0)
MOVE(clEnqueueSVMMemcpy, TASK_MAP, (unsigned block, void *to, const void *from, size_t size), (block, to, from, size), ,
     0)
MOVE(clEnqueueSVMMap, TASK_MAP, (unsigned block, uint64_t flags, void *at, size_t size), (block, flags, at, size), , 0)
MOVE(clEnqueueSVMUnmap, TASK_MAP, (void *at), (at), , 0)

EXPORT void *clEnqueueMapBuffer(handle queue, handle buffer, unsigned block, uint64_t flags, size_t at, size_t size,
                                EVENTS, int *error) {
  handle own = NULL;
  struct call *call = ENTER(CALL_COPY, 0);
  if (call && !event)
    event = &own;
  void *host = REAL(clEnqueueMapBuffer)(queue, buffer, block, flags, at, size, waits, wait_list, event, error);
  if (call && host)
    follow(call, queue, *event, (struct operation){.kind = TASK_MAP}, 0);
  if (own)
    REAL(clReleaseEvent)(own);
  leave_call();
  return host;
}

#define TIMED(type, name, kind, parameters, arguments)                                                                 \
  EXPORT type name parameters {                                                                                        \
    ENTER(kind, 0);                                                                                                    \
    type result = REAL(name) arguments;                                                                                \
    leave_call();                                                                                                      \
    return result;                                                                                                     \
  }

TIMED(int, clFinish, CALL_WAIT, (handle queue), (queue))
TIMED(int, clWaitForEvents, CALL_WAIT, (unsigned count, const handle *events), (count, events))
TIMED(int, clReleaseMemObject, CALL_MEMORY, (handle buffer), (buffer))
TIMED(handle, clCreateBuffer, CALL_MEMORY, (handle context, uint64_t flags, size_t size, void *host, int *error),
      (context, flags, size, host, error))
TIMED(int, clBuildProgram, CALL_SETUP,
      (handle program, unsigned count, const handle *devices, const char *options, void *notify, void *user),
      (program, count, devices, options, notify, user))
TIMED(handle, clCreateCommandQueue, CALL_SETUP, (handle context, handle device, uint64_t flags, int *error),
      (context, device, header ? flags | QUEUE_PROFILING : flags, error))

/* Returns `copy`, or `given` if that is too long. */
static const uint64_t *with_profiling(const uint64_t *given, uint64_t *copy) {
  int length = 0, flags = -1;
  for (; given && given[length]; length += 2) {
    if (length + 5 > MAX_PROPERTIES)
      return given;
    memcpy(copy + length, given + length, 2 * sizeof *copy);
    if (given[length] == QUEUE_PROPERTIES)
      flags = length;
  }
  if (flags < 0)
    copy[flags = length] = QUEUE_PROPERTIES;
  copy[flags + 1] |= QUEUE_PROFILING;
  return copy;
}

TIMED(handle, clCreateCommandQueueWithProperties, CALL_SETUP,
      (handle context, handle device, const uint64_t *properties, int *error),
      (context, device, header ? with_profiling(properties, (uint64_t[MAX_PROPERTIES]){0}) : properties, error))
