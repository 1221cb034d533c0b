/* Fills a buffer through a mapping, runs a kernel over it, and maps it again to read it.
 *
 *     cc -O2 zero_copy.c -o zero_copy -lOpenCL
 *     ./zero_copy
 *
 * A mapping costs nothing where the GPU shares the CPU's memory, and a transfer where it has its own. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { ITEMS = 1 << 18, BYTES = ITEMS * sizeof(cl_uint) };

static const char *source = "kernel void advance(global uint *data) { data[get_global_id(0)] += 3; }";

/* Waits for a command, and returns how long it took. */
static double microseconds(cl_event event) {
  cl_ulong start, end;
  if (clWaitForEvents(1, &event) != CL_SUCCESS) fputs("a command failed\n", stderr), exit(1);
  clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
  clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
  clReleaseEvent(event);
  return (end - start) / 1000.0;
}

int main(void) {
  int wrong = 0;
  cl_platform_id platform;
  cl_device_id device;
  cl_event event = NULL;
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL))
    return fputs("there is no OpenCL device\n", stderr), 1;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 0, NULL, "", NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "advance", NULL);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, BYTES, NULL, NULL);
  clSetKernelArg(kernel, 0, sizeof buffer, &buffer);

  cl_map_flags fresh = CL_MAP_WRITE_INVALIDATE_REGION;
  cl_uint *data = clEnqueueMapBuffer(queue, buffer, CL_TRUE, fresh, 0, BYTES, 0, NULL, &event, NULL);
  double mapping = microseconds(event);
  for (int i = 0; i < ITEMS; i++) data[i] = i;
  clEnqueueUnmapMemObject(queue, buffer, data, 0, NULL, &event);
  mapping += microseconds(event);

  clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, NULL, 0, NULL, &event);
  double computing = microseconds(event);

  data = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, &event, NULL);
  mapping += microseconds(event);
  for (int i = 0; i < ITEMS; i++) wrong += data[i] != i + 3u;
  printf("%d wrong; mappings %.1f us, kernel %.1f us, in all %.1f us\n", wrong, mapping, computing, mapping + computing);
  return wrong != 0;
}
