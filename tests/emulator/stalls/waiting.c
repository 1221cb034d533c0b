/* A kernel spins on a flag. With an argument, the host sets that from a second queue, after a sleep. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <unistd.h>

int main(int count, char **words) {
  const char *source = "kernel void spin(volatile global int *flag) { while (!*flag); }";
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, 0);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0);
  cl_context context = clCreateContext(0, 1, &device, 0, 0, 0);
  cl_command_queue first = clCreateCommandQueue(context, device, 0, 0);
  cl_command_queue second = clCreateCommandQueue(context, device, 0, 0);
  cl_program program = clCreateProgramWithSource(context, 1, &source, 0, 0);
  clBuildProgram(program, 1, &device, 0, 0, 0);
  cl_kernel kernel = clCreateKernel(program, "spin", 0);
  int zero = 0, one = 1;
  cl_mem flag = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zero, &zero, 0);
  clSetKernelArg(kernel, 0, sizeof flag, &flag);
  clEnqueueTask(first, kernel, 0, 0, 0);
  if (count > 1) {
    usleep(30000);
    clEnqueueWriteBuffer(second, flag, CL_TRUE, 0, sizeof one, &one, 0, 0, 0);
  }
  return clFinish(first) != CL_SUCCESS;
}
