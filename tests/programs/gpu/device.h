/* A few operations on one buffer, in OpenCL, or in CUDA when nvcc compiles this.
   They are macros, so that each is seen at the line of the program that uses it. */
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) \
  do { \
    int error_ = (call); \
    if (error_) exit((fprintf(stderr, "%s: error %d\n", #call, error_), 3)); \
  } while (0)

#ifdef __CUDACC__
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>

enum { WIDE = 1 << 20, LONG = 20000, FLOATS = 4 << 20 };
static float *buffer;
static cudaStream_t queues[2];

__global__ void spin(float *data, int rounds) {
  int at = blockIdx.x * blockDim.x + threadIdx.x;
  float value = data[at];
  for (int round = 0; round < rounds; round++) value = value * 0.999f + 0.5f;
  data[at] = value;
}

static void open_device(void) {
  CHECK(cudaMalloc(&buffer, FLOATS * sizeof(float)));
  for (int i = 0; i < 2; i++) CHECK(cudaStreamCreate(&queues[i]));
}
#define LAUNCH(queue, threads, rounds) spin<<<((threads) + 255) / 256, (threads) < 256 ? (threads) : 256, 0, queues[queue]>>>(buffer, rounds)
#define SEND(host, floats) CHECK(cudaMemcpy(buffer, host, (floats) * sizeof(float), cudaMemcpyHostToDevice))
#define FETCH(host, floats) CHECK(cudaMemcpy(host, buffer, (floats) * sizeof(float), cudaMemcpyDeviceToHost))
#define FINISH(queue) CHECK(cudaStreamSynchronize(queues[queue]))

#else
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>

enum { WIDE = 1 << 10, LONG = 2000, FLOATS = 4 << 20 };
static cl_mem buffer;
static cl_command_queue queues[2];
static cl_kernel kernel;

static void open_device(void) {
  const char *source = "kernel void spin(global float *data, int rounds) { float value = data[get_global_id(0)];"
                       "for (int round = 0; round < rounds; round++) value = value * 0.999f + 0.5f;"
                       "data[get_global_id(0)] = value; }";
  cl_platform_id platform;
  cl_device_id device;
  CHECK(clGetPlatformIDs(1, &platform, NULL));
  CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  for (int i = 0; i < 2; i++) queues[i] = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  CHECK(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
  kernel = clCreateKernel(program, "spin", NULL);
  buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, FLOATS * sizeof(float), calloc(FLOATS, sizeof(float)), NULL);
  CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
}
#define LAUNCH(queue, threads, rounds) \
  CHECK(clSetKernelArg(kernel, 1, sizeof(int), &(int){rounds}) || \
        clEnqueueNDRangeKernel(queues[queue], kernel, 1, NULL, &(size_t){threads}, &(size_t){32}, 0, NULL, NULL))
#define SEND(host, floats) CHECK(clEnqueueWriteBuffer(queues[0], buffer, 1, 0, (floats) * sizeof(float), host, 0, NULL, NULL))
#define FETCH(host, floats) CHECK(clEnqueueReadBuffer(queues[0], buffer, 1, 0, (floats) * sizeof(float), host, 0, NULL, NULL))
#define FINISH(queue) CHECK(clFinish(queues[queue]))
#endif
