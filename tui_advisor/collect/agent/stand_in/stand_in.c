/* Preloaded under --force-cpu: an OpenCL program that asks for a GPU is given the CPU, and told that it is one. */
#include "../opencl/opencl.h"

static uint64_t pretended; /* the type that the program asked for and did not get */

static uint64_t on_cpu(uint64_t type) {
  if (type & DEVICE_TYPE_CPU || !(type & (DEVICE_TYPE_GPU | DEVICE_TYPE_ACCELERATOR)))
    return type;
  pretended = type & DEVICE_TYPE_GPU ? DEVICE_TYPE_GPU : DEVICE_TYPE_ACCELERATOR;
  return DEVICE_TYPE_CPU;
}

EXPORT int clGetDeviceIDs(handle platform, uint64_t type, unsigned room, handle *devices, unsigned *count) {
  if (type == DEVICE_TYPE_CPU)
    pretended = 0;
  return REAL(clGetDeviceIDs)(platform, on_cpu(type), room, devices, count);
}

EXPORT handle clCreateContextFromType(const void *properties, uint64_t type, void *notify, void *user, int *error) {
  return REAL(clCreateContextFromType)(properties, on_cpu(type), notify, user, error);
}

EXPORT int clGetDeviceInfo(handle device, unsigned name, size_t size, void *value, size_t *length) {
  int error = REAL(clGetDeviceInfo)(device, name, size, value, length);
  if (!error && name == DEVICE_TYPE && value && pretended)
    *(uint64_t *)value = pretended;
  return error;
}
