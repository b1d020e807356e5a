/* The OpenCL functions that are wrapped: every queue gets profiling, and every command is described. */
#include <stdlib.h>
#include <string.h>

#include "../opencl/opencl.h"
#include "log.h"

#define MAX_PROPERTIES 64
#define MAPPINGS 4093
#define FIRST_CORRELATION 0x80000000u /* clear of CUPTI's */

static uint32_t correlations;

#define ENTER(kind, subject)                                                                                           \
  ({                                                                                                                   \
    blob function_ = start_tracing() ? intern_function(__func__, sizeof __func__, kind) : 0;                           \
    enter_call(function_, subject, __atomic_add_fetch(&correlations, 1, __ATOMIC_RELAXED) | FIRST_CORRELATION);        \
  })

#define LIST(...) __VA_ARGS__
#define EVENTS unsigned waits, const handle *wait_list, handle *event

/* `before` runs ahead of the call. `bytes` and `operation` are evaluated only if it succeeds, when they are valid. */
#define WRAP(real, name, call_kind, subject, parameters, arguments, before, operation, bytes)                          \
  int name(handle queue, LIST parameters, EVENTS) {                                                                    \
    handle own = NULL;                                                                                                 \
    struct call *call = ENTER(call_kind, (uintptr_t)(subject));                                                        \
    before;                                                                                                            \
    if (call && !event)                                                                                                \
      event = &own;                                                                                                    \
    int error = real(name)(queue, LIST arguments, waits, wait_list, event);                                            \
    if (call && !error)                                                                                                \
      follow_event(call, queue, *event, operation, bytes);                                                             \
    if (own)                                                                                                           \
      REAL(clReleaseEvent)(own);                                                                                       \
    leave_call();                                                                                                      \
    return error;                                                                                                      \
  }
#define ENQUEUE(...) EXPORT WRAP(REAL, __VA_ARGS__)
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

static struct operation named(enum task_kind kind, const char *name) {
  return (struct operation){.kind = kind, .name = intern_text(name)};
}

/* Unmapping gives only the address. A mapping whose slot was taken meanwhile has no known size. */
static struct {
  const void *at;
  size_t size;
} mappings[MAPPINGS];

static size_t note_mapping(const void *at, size_t size) {
  mappings[(uintptr_t)at % MAPPINGS].at = at;
  return mappings[(uintptr_t)at % MAPPINGS].size = size;
}

static size_t mapped_bytes(const void *at) {
  return mappings[(uintptr_t)at % MAPPINGS].at == at ? mappings[(uintptr_t)at % MAPPINGS].size : 0;
}

/* Whether these move their bytes, and which way, only the runtime knows. */
#define MAY_MOVE(name, label, parameters, arguments, bytes)                                                            \
  ENQUEUE(name, CALL_COPY, 0, parameters, arguments, , named(TASK_MAP, label), bytes)
MAY_MOVE(clEnqueueUnmapMemObject, "unmap", (handle buffer, void *host), (buffer, host), mapped_bytes(host))
MAY_MOVE(clEnqueueSVMMemcpy, "SVM copy", (unsigned block, void *to, const void *from, size_t size),
         (block, to, from, size), size)
MAY_MOVE(clEnqueueSVMMap, "map", (unsigned block, uint64_t flags, void *at, size_t size), (block, flags, at, size),
         note_mapping(at, size))
MAY_MOVE(clEnqueueSVMUnmap, "unmap", (void *at), (at), mapped_bytes(at))

EXPORT void *clEnqueueMapBuffer(handle queue, handle buffer, unsigned block, uint64_t flags, size_t at, size_t size,
                                EVENTS, int *error) {
  handle own = NULL;
  struct call *call = ENTER(CALL_COPY, 0);
  if (call && !event)
    event = &own;
  void *host = REAL(clEnqueueMapBuffer)(queue, buffer, block, flags, at, size, waits, wait_list, event, error);
  if (call && host)
    follow_event(call, queue, *event, named(TASK_MAP, "map"), note_mapping(host, size));
  if (own)
    REAL(clReleaseEvent)(own);
  leave_call();
  return host;
}

