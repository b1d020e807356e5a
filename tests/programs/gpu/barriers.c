/* OpenCL kernels whose work-items share local memory. Usage: barriers tiles|sums|smooth ROUNDS */
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 512, TERMS = 1 << 23 };

static const char *source =
    "kernel void tiles(global const float *a, global const float *b, global float *c, int side) {\n"
    "  local float rows[16][16], columns[16][16];\n"
    "  int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);\n"
    "  float sum = 0;\n"
    "  for (int tile = 0; tile < side; tile += 16) {\n"
    "    rows[y][x] = a[row * side + tile + x];\n"
    "    columns[y][x] = b[(tile + y) * side + column];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    for (int k = 0; k < 16; k++) sum += rows[y][k] * columns[k][x];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  }\n"
    "  c[row * side + column] = sum;\n"
    "}\n"
    "kernel void sums(global const float *a, global const float *b, global float *c, int side) {\n"
    "  local float partial[256];\n"
    "  int own = get_local_id(0);\n"
    "  partial[own] = a[get_global_id(0)] * b[get_global_id(0)];\n"
    "  for (int apart = get_local_size(0) / 2; apart > 0; apart /= 2) {\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    if (own < apart) partial[own] += partial[own + apart];\n"
    "  }\n"
    "  if (own == 0) c[get_group_id(0)] = partial[0];\n"
    "}\n"
    "kernel void smooth(global const float *a, global const float *b, global float *c, int side) {\n"
    "  local float row[2][256];\n"
    "  int own = get_local_id(0);\n"
    "  row[0][own] = a[get_global_id(0)];\n"
    "  for (int pass = 0; pass < side / 64; pass++) {\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    local float *old = row[pass & 1];\n"
    "    row[~pass & 1][own] = sqrt(0.25f * (old[own + 255 & 255] + old[own + 1 & 255]) + 0.5f * old[own]);\n"
    "  }\n"
    "  c[get_global_id(0)] = 256 * row[0][own];\n"
    "}\n";

int main(int argc, char **argv) {
  int tiles = !strcmp(argv[1], "tiles"), count = tiles ? SIDE * SIDE : TERMS;
  float *host = malloc(count * sizeof *host);
  for (int at = 0; at < count; at++) host[at] = 1;
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL)) return 2;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 1, &device, NULL, NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, argv[1], NULL);
  cl_mem buffers[3];
  for (int at = 0; at < 3; at++) {
    buffers[at] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof *host, host, NULL);
    clSetKernelArg(kernel, at, sizeof *buffers, &buffers[at]);
  }
  clSetKernelArg(kernel, 3, sizeof(int), &(int){SIDE});
  size_t global[] = {tiles ? SIDE : TERMS, SIDE}, local[] = {tiles ? 16 : 256, 16};
  for (int round = atoi(argv[2]); round > 0; round--)
    clEnqueueNDRangeKernel(queue, kernel, 1 + tiles, NULL, global, local, 0, NULL, NULL);
  clEnqueueReadBuffer(queue, buffers[2], 1, 0, sizeof *host, host, 0, NULL, NULL);
  return *host != (tiles ? SIDE : 256);
}
