/* Finds OpenCL with dlsym, as OpenCV and ctypes do, and insists on a GPU if it is given an argument. */
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>

#define CL(function) ((__typeof__(&function))dlsym(library, #function))

static float host[1 << 16];

int main(int argc, char **argv) {
  if (dlsym(RTLD_DEFAULT, "clFinish") || dlsym(RTLD_DEFAULT, "clGetDeviceIDs")) return 4;
  void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
  const char *source = "kernel void twice(global float *data) { data[get_global_id(0)] *= 2; }";
  cl_platform_id platform;
  cl_device_id device;
  cl_device_type type;
  CL(clGetPlatformIDs)(1, &platform, NULL);
  if (CL(clGetDeviceIDs)(platform, argc > 1 ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 2;
  CL(clGetDeviceInfo)(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
  if (argc > 1 && type != CL_DEVICE_TYPE_GPU) return 3;
  cl_context context = CL(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = CL(clCreateCommandQueueWithProperties)(context, device, NULL, NULL);
  cl_program program = CL(clCreateProgramWithSource)(context, 1, &source, NULL, NULL);
  CL(clBuildProgram)(program, 1, &device, NULL, NULL, NULL);
  cl_kernel kernel = CL(clCreateKernel)(program, "twice", NULL);
  host[0] = 1;
  cl_mem buffer = CL(clCreateBuffer)(context, CL_MEM_COPY_HOST_PTR, sizeof host, host, NULL);
  CL(clSetKernelArg)(kernel, 0, sizeof buffer, &buffer);
  for (int round = 0; round < 3; round++)
    CL(clEnqueueNDRangeKernel)(queue, kernel, 1, NULL, &(size_t){1 << 16}, &(size_t){32}, 0, NULL, NULL);
  float *mapped = CL(clEnqueueMapBuffer)(queue, buffer, 1, CL_MAP_READ, 0, 4000, 0, NULL, NULL, NULL);
  int wrong = *mapped != 8;
  CL(clEnqueueUnmapMemObject)(queue, buffer, mapped, 0, NULL, NULL);
  CL(clFinish)(queue);
  return wrong;
}
