// Mistakes in the use of the host API. A comment marks each line that a report must name.
#include <cassert>

#include "cases.h"

namespace physics {
template <class T> __global__ void step(T* values) { values[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
}  // namespace physics
using physics::step;

__global__ void __launch_bounds__(64) narrow() {}
__global__ void decide(const int* flag, int* out) {
  if (*flag) *out = 1;  // decision
}
__global__ void insist(int value) { assert(value > 0); }

CASE(refusals) {
  int *values = on_device(ramp(64)), host[128], local;
  hipEvent_t event;
  hipStream_t stream;
  float milliseconds;
  GIVES(hipErrorInvalidValue, hipMalloc(nullptr, 4));
  GIVES(hipErrorOutOfMemory, hipMalloc((void**)host, size_t(1) << 60));
  GIVES(hipErrorOutOfMemory, hipPeekAtLastError());
  OK(hipDeviceSynchronize());
  GIVES(hipErrorOutOfMemory, hipGetLastError());
  OK(hipGetLastError());
  GIVES(hipErrorInvalidDevice, hipSetDevice(1));
  GIVES(hipErrorInvalidValue, hipMemcpy(host, values, sizeof host, hipMemcpyDeviceToHost));
  GIVES(hipErrorInvalidMemcpyDirection, hipMemcpy(host, values, 4, hipMemcpyKind(7)));
  GIVES(hipErrorInvalidPitchValue, hipMemcpy2D(host, 4, values, 8, 8, 2, hipMemcpyDefault));
  GIVES(hipErrorInvalidSymbol, hipMemcpyToSymbol(local, host, 4));
  GIVES(hipErrorInvalidValue, hipFree(values + 1));
  GIVES(hipErrorHostMemoryNotRegistered, hipHostUnregister(host));
  step<<<1, 2048>>>(values);
  GIVES(hipErrorInvalidConfiguration, hipGetLastError());
  step<<<0, 64>>>(values);
  GIVES(hipErrorInvalidConfiguration, hipGetLastError());
  step<<<1, 64, 1 << 20>>>(values);
  GIVES(hipErrorInvalidValue, hipGetLastError());
  narrow<<<1, 128>>>();
  GIVES(hipErrorLaunchFailure, hipGetLastError());
  GIVES(hipErrorInvalidDeviceFunction, hipLaunchKernel((void*)puts, 1, 1, nullptr));
  GIVES(hipErrorCooperativeLaunchTooLarge, hipLaunchCooperativeKernel(narrow, 1 << 20, 64, nullptr));
  OK(hipEventCreate(&event));
  GIVES(hipErrorInvalidHandle, hipEventElapsedTime(&milliseconds, event, event));
  OK(hipEventDestroy(event));
  GIVES(hipErrorInvalidHandle, hipEventRecord(event));
  OK(hipStreamCreate(&stream));
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  GIVES(hipErrorStreamCaptureUnsupported, hipStreamSynchronize(stream));
  hipGraph_t graph;
  GIVES(hipErrorStreamCaptureInvalidated, hipStreamEndCapture(stream, &graph));
  EXPECT(!graph && fetched(values, 64) == ramp(64));
  hipGraphExec_t stale;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  OK(hipMemsetAsync(values, 0, 4, stream));
  OK(hipStreamEndCapture(stream, &graph));
  OK(hipGraphInstantiateWithFlags(&stale, graph, 0));
  OK(hipFree(values));
  GIVES(hipErrorInvalidValue, hipGraphLaunch(stale, stream));
  GIVES(hipErrorInvalidValue, hipMemcpy(host, values, 4, hipMemcpyDeviceToHost));
  GIVES(hipErrorInvalidValue, hipFree(values));
  EXPECT(!strcmp(hipGetErrorString(hipErrorOutOfMemory), "out of memory"));
}

CASE(lacking_call) {
  GIVES(hipErrorNotSupported, hipGraphicsUnregisterResource(nullptr));
}

CASE(sticky_fault) {
  int* values = on_device(ramp(64));
  step<<<1, 64>>>(values + (1 << 28));
  OK(hipGetLastError());
  GIVES(hipErrorIllegalAddress, hipDeviceSynchronize());
  GIVES(hipErrorIllegalAddress, hipGetLastError());
  GIVES(hipErrorIllegalAddress, hipGetLastError());
  GIVES(hipErrorIllegalAddress, hipMalloc(&values, 4));
  OK(hipDeviceReset());
  step<<<1, 64>>>(values = on_device(ramp(64)));
  EXPECT(fetched(values, 64) == ramp(64, 1));
}

__global__ void await_flag(volatile int* flag) {
  while (!*flag) {}
}

CASE(flag_never_set) {
  int* flag;
  OK(hipHostMalloc(&flag, sizeof(int)));
  await_flag<<<1, 1>>>(flag);
  GIVES(hipErrorLaunchTimeOut, hipDeviceSynchronize());
}

CASE(polled_result) {
  int* value;
  hipStream_t one, other;
  OK(hipStreamCreate(&one));
  OK(hipStreamCreate(&other));
  OK(hipHostMalloc(&value, sizeof(int)));
  *value = 0;
  step<<<1, 1, 0, one>>>(value);
  while (!*(volatile int*)value) {}
  OK(hipDeviceSynchronize());
}

CASE(device_pointer_on_host) { EXPECT(*(volatile int*)on_device(ramp(1)) == 0); }

CASE(failed_assertion) {
  insist<<<1, 1>>>(0);
  GIVES(hipErrorAssert, hipDeviceSynchronize());
  OK(hipDeviceReset());
}

__attribute__((noinline)) static void upload(int* to, const std::vector<int>& values) {
  (void)hipMemcpy(to, values.data(), sizeof(int) * values.size(), hipMemcpyHostToDevice);  // too long
  asm("");
}

CASE(ignored_error) {
  upload(on_device(ramp(4)), ramp(5));  // upload
  asm("");
}

CASE(unordered_streams) {
  int* values = on_device(ramp(64));
  hipStream_t one, other;
  OK(hipStreamCreate(&one));
  OK(hipStreamCreate(&other));
  step<<<1, 64, 0, one>>>(values);  // first launch
  OK(hipMemsetAsync(values, 0, 64, other));  // second fill
  OK(hipDeviceSynchronize());
}

CASE(early_read) {
  int *host, *values = on_device(ramp(4096));
  OK(hipHostMalloc(&host, 4096 * sizeof(int)));
  OK(hipMemcpyAsync(host, values, 4096 * sizeof(int), hipMemcpyDeviceToHost));  // download
  step<<<1, 64>>>(values);
  EXPECT(((volatile int*)host)[2000] == 2000);
  OK(hipDeviceSynchronize());
}

CASE(early_write) {
  int* values;
  OK(hipMallocManaged(&values, 4096 * sizeof(int)));
  memset(values, 0, 4096 * sizeof(int));
  step<<<16, 256>>>(values);  // managed launch
  values[2000] = 50;
  OK(hipDeviceSynchronize());
  step<<<16, 256>>>(values);
  OK(hipDeviceSynchronize());
  EXPECT(values[2000] == 51 && values[2001] == 2);
}

CASE(unwritten_managed) {
  int* flag;
  OK(hipMallocManaged(&flag, sizeof(int)));
  decide<<<1, 1>>>(flag, on_device(ramp(1)));
  OK(hipDeviceSynchronize());
}

CASE(unwritten_copy) {
  int *never, *copied = on_device(ramp(1));
  OK(hipMalloc(&never, sizeof(int)));
  OK(hipMemcpy(copied, never, sizeof(int), hipMemcpyDeviceToDevice));
  decide<<<1, 1>>>(copied, on_device(ramp(1)));
  OK(hipDeviceSynchronize());
}

__global__ void through(int** rows) { rows[0][threadIdx.x] = 1; }

CASE(stored_overrun) {
  int* row;
  OK(hipMalloc(&row, 32));  // small
  through<<<1, 9>>>(on_device(std::vector<int*>{row}));
  OK(hipDeviceSynchronize());
}

CASE(leak) {
  int *kept, *lost;
  OK(hipMalloc(&kept, 10));
  for (int turn = 0; turn < 3; turn++) OK(hipHostMalloc(&lost, 100));  // leak
  OK(hipFree(kept));
}

CASE(timed_by_events) {
  int* values;
  hipEvent_t start, stop;
  float milliseconds;
  OK(hipMalloc(&values, 4 << 12));
  OK(hipEventCreate(&start));
  OK(hipEventCreate(&stop));
  OK(hipEventRecord(start));
  step<<<16, 256>>>(values);
  OK(hipEventRecord(stop));
  OK(hipEventSynchronize(stop));
  OK(hipEventElapsedTime(&milliseconds, start, stop));
  printf("%.9f ms\n", milliseconds);
}
