/* CUDA through CUPTI: the driver calls InitializeInjection in the library that CUDA_INJECTION64_PATH names. */
#include <dlfcn.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cupti.h"
#include "log.h"

#define BUFFER_BYTES (4 << 20)
#define CALLBACK_IDS 2048
#define FLUSH_PERIOD_US 250000
#define COUNT(array) (sizeof(array) / sizeof *(array))

#define DECLARE(name, ...) int (*name)(__VA_ARGS__);
static struct { CUPTI_FUNCTIONS(DECLARE) } cupti;
static struct { DRIVER_FUNCTIONS(DECLARE) } driver;

static const int activities[] = {ACTIVITY_CONCURRENT_KERNEL, ACTIVITY_MEMCPY, ACTIVITY_MEMSET, ACTIVITY_PEER_MEMCPY};

/* The calls worth their cost, by their names after "cu" or "cuda". The first match counts. */
static const struct {
  const char *pattern;
  enum call_kind kind;
} traced[] = {
    {"LaunchKernel*", CALL_LAUNCH},
    {"LaunchCooperative*", CALL_LAUNCH},
    {"GraphLaunch", CALL_LAUNCH},
    {"Memcpy*", CALL_COPY},
    {"MemPrefetch*", CALL_COPY},
    {"Memset*", CALL_MEMORY},
    {"*Synchronize", CALL_WAIT},
    {"Malloc*", CALL_MEMORY},
    {"Free*", CALL_MEMORY},
    {"MemAlloc*", CALL_MEMORY},
    {"MemFree*", CALL_MEMORY},
    {"*HostAlloc", CALL_MEMORY},
    {"*HostRegister", CALL_MEMORY},
    {"*HostUnregister", CALL_MEMORY},
    {"ModuleLoad*", CALL_SETUP},
    {"LibraryLoad*", CALL_SETUP},
    {"Link*", CALL_SETUP},
    {"GraphInstantiate*", CALL_SETUP},
    {"CtxCreate", CALL_SETUP},
    {"DevicePrimaryCtxRetain", CALL_SETUP},
    {"StreamBeginCapture*", CALL_SETUP},
    {"StreamEndCapture", CALL_SETUP},
    {"ProfilerStart", CALL_START},
    {"ProfilerStop", CALL_STOP},
};
/* Those that take a destination, a source and a length, in that order. */
static const char *const plain_copies[] = {"Memcpy", "MemcpyAsync", "MemcpyHtoD*", "MemcpyDtoH*"};