/* SYCL's unified shared memory is an extension, whose functions each platform hands out. */
void *clGetExtensionFunctionAddressForPlatform(handle platform, const char *name);

static void *extension(handle queue, const char *name) {
  handle device = NULL, platform = NULL;
  INFO(clGetCommandQueueInfo, queue, QUEUE_DEVICE, device);
  INFO(clGetDeviceInfo, device, DEVICE_PLATFORM, platform);
  return REAL(clGetExtensionFunctionAddressForPlatform)(platform, name);
}
#define EXTENSION(function) ((__typeof__(&function))extension(queue, #function))

int clGetMemAllocInfoINTEL(handle context, const void *address, unsigned name, size_t size, void *value,
                           size_t *length);

static unsigned allocation_type(handle queue, const void *address) {
  handle context = NULL;
  unsigned type = 0;
  INFO(clGetCommandQueueInfo, queue, QUEUE_CONTEXT, context);
  EXTENSION(clGetMemAllocInfoINTEL)(context, address, MEMORY_ALLOCATION_TYPE, sizeof type, &type, NULL);
  return type;
}

static struct operation usm_copy(struct call *call, handle queue, void *to, const void *from, size_t size) {
  unsigned target = allocation_type(queue, to), source = allocation_type(queue, from);
  bool inward = target == ALLOCATED_ON_DEVICE, outward = source == ALLOCATED_ON_DEVICE;
  if (target == ALLOCATED_SHARED || source == ALLOCATED_SHARED || !(inward || outward))
    return named(TASK_MAP, "USM copy");
  describe_copy(call, to, from, size, !outward);
  return (struct operation){.kind = !inward ? TASK_FROM_DEVICE : outward ? TASK_ON_DEVICE : TASK_TO_DEVICE};
}

static WRAP(EXTENSION, clEnqueueMemcpyINTEL, CALL_COPY, 0, (unsigned block, void *to, const void *from, size_t size),
            (block, to, from, size), , usm_copy(call, queue, to, from, size),
            size) static WRAP(EXTENSION, clEnqueueMemFillINTEL, CALL_COPY, 0,
                              (void *to, const void *pattern, size_t length, size_t size), (to, pattern, length, size),
                              , (struct operation){.kind = TASK_FILL}, size)

    EXPORT void *clGetExtensionFunctionAddressForPlatform(handle platform, const char *name) {
  void *function = REAL(clGetExtensionFunctionAddressForPlatform)(platform, name);
  if (function && !strcmp(name, "clEnqueueMemcpyINTEL"))
    return clEnqueueMemcpyINTEL;
  return function && !strcmp(name, "clEnqueueMemFillINTEL") ? clEnqueueMemFillINTEL : function;
}

/* A new buffer's contents are sent without an event, so the call's time stands for the copy's. */
#define CREATE(name, parameters, arguments)                                                                            \
  EXPORT handle name(handle context, LIST parameters, size_t size, void *host, int *error) {                           \
    struct call *call = ENTER(CALL_MEMORY, 0);                                                                         \
    handle buffer = REAL(name)(context, LIST arguments, size, host, error);                                            \
    if (call && buffer && flags & MEMORY_COPY_HOST_POINTER) {                                                          \
      describe_copy(call, NULL, host, size, true);                                                                     \
      add_untimed(call, context, named(TASK_TO_DEVICE, "new buffer's contents"), size);                                \
    }                                                                                                                  \
    leave_call();                                                                                                      \
    return buffer;                                                                                                     \
  }
CREATE(clCreateBuffer, (uint64_t flags), (flags))
CREATE(clCreateBufferWithProperties, (const uint64_t *properties, uint64_t flags), (properties, flags))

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
