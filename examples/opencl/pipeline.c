/* Prepares slices of data, sends them to the GPU, runs a kernel on each, and reads the results back.
 *
 *     cc -O2 pipeline.c -o pipeline -lOpenCL
 *     ./pipeline serial        waits for every command
 *     ./pipeline overlapped    prepares and sends the next slice while the GPU works on the last */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SLICES = 8, ITEMS = 16384, ROUNDS = 100 };

static const char *source =
    "kernel void scramble(global uint *data, int rounds) {\n"
    "  uint x = data[get_global_id(0)];\n"
    "  for (int i = 0; i < rounds; i++) x = (x ^ x >> 15) * 0x2C1B3C6D;\n"
    "  data[get_global_id(0)] = x;\n"
    "}\n";

static cl_uint data[SLICES][ITEMS];

static void check(cl_int status) {
  if (status != CL_SUCCESS) fprintf(stderr, "OpenCL error %d\n", status), exit(1);
}

int main(int argc, char **argv) {
  cl_bool serial = argc > 1 && !strcmp(argv[1], "serial");
  cl_int status, rounds = ROUNDS;
  cl_platform_id platform;
  cl_device_id device;
  check(clGetPlatformIDs(1, &platform, NULL));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &status);
  check(status);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  check(clBuildProgram(program, 0, NULL, "", NULL, NULL));
  cl_kernel kernel = clCreateKernel(program, "scramble", NULL);
  check(clSetKernelArg(kernel, 1, sizeof rounds, &rounds));

  for (int slice = 0; slice < SLICES; slice++) {
    for (int i = 0; i < ITEMS; i++) data[slice][i] = (slice * ITEMS + i) % 1009;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof data[slice], NULL, NULL);
    cl_event sent, done;
    check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    check(clEnqueueWriteBuffer(queue, buffer, serial, 0, sizeof data[slice], data[slice], 0, NULL, &sent));
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, NULL, 1, &sent, &done));
    check(clEnqueueReadBuffer(queue, buffer, serial, 0, sizeof data[slice], data[slice], 1, &done, NULL));
    clReleaseEvent(sent), clReleaseEvent(done), clReleaseMemObject(buffer);
  }
  check(clFinish(queue));

  cl_uint sum = 0;
  for (int slice = 0; slice < SLICES; slice++)
    for (int i = 0; i < ITEMS; i++) sum += data[slice][i];
  printf("checksum %u\n", sum);
}
