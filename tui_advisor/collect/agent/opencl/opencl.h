/* The part of OpenCL that its wrappers use. All handles are pointers and all sizes fit a register, so building needs
   no OpenCL headers. */
#ifndef OPENCL_H
#define OPENCL_H
#include "../common/agent.h"

enum {
  DEVICE_TYPE = 0x1000,
  DEVICE_MAX_COMPUTE_UNITS = 0x1002,
  DEVICE_NAME = 0x102B,
  DEVICE_PLATFORM = 0x1031,
  DEVICE_UUID = 0x106A,
  CONTEXT_DEVICES = 0x1081,
  QUEUE_CONTEXT = 0x1090,
  QUEUE_DEVICE = 0x1091,
  QUEUE_PROPERTIES = 0x1093,
  IMAGE_ELEMENT_SIZE = 0x1111,
  KERNEL_FUNCTION_NAME = 0x1190,
  EVENT_STATUS = 0x11D3,
  PROFILING_QUEUED = 0x1280,
  PROFILING_START = 0x1282,
  PROFILING_END = 0x1283,
  MEMORY_ALLOCATION_TYPE = 0x419A,
};
enum { DEVICE_TYPE_CPU = 2, DEVICE_TYPE_GPU = 4, DEVICE_TYPE_ACCELERATOR = 8 };
enum { QUEUE_PROFILING = 2, MEMORY_COPY_HOST_POINTER = 32 };
enum { ALLOCATED_ON_DEVICE = 0x4198, ALLOCATED_SHARED = 0x4199 };

typedef void *handle;
typedef int info_function(handle, unsigned name, size_t size, void *value, size_t *length);
info_function clGetDeviceInfo, clGetContextInfo, clGetCommandQueueInfo, clGetKernelInfo, clGetImageInfo, clGetEventInfo,
    clGetEventProfilingInfo;
int clRetainEvent(handle), clReleaseEvent(handle);

/* OpenCL's own definition of a function, or NULL. */
void *opencl_function(const char *name);

#define REAL(function)                                                                                                 \
  ({                                                                                                                   \
    static __typeof__(&function) real_;                                                                                \
    real_ ? real_ : (real_ = opencl_function(#function));                                                              \
  })
#define INFO(function, object, name, value) REAL(function)(object, name, sizeof(value), &(value), NULL)
#endif
