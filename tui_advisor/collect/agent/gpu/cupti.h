/* The part of CUPTI and of the CUDA driver that the tracer uses, so that building needs neither.
   The records are renamed in most releases, but these leading fields have kept their places from 12.1 to 13.5. */
#ifndef GPU_CUPTI_H
#define GPU_CUPTI_H
#include <stddef.h>
#include <stdint.h>

enum { ACTIVITY_MEMCPY = 1, ACTIVITY_MEMSET = 2, ACTIVITY_CONCURRENT_KERNEL = 10, ACTIVITY_PEER_MEMCPY = 22 };
enum { ACTIVITY_PAGING = 25 };
enum { PAGING_HTOD = 1, PAGING_DTOH = 2, PAGING_GPU_FAULT = 4, PAGING_DTOD = 8 };
enum { SCOPE_ALL_DEVICES = 2 };
enum { COPY_HTOD = 1, COPY_DTOH = 2, COPY_HTOA = 3, COPY_ATOH = 4, COPY_HTOH = 9 };
enum { MEMORY_PAGEABLE = 1 };
enum { DOMAIN_DRIVER = 1, DOMAIN_RUNTIME = 2, DOMAIN_RESOURCE = 3 };
enum { RESOURCE_DRIVER_STARTED = 5 };
enum { API_ENTER = 0 };
enum { FLUSH_FORCED = 1 };
enum { ERROR_MULTIPLE_SUBSCRIBERS = 39 };
enum { ATTRIBUTE_MULTIPROCESSORS = 16 };

struct kernel_record {
  uint32_t kind;
  uint8_t cache_config, shared_config;
  uint16_t registers;
  uint32_t partition_requested, partition_executed;
  uint64_t start, end, completed;
  uint32_t device, context, stream;
  int32_t grid[3], block[3], static_shared, dynamic_shared;
  uint32_t local_per_thread, local_total, correlation;
  int64_t grid_id;
  const char *name;
};

struct memory_record { /* a copy or a fill */
  uint32_t kind;
  uint8_t direction, source_kind, destination_kind, flags;
  uint64_t bytes, start, end;
  uint32_t device, context, stream, correlation;
  uint32_t peer_fields[3], peer_correlation; /* a peer copy has other fields from `correlation` on */
};

struct paging_record { /* of managed memory: a migration, or a page fault on a device */
  uint32_t kind, counter;
  uint64_t bytes, start, end, address;
  uint32_t source, destination;
};

struct paging_counter {
  uint32_t scope, counter, device, enable;
};

struct callback_data {
  int site;
  const char *function;
  const void *parameters;
  void *result;
  const char *symbol;
  void *context;
  uint32_t context_id;
  uint64_t *correlation_data;
  uint32_t correlation;
};

struct copy_parameters {
  const void *destination, *source;
  size_t bytes;
};

typedef void api_callback(void *user, int domain, uint32_t id, const struct callback_data *data);
typedef void buffer_request(uint8_t **buffer, size_t *size, size_t *max_records);
typedef void buffer_completion(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t valid);

#define CUPTI_FUNCTIONS(F)                                                                                             \
  F(Subscribe, void **, api_callback *, void *)                                                                        \
  F(Unsubscribe, void *)                                                                                               \
  F(EnableCallback, uint32_t, void *, int, uint32_t)                                                                   \
  F(GetCallbackName, int, uint32_t, const char **)                                                                     \
  F(ActivityRegisterCallbacks, buffer_request *, buffer_completion *)                                                  \
  F(ActivityRegisterTimestampCallback, int64_t (*)(void))                                                              \
  F(ActivityConfigureUnifiedMemoryCounter, struct paging_counter *, uint32_t)                                          \
  F(ActivityEnable, int)                                                                                               \
  F(ActivityDisable, int)                                                                                              \
  F(ActivityFlushAll, uint32_t)                                                                                        \
  F(ActivityGetNextRecord, uint8_t *, size_t, void **)                                                                 \
  F(ActivityGetNumDroppedRecords, void *, uint32_t, size_t *)

#define DRIVER_FUNCTIONS(F)                                                                                            \
  F(DeviceGetCount, int *)                                                                                             \
  F(DeviceGet, int *, int)                                                                                             \
  F(DeviceGetName, char *, int, int)                                                                                   \
  F(DeviceGetUuid, uint8_t *, int)                                                                                     \
  F(DeviceGetAttribute, int *, int, int)
#endif
