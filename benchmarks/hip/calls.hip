// Makes the same calls through HIP and through OpenCL, in turns, and prints the best seconds for one of each.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <hip/hip_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

__global__ void count(int* n) { n[threadIdx.x]++; }

template <class Action> double seconds(int times, Action action) {
  auto start = std::chrono::steady_clock::now();
  for (int turn = 0; turn < times; turn++) action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / times;
}

template <class Hip, class OpenCl> void compare(const char* name, int batches, int times, Hip hip, OpenCl opencl) {
  double best[] = {1e9, 1e9};
  for (int batch = 0; batch < batches; batch++) {
    best[0] = std::min(best[0], seconds(times, hip));
    best[1] = std::min(best[1], seconds(times, opencl));
  }
  printf("%s,%g,%g\n", name, best[0], best[1]);
}

int main() {
  const size_t lanes = 64, bytes = 64 << 20;
  std::vector<char> host(bytes);
  int* counters;
  unsigned answer;
  hipStream_t stream;
  if (hipMalloc(&counters, bytes) || hipStreamCreate(&stream)) return 1;

  const char* source = "kernel void count(global int *n) { n[get_local_id(0)]++; }";
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, nullptr);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  clBuildProgram(program, 0, nullptr, "", nullptr, nullptr);
  cl_kernel kernel = clCreateKernel(program, "count", nullptr);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, nullptr);

  int errors = 0;
  compare("a simple call", 100, 300, [&] { errors |= hipStreamGetFlags(stream, &answer); },
          [&] { errors |= clGetCommandQueueInfo(queue, CL_QUEUE_REFERENCE_COUNT, 4, &answer, nullptr); });
  compare("a tiny launch and its wait", 100, 30,
          [&] {
            count<<<1, lanes, 0, stream>>>(counters);
            errors |= hipStreamSynchronize(stream);
          },
          [&] {
            errors |= clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
            errors |= clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &lanes, &lanes, 0, nullptr, nullptr);
            errors |= clFinish(queue);
          });
  compare("a copy of 64 MiB to the device", 10, 1,
          [&] { errors |= hipMemcpy(counters, host.data(), bytes, hipMemcpyHostToDevice); },
          [&] { errors |= clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, bytes, host.data(), 0, nullptr, nullptr); });
  return errors || hipGetLastError();
}