static struct {
  blob function;
  bool launch, plain_copy, from_host;
} callbacks[DOMAIN_RUNTIME + 1][CALLBACK_IDS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of the three below, and of flushes */
static void *subscriber;
static bool program_has_cupti, exiting;

/* CUPTI takes this only once the driver has started. */
static void trace_paging(void) {
  struct paging_counter counters[] = {{SCOPE_ALL_DEVICES, PAGING_HTOD, 0, true},
                                      {SCOPE_ALL_DEVICES, PAGING_DTOH, 0, true},
                                      {SCOPE_ALL_DEVICES, PAGING_DTOD, 0, true},
                                      {SCOPE_ALL_DEVICES, PAGING_GPU_FAULT, 0, true}};
  if (header)
    header->paging_traced = !cupti.ActivityConfigureUnifiedMemoryCounter(counters, COUNT(counters)) &&
                            !cupti.ActivityEnable(ACTIVITY_PAGING);
}

static void on_call(void *user, int domain, uint32_t id, const struct callback_data *data) {
  (void)user;
  if (domain == DOMAIN_RESOURCE)
    trace_paging();
  if (domain > DOMAIN_RUNTIME || id >= CALLBACK_IDS)
    return;
  if (data->site != API_ENTER) {
    leave_call();
    return;
  }
  __auto_type callback = &callbacks[domain][id];
  uintptr_t kernel = callback->launch && !call_depth ? (uintptr_t)data->symbol : 0;
  struct call *call = enter_call(callback->function, kernel, data->correlation);
  if (callback->plain_copy) {
    const struct copy_parameters *copy = data->parameters;
    /* The runtime's copies have their direction as a fourth argument. */
    bool from_host = callback->from_host || (domain == DOMAIN_RUNTIME && *(const int *)(copy + 1) == COPY_HTOD);
    describe_copy(call, copy->destination, copy->source, copy->bytes, from_host);
  }
}

static void enable_callback(int domain, uint32_t id) {
  const char *whole = NULL;
  char name[64] = "";
  if (cupti.GetCallbackName(domain, id, &whole) || !whole || strncmp(whole, "cu", 2))
    return;
  size_t length = strcspn(whole, "_"), prefix = domain == DOMAIN_RUNTIME ? 4 : 2; /* drops _v2, _ptsz and the like */
  if (length <= prefix || length >= sizeof name)
    return;
  memcpy(name, whole + prefix, length - prefix);
  for (size_t row = 0; row < COUNT(traced); row++) {
    if (fnmatch(traced[row].pattern, name, 0))
      continue;
    __auto_type callback = &callbacks[domain][id];
    callback->function = intern_function(whole, length, traced[row].kind);
    callback->launch = traced[row].kind == CALL_LAUNCH;
    callback->from_host = !fnmatch("MemcpyHtoD*", name, 0);
    for (size_t copy = 0; copy < COUNT(plain_copies); copy++)
      callback->plain_copy |= !fnmatch(plain_copies[copy], name, 0);
    cupti.EnableCallback(1, subscriber, domain, id);
    return;
  }
}

static void add_kernel(const struct kernel_record *kernel) {
  struct operation operation = {.device = kernel->device,
                                .stream = kernel->stream,
                                .kind = TASK_KERNEL,
                                .registers = kernel->registers,
                                .name = intern_text(kernel->name)};
  for (int axis = 0; axis < 3; axis++) {
    operation.block[axis] = kernel->block[axis];
    operation.grid[axis] = (int64_t)kernel->grid[axis] * kernel->block[axis];
  }
  add_task(&operation, kernel->start, kernel->end, 0, kernel->correlation);
}

static void add_memory_task(const struct memory_record *record) {
  struct operation operation = {.device = record->device, .stream = record->stream, .kind = TASK_ON_DEVICE};
  if (record->kind == ACTIVITY_MEMSET)
    operation.kind = TASK_FILL;
  else if (record->direction == COPY_HTOH)
    return;
  else if (record->direction == COPY_HTOD || record->direction == COPY_HTOA) {
    operation.kind = TASK_TO_DEVICE;
    operation.pageable = record->source_kind == MEMORY_PAGEABLE;
  } else if (record->direction == COPY_DTOH || record->direction == COPY_ATOH) {
    operation.kind = TASK_FROM_DEVICE;
    operation.pageable = record->destination_kind == MEMORY_PAGEABLE;
  }
  uint32_t correlation = record->kind == ACTIVITY_PEER_MEMCPY ? record->peer_correlation : record->correlation;
  add_task(&operation, record->start, record->end, record->bytes, correlation);
}

/* They belong to no stream and to no call. */
static void add_paging(const struct paging_record *record) {
  struct operation operation = {.device = record->source, .stream = NO_STREAM, .kind = TASK_FAULT};
  if (record->counter != PAGING_GPU_FAULT) {
    operation.name = intern_text("page migration");
    operation.kind = record->counter == PAGING_DTOH ? TASK_FROM_DEVICE : TASK_ON_DEVICE;
  }
  if (record->counter == PAGING_HTOD) {
    operation.kind = TASK_TO_DEVICE;
    operation.device = record->destination;
  }
  add_task(&operation, record->start, record->end, operation.name ? record->bytes : 0, 0);
}

static void on_buffer_wanted(uint8_t **buffer, size_t *size, size_t *max_records) {
  *buffer = malloc(BUFFER_BYTES);
  *size = *buffer ? BUFFER_BYTES : 0;
  *max_records = 0;
}

static void on_buffer_filled(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t valid) {
  (void)size;
  void *record = NULL;
  size_t dropped = 0;
  while (header && !cupti.ActivityGetNextRecord(buffer, valid, &record)) {
    uint32_t kind = *(uint32_t *)record;
    if (kind == ACTIVITY_CONCURRENT_KERNEL)
      add_kernel(record);
    else if (kind == ACTIVITY_MEMCPY || kind == ACTIVITY_MEMSET || kind == ACTIVITY_PEER_MEMCPY)
      add_memory_task(record);
    else if (kind == ACTIVITY_PAGING)
      add_paging(record);
  }
  if (header && !cupti.ActivityGetNumDroppedRecords(context, stream, &dropped))
    __atomic_fetch_add(&header->dropped, dropped, __ATOMIC_RELAXED);
  free(buffer);
}

/* False until the driver has finished starting. */
static bool describe_devices(void) {
  void *library = loaded_library("libcuda.so");
  int count;
#define FIND_IN_DRIVER(name, ...)                                                                                      \
  if (!library || !(driver.name = NEXT(dlsym)(library, "cu" #name)))                                                   \
    return true;
  DRIVER_FUNCTIONS(FIND_IN_DRIVER)
  if (driver.DeviceGetCount(&count))
    return false;
  for (int ordinal = 0, handle; ordinal < count && !driver.DeviceGet(&handle, ordinal); ordinal++) {
    struct device device = {.id = ordinal};
    driver.DeviceGetName(device.name, sizeof device.name, handle);
    driver.DeviceGetUuid(device.uuid, handle);
    driver.DeviceGetAttribute(&device.units, ATTRIBUTE_MULTIPROCESSORS, handle);
    add_device(&device);
  }
  return true;
}

/* So that a crash loses only the last moments. */
static void *flush_periodically(void *unused) {
  for (bool described = false, more = true; more;) {
    usleep(described ? FLUSH_PERIOD_US : FLUSH_PERIOD_US / 10);
    pthread_mutex_lock(&lock);
    if ((more = subscriber && !exiting)) {
      if (described)
        cupti.ActivityFlushAll(0);
      else
        described = describe_devices();
    }
    pthread_mutex_unlock(&lock);
  }
  return unused;
}

static void flush_at_exit(void) {
  pthread_mutex_lock(&lock);
  exiting = true;
  if (subscriber)
    cupti.ActivityFlushAll(FLUSH_FORCED);
  pthread_mutex_unlock(&lock);
}

static void stop_cupti(void) {
  for (size_t i = 0; i < COUNT(activities); i++)
    cupti.ActivityDisable(activities[i]);
  if (header->paging_traced)
    cupti.ActivityDisable(ACTIVITY_PAGING);
  cupti.Unsubscribe(subscriber);
  subscriber = NULL;
}

static enum cupti_state start_cupti(void *library) {
#define FIND_IN_CUPTI(name, ...)                                                                                       \
  if (!library || !(cupti.name = NEXT(dlsym)(library, "cupti" #name)))                                                 \
    return CUPTI_MISSING;
  CUPTI_FUNCTIONS(FIND_IN_CUPTI)
  int error = cupti.Subscribe(&subscriber, on_call, NULL);
  if (error)
    subscriber = NULL;
  if (!error)
    error = cupti.ActivityRegisterTimestampCallback(now);
  if (!error)
    error = cupti.ActivityRegisterCallbacks(on_buffer_wanted, on_buffer_filled);
  for (size_t i = 0; !error && i < COUNT(activities); i++)
    error = cupti.ActivityEnable(activities[i]);
  if (error) {
    if (subscriber)
      stop_cupti();
    header->cupti_detail = error;
    return error == ERROR_MULTIPLE_SUBSCRIBERS ? CUPTI_TAKEN : CUPTI_REFUSED;
  }
  for (uint32_t id = 1; id < CALLBACK_IDS; id++) {
    enable_callback(DOMAIN_DRIVER, id);
    enable_callback(DOMAIN_RUNTIME, id);
  }
  cupti.EnableCallback(1, subscriber, DOMAIN_RESOURCE, RESOURCE_DRIVER_STARTED);
  return CUPTI_TRACING;
}

/* The program's own copy suits its CUDA best. Of the others, one that is newer than the driver refuses to start. */
static enum cupti_state start_any_cupti(void) {
  enum cupti_state state = start_cupti(loaded_library("libcupti"));
  const char *setting = getenv("TUI_ADVISOR_CUPTI");
  char *paths = strdup(setting ? setting : ""), *rest = paths, *path;
  while (state != CUPTI_TRACING && state != CUPTI_TAKEN && (path = strsep(&rest, ":"))) {
    enum cupti_state tried = start_cupti(*path ? NEXT(dlopen)(path, RTLD_NOW) : NULL);
    if (tried != CUPTI_MISSING)
      state = tried;
  }
  free(paths);
  return state;
}

EXPORT int InitializeInjection(void) {
  if (!start_tracing() || header->cupti != CUPTI_UNUSED)
    return 1;
  header->cupti = program_has_cupti ? CUPTI_TAKEN : start_any_cupti();
  if (header->cupti == CUPTI_TRACING) {
    atexit(flush_at_exit);
    start_helper(flush_periodically);
  }
  return 1;
}

void cuda_forked(void) {
  lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  subscriber = NULL;
}

/* CUPTI serves one client. When the program wants it for a profiler of its own, we stop, and say when we did. */
static void *hand_over(const char *function) {
  pthread_mutex_lock(&lock);
  program_has_cupti = true;
  if (subscriber) {
    cupti.ActivityFlushAll(FLUSH_FORCED);
    stop_cupti();
    header->cupti = CUPTI_TAKEN;
  }
  pthread_mutex_unlock(&lock);
  void *library = loaded_library("libcupti");
  return library ? NEXT(dlsym)(library, function) : NULL;
}

#define CUPTI_NOT_INITIALIZED 15

EXPORT int cuptiSubscribe(void **handle, api_callback *callback, void *user) {
  __typeof__(cupti.Subscribe) real = hand_over("cuptiSubscribe");
  return real ? real(handle, callback, user) : CUPTI_NOT_INITIALIZED;
}

EXPORT int cuptiActivityRegisterCallbacks(buffer_request *wanted, buffer_completion *filled) {
  __typeof__(cupti.ActivityRegisterCallbacks) real = hand_over("cuptiActivityRegisterCallbacks");
  return real ? real(wanted, filled) : CUPTI_NOT_INITIALIZED;
}
