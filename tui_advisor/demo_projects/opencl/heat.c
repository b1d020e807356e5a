/* Heat flow in a plate, in OpenCL. After every few steps the host fetches the plate and works out its entropy, while
 * the device waits; then it sends the plate back, although it has not changed it.
 *
 * Usage: heat [ROUNDS]
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 1024, POINTS = SIDE * SIDE, STEPS = 4 };

static const char *SOURCE =
    "kernel void diffuse(global const float *now, global float *next) {\n"
    "    int side = get_global_size(0), x = get_global_id(0), y = get_global_id(1), at = y * side + x;\n"
    "    bool edge = x == 0 || y == 0 || x == side - 1 || y == side - 1;\n"
    "    next[at] = edge ? now[at] : 0.2f * (now[at] + now[at - 1] + now[at + 1] + now[at - side] + now[at + side]);\n"
    "}\n";

static void check(cl_int error, const char *what)
{
    if (error) {
        fprintf(stderr, "heat: could not %s (OpenCL error %d)\n", what, error);
        exit(1);
    }
}

/* A GPU if any platform has one, or else the first device. */
static cl_device_id choose_device(void)
{
    cl_platform_id platforms[16];
    cl_uint count;
    cl_device_id device;
    check(clGetPlatformIDs(16, platforms, &count), "find a platform");
    for (cl_uint i = 0; i < count && i < 16; i++)
        if (!clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_GPU, 1, &device, NULL))
            return device;
    check(clGetDeviceIDs(platforms[0], CL_DEVICE_TYPE_ALL, 1, &device, NULL), "find a device");
    return device;
}

static double entropy(const float *plate)
{
    double sum = 0;
    for (int at = 0; at < POINTS; at++)
        sum -= plate[at] * log(plate[at]);
    return sum;
}

int main(int argc, char **argv)
{
    static float plate[POINTS];
    int rounds = argc > 1 ? atoi(argv[1]) : 60;
    for (int at = 0; at < POINTS; at++)
        plate[at] = 0.1f + 0.8f * (at % 97 < 20);

    cl_int error;
    cl_device_id device = choose_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    check(error, "make a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &error);
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &error);
    check(clBuildProgram(program, 1, &device, NULL, NULL, NULL), "build the kernel");
    cl_kernel diffuse = clCreateKernel(program, "diffuse", &error);
    cl_mem plates[2];
    for (int i = 0; i < 2; i++)
        plates[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof plate, NULL, &error);

    double last = 0;
    for (int round = 0; round < rounds; round++) {
        check(clEnqueueWriteBuffer(queue, plates[0], CL_TRUE, 0, sizeof plate, plate, 0, NULL, NULL), "send");
        for (int step = 0; step < STEPS; step++) {
            size_t size[] = {SIDE, SIDE};
            clSetKernelArg(diffuse, 0, sizeof *plates, &plates[step % 2]);
            clSetKernelArg(diffuse, 1, sizeof *plates, &plates[1 - step % 2]);
            check(clEnqueueNDRangeKernel(queue, diffuse, 2, NULL, size, NULL, 0, NULL, NULL), "launch");
        }
        check(clEnqueueReadBuffer(queue, plates[0], CL_TRUE, 0, sizeof plate, plate, 0, NULL, NULL), "fetch");
        last = entropy(plate);
    }
    printf("%d steps: entropy %.1f\n", rounds * STEPS, last);
    return 0;
}
