// Correct uses of the host API. Each case checks its own results, and `check` must find nothing in any.
#include <hip/hiprtc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "cases.h"

__global__ void add(int* values, int amount) { values[blockIdx.x * blockDim.x + threadIdx.x] += amount; }
__global__ void scale(int* values, int factor) { values[blockIdx.x * blockDim.x + threadIdx.x] *= factor; }

struct View { char tag; int* values; double factor; };
__global__ void through_view(short offset, View view) { view.values[threadIdx.x] = view.factor * threadIdx.x + offset + view.tag; }

struct Link { Link* next; int value; };
__global__ void sum_list(Link* link, int* sum) {
  for (*sum = 0; link; link = link->next) *sum += link->value;
}

template <class T> __global__ void __launch_bounds__(128) reverse(T* values) {
  extern __shared__ char bytes[];
  T* tile = (T*)bytes;
  tile[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

__constant__ int weights[4];
__device__ int total = 100;
__managed__ int launches = 7;
__global__ void weigh() {
  atomicAdd(&total, weights[threadIdx.x]);
  if (threadIdx.x == 0) launches++;
}

CASE(properties) {
  hipDeviceProp_t device;
  int count, lanes, most;
  OK(hipGetDeviceCount(&count));
  OK(hipGetDeviceProperties(&device, 0));
  OK(hipDeviceGetAttribute(&lanes, hipDeviceAttributeWarpSize, 0));
  OK(hipDeviceGetAttribute(&most, hipDeviceAttributeMaxBlockDimY, 0));
  EXPECT(count == 1 && lanes == device.warpSize && most == 1024 && device.arch.hasDoubles && !device.arch.hasDynamicParallelism);
  printf("%s, %s, %d multiprocessors, warps of %d\n", device.name, device.gcnArchName, device.multiProcessorCount, lanes);
}

CASE(arguments) {
  int* values = on_device(ramp(64));
  add<<<2, 32>>>(values, 5);
  hipLaunchKernelGGL(add, dim3(1), dim3(32), 0, 0, values + 32, 100);
  auto result = fetched(values, 64);
  EXPECT(result[0] == 5 && result[31] == 36 && result[32] == 137 && result[63] == 168);
  through_view<<<1, 64>>>(-3, View{1, values, 2.0});
  EXPECT(fetched(values, 64)[10] == 18);
  reverse<<<1, 64, 64 * sizeof(int)>>>(values);
  EXPECT(fetched(values, 64)[0] == 124);
  OK(hipFree(values));
}

CASE(fills) {
  unsigned* words;
  OK(hipMalloc(&words, 16));
  OK(hipMemset(words, 0x101, 16));
  OK(hipMemsetD16(words + 1, 0xBEEF, 2));
  OK(hipMemsetD32Async(words + 2, -2, 1));
  EXPECT((fetched(words, 4) == std::vector<unsigned>{0x01010101, 0xBEEFBEEF, 0xFFFFFFFE, 0x01010101}));
  OK(hipFree(words));
}

CASE(rows_and_slices) {
  auto source = ramp(4 * 3 * 2);
  hipPitchedPtr box;
  OK(hipMalloc3D(&box, make_hipExtent(16, 3, 2)));
  EXPECT(box.pitch >= 16 && box.ysize == 3);
  hipMemcpy3DParms copy = {};
  copy.srcPtr = make_hipPitchedPtr(source.data(), 16, 4, 3), copy.dstPtr = box;
  copy.extent = make_hipExtent(16, 3, 2), copy.kind = hipMemcpyHostToDevice;
  OK(hipMemcpy3D(&copy));
  OK(hipMemset2D((char*)box.ptr + 4, box.pitch, 0, 4, 6));
  int corner[3][3] = {};
  OK(hipMemcpy2D(corner, 12, (char*)box.ptr + 4 * box.pitch + 4, box.pitch, 8, 2, hipMemcpyDefault));
  EXPECT(corner[0][0] == 0 && corner[0][1] == 18 && corner[0][2] == 0 && corner[1][1] == 22 && corner[2][1] == 0);

  hipArray_t array;
  hipChannelFormatDesc format = hipCreateChannelDesc<int>();
  OK(hipMallocArray(&array, &format, 4, 6));
  OK(hipMemcpy2DToArray(array, 0, 0, source.data(), 16, 16, 6, hipMemcpyHostToDevice));
  OK(hipMemcpy2DFromArray(corner, 12, array, 4, 2, 12, 3, hipMemcpyDeviceToHost));
  EXPECT(corner[0][0] == 9 && corner[2][2] == 19);
  OK(hipFreeArray(array));
  OK(hipFree(box.ptr));
}

CASE(managed_pointers) {
  Link* links;
  int* sum;
  OK(hipMallocManaged(&links, 3 * sizeof(Link)));
  OK(hipHostMalloc(&sum, sizeof(int)));
  links[0] = {&links[2], 1}, links[2] = {&links[1], 20}, links[1] = {nullptr, 300};
  OK(hipMemPrefetchAsync(links, 3 * sizeof(Link), 0));
  sum_list<<<1, 1>>>(links, sum);
  OK(hipDeviceSynchronize());
  EXPECT(*sum == 321);
  hipPointerAttribute_t kind;
  OK(hipPointerGetAttributes(&kind, &links[1]));
  EXPECT(kind.isManaged && kind.hostPointer == &links[1]);
  OK(hipPointerGetAttributes(&kind, &kind));
  EXPECT(kind.type == hipMemoryTypeUnregistered);
  OK(hipFree(links));
  OK(hipHostFree(sum));
}

CASE(pinned_pipeline) {
  const int count = 4096;
  int *host, *device;
  hipStream_t streams[2];
  OK(hipHostMalloc(&host, 2 * count * sizeof(int)));
  OK(hipMalloc(&device, 2 * count * sizeof(int)));
  for (int half = 0; half < 2; half++) {
    OK(hipStreamCreate(&streams[half]));
    int at = half * count;
    std::iota(host + at, host + at + count, at);
    OK(hipMemcpyAsync(device + at, host + at, count * sizeof(int), hipMemcpyHostToDevice, streams[half]));
    add<<<count / 256, 256, 0, streams[half]>>>(device + at, 1);
    OK(hipMemcpyAsync(host + at, device + at, count * sizeof(int), hipMemcpyDeviceToHost, streams[half]));
  }
  for (int half = 0; half < 2; half++) {
    OK(hipStreamSynchronize(streams[half]));
    EXPECT(std::vector<int>(host + half * count, host + (half + 1) * count) == ramp(count, half * count + 1));
    OK(hipStreamDestroy(streams[half]));
  }
  OK(hipHostFree(host));
  OK(hipFree(device));
}

CASE(registered) {
  auto values = ramp(100);
  int* mapped;
  OK(hipHostRegister(values.data() + 4, 64 * sizeof(int), hipHostRegisterMapped));
  OK(hipHostGetDevicePointer(&mapped, values.data() + 8, 0));
  add<<<1, 8>>>(mapped, 1000);
  add<<<1, 4>>>(values.data() + 4, 50);
  OK(hipDeviceSynchronize());
  EXPECT(values[3] == 3 && values[4] == 54 && values[8] == 1008 && values[15] == 1015 && values[16] == 16);
  OK(hipHostUnregister(values.data() + 4));
}

CASE(symbols) {
  int given[] = {1, 2, 3, 4}, sum, *address;
  size_t size;
  OK(hipMemcpyToSymbol(weights, given, sizeof given));
  OK(hipMemcpyToSymbol(HIP_SYMBOL(weights), given, 4, 12));
  weigh<<<1, 4>>>();
  OK(hipMemcpyFromSymbol(&sum, total, sizeof sum));
  OK(hipGetSymbolSize(&size, weights));
  OK(hipGetSymbolAddress((void**)&address, total));
  EXPECT(sum == 107 && size == 16 && launches == 8 && fetched(address, 1)[0] == 107);
}

CASE(loaded_module) {
  hiprtcProgram program;
  hipModule_t module;
  hipFunction_t function;
  size_t size;
  int* counter;
  const char* source = "__managed__ int counter = 40; extern \"C\" __global__ void bump(char a, long b) { counter += a + b; }";
  EXPECT(!hiprtcCreateProgram(&program, source, "bump.hip", 0, nullptr, nullptr) && !hiprtcCompileProgram(program, 0, nullptr));
  EXPECT(!hiprtcGetCodeSize(program, &size));
  std::vector<char> code(size);
  EXPECT(!hiprtcGetCode(program, code.data()) && !hiprtcDestroyProgram(&program));
  OK(hipModuleLoadData(&module, code.data()));
  OK(hipModuleGetFunction(&function, module, "bump"));
  OK(hipModuleGetGlobal((void**)&counter, &size, module, "counter"));
  EXPECT(size == sizeof(int) && (*counter)++ == 40);
  struct { char a; long b; } packed = {1, 100};
  size = sizeof packed;
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
  OK(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, extra));
  OK(hipDeviceSynchronize());
  EXPECT(*counter == 142);
  OK(hipModuleUnload(module));
}

CASE(order_between_streams) {
  int* values = on_device(ramp(64));
  hipStream_t blocking, free_running;
  hipEvent_t added;
  OK(hipStreamCreate(&blocking));
  OK(hipStreamCreateWithFlags(&free_running, hipStreamNonBlocking));
  OK(hipEventCreate(&added));
  add<<<1, 64, 0, free_running>>>(values, 1);
  OK(hipEventRecord(added, free_running));
  OK(hipStreamWaitEvent(blocking, added));
  scale<<<1, 64, 0, blocking>>>(values, 10);
  add<<<1, 64>>>(values, 2);
  scale<<<1, 64, 0, hipStreamPerThread>>>(values, 3);
  OK(hipStreamDestroy(blocking));
  EXPECT(fetched(values, 64)[4] == 156);
  OK(hipEventDestroy(added));
  OK(hipStreamDestroy(free_running));
  OK(hipFree(values));
}

CASE(host_functions) {
  static std::atomic<bool> may_go;
  int* value;
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  OK(hipHostMalloc(&value, sizeof(int)));
  *value = 1;
  scale<<<1, 1, 0, stream>>>(value, 5);
  OK(hipLaunchHostFunc(stream, [](void* data) { while (!may_go) usleep(100); *(int*)data += 2; }, value));
  scale<<<1, 1, 0, stream>>>(value, 3);
  OK(hipStreamAddCallback(stream, [](hipStream_t, hipError_t status, void* data) { *(int*)data += 100 + status; }, value, 0));
  GIVES(hipErrorNotReady, hipStreamQuery(stream));
  OK(hipGetLastError());
  may_go = true;
  OK(hipStreamSynchronize(stream));
  EXPECT(*value == 121);
  OK(hipHostFree(value));
  OK(hipStreamDestroy(stream));
}

CASE(waiting_for_a_value) {
  unsigned* words;
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  OK(hipHostMalloc(&words, 8));
  words[0] = words[1] = 0;
  OK(hipStreamWaitValue32(stream, words, 5, hipStreamWaitValueGte));
  OK(hipStreamWriteValue32(stream, words + 1, 9, 0));
  GIVES(hipErrorNotReady, hipStreamQuery(stream));
  words[0] = 6;
  OK(hipStreamSynchronize(stream));
  EXPECT(words[1] == 9);
  OK(hipHostFree(words));
  OK(hipStreamDestroy(stream));
}

__global__ void await_flag(volatile int* words) {
  while (!words[0]) {}
  words[1] = words[0] + 1;
}

CASE(kernel_waits_for_host) {
  int* words;
  OK(hipHostMalloc(&words, 8));
  words[0] = 0;
  await_flag<<<1, 1>>>(words);
  GIVES(hipErrorNotReady, hipStreamQuery(0));
  words[0] = 41;
  OK(hipDeviceSynchronize());
  EXPECT(words[1] == 42);
  OK(hipHostFree(words));
}

__global__ void take_turns(volatile int* turn, int rounds) {
  for (int round = 0; round < rounds; round++) {
    while (*turn % 2 == 0) {}
    *turn += 1;
  }
}

CASE(kernel_and_host_take_turns) {
  volatile int* turn;
  OK(hipHostMalloc(&turn, sizeof(int)));
  *turn = 0;
  std::thread host([turn] {
    for (int round = 0; round < 20; round++) {
      while (*turn % 2) usleep(10);
      *turn += 1;
    }
  });
  take_turns<<<1, 1>>>(turn, 20);
  OK(hipDeviceSynchronize());
  host.join();
  EXPECT(*turn == 40);
  OK(hipHostFree((void*)turn));
}

CASE(stream_ordered) {
  int* values;
  hipMemPool_t pool;
  uint64_t used;
  OK(hipDeviceGetDefaultMemPool(&pool, 0));
  OK(hipMallocAsync(&values, 256, 0));
  OK(hipMemsetAsync(values, 0, 256));
  add<<<1, 64>>>(values, 4);
  OK(hipMemPoolGetAttribute(pool, hipMemPoolAttrUsedMemCurrent, &used));
  EXPECT(used == 256 && fetched(values, 64)[63] == 4);
  OK(hipFreeAsync(values, 0));
  OK(hipStreamSynchronize(0));
  OK(hipMemPoolGetAttribute(pool, hipMemPoolAttrUsedMemCurrent, &used));
  EXPECT(used == 0);
}

CASE(captured_graph) {
  int *values = on_device(ramp(128)), *scratch;
  hipStream_t first, second;
  hipEvent_t forked, joined;
  hipGraph_t graph;
  hipGraphExec_t executable;
  size_t nodes;
  OK(hipStreamCreate(&first));
  OK(hipStreamCreate(&second));
  OK(hipEventCreate(&forked));
  OK(hipEventCreate(&joined));
  OK(hipStreamBeginCapture(first, hipStreamCaptureModeGlobal));
  OK(hipMallocAsync(&scratch, 512, first));
  OK(hipMemcpyAsync(scratch, values, 512, hipMemcpyDeviceToDevice, first));
  OK(hipEventRecord(forked, first));
  OK(hipStreamWaitEvent(second, forked));
  add<<<1, 64, 0, first>>>(scratch, 1);
  scale<<<1, 64, 0, second>>>(scratch + 64, 2);
  OK(hipEventRecord(joined, second));
  OK(hipStreamWaitEvent(first, joined));
  OK(hipMemcpyAsync(values, scratch, 512, hipMemcpyDeviceToDevice, first));
  OK(hipFreeAsync(scratch, first));
  OK(hipStreamEndCapture(first, &graph));
  OK(hipGraphGetNodes(graph, nullptr, &nodes));
  EXPECT(nodes == 6 && fetched(values, 128) == ramp(128));
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  OK(hipGraphDestroy(graph));
  for (int turn = 0; turn < 3; turn++) OK(hipGraphLaunch(executable, second));
  OK(hipGraphExecDestroy(executable));
  auto result = fetched(values, 128);
  EXPECT(result[10] == 13 && result[100] == 800);
  OK(hipFree(values));
}

CASE(graph_by_hand) {
  int *values = on_device(ramp(64)), amount = 7;
  void* arguments[] = {&values, &amount};
  hipGraph_t graph;
  hipGraphNode_t fill, kernel;
  hipGraphExec_t executable;
  hipMemsetParams ones = {values, 4, 1, 0, 1, 32};
  hipKernelNodeParams launch = {dim3(64), nullptr, (void*)add, dim3(1), arguments, 0};
  OK(hipGraphCreate(&graph, 0));
  OK(hipGraphAddKernelNode(&kernel, graph, nullptr, 0, &launch));
  OK(hipGraphAddMemsetNode(&fill, graph, nullptr, 0, &ones));
  OK(hipGraphAddDependencies(graph, &fill, &kernel, 1));
  OK(hipGraphInstantiateWithFlags(&executable, graph));
  OK(hipGraphLaunch(executable, 0));
  amount = 1000;
  OK(hipGraphExecKernelNodeSetParams(executable, kernel, &launch));
  OK(hipGraphLaunch(executable, 0));
  auto result = fetched(values, 64);
  EXPECT(result[0] == 1001 && result[40] == 1047);
  OK(hipFree(values));
}

CASE(occupancy) {
  hipDeviceProp_t device;
  hipFuncAttributes attributes;
  int blocks, threads;
  OK(hipGetDeviceProperties(&device, 0));
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 256, 0));
  EXPECT(blocks * 256 == device.maxThreadsPerMultiProcessor);
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse<int>, 64, 30000));
  EXPECT(blocks == device.maxSharedMemoryPerMultiProcessor / 30000);
  OK(hipOccupancyMaxPotentialBlockSize(&blocks, &threads, reverse<int>));
  OK(hipFuncGetAttributes(&attributes, (const void*)reverse<int>));
  EXPECT(threads == 128 && attributes.maxThreadsPerBlock == 128 && blocks % device.multiProcessorCount == 0);
}

__device__ __noinline__ int deep_sum(int depth) {
  volatile int frame[64];
  frame[depth % 64] = depth;
  return depth ? deep_sum(depth - 1) + frame[depth % 64] : 0;
}
__global__ void recurse(int* values) { *values = deep_sum(*values); }

CASE(larger_stack) {
  int* value = on_device(ramp(1, 100));
  OK(hipDeviceSetLimit(hipLimitStackSize, 128 << 10));
  recurse<<<1, 1>>>(value);
  EXPECT(fetched(value, 1)[0] == 5050);
  OK(hipFree(value));
}

CASE(threads) {
  std::vector<std::thread> workers;
  for (int number = 0; number < 4; number++)
    workers.emplace_back([number] {
      int* values = on_device(ramp(64));
      for (int turn = 0; turn < 5; turn++) add<<<1, 64, 0, hipStreamPerThread>>>(values, number);
      EXPECT(fetched(values, 64) == ramp(64, 5 * number));
      OK(hipFree(values));
    });
  for (auto& worker : workers) worker.join();
}

CASE(reset) {
  size_t before, after, whole;
  int sum, *values;
  OK(hipDeviceReset());
  OK(hipMemGetInfo(&before, &whole));
  OK(hipMalloc(&values, 1 << 30));
  OK(hipMemGetInfo(&after, &whole));
  EXPECT(before - after == 1 << 30);
  OK(hipDeviceReset());
  OK(hipMemGetInfo(&after, &whole));
  OK(hipMemcpyFromSymbol(&sum, total, sizeof sum));
  EXPECT(before == after && sum == 100);
}

CASE(forked_child) {
  if (!fork()) {
    int* values = on_device(ramp(64));
    add<<<1, 64>>>(values, 3);
    bool is_right = fetched(values, 64) == ramp(64, 3);
    OK(hipFree(values));
    _exit(!is_right);
  }
  int status;
  wait(&status);
  EXPECT(status == 0);
}

__global__ void bump_first(int* values) { ++*values; }

CASE(graph_memory_that_is_freed_between_launches) {
  hipStream_t stream;
  hipGraph_t graph;
  hipGraphExec_t executable;
  int *values, *total = on_device(ramp(1));
  OK(hipStreamCreate(&stream));
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  OK(hipMallocAsync(&values, 4, stream));
  OK(hipMemcpyAsync(values, total, 4, hipMemcpyDefault, stream));
  bump_first<<<1, 1, 0, stream>>>(values);
  OK(hipStreamEndCapture(stream, &graph));
  OK(hipGraphInstantiateWithFlags(&executable, graph, 0));
  OK(hipGraphDestroy(graph));
  for (int round = 0; round < 4; round++) {
    OK(hipGraphLaunch(executable, stream));
    OK(hipMemcpyAsync(total, values, 4, hipMemcpyDefault, stream));
    OK(round == 1 ? hipFree(values) : hipFreeAsync(values, stream));
  }
  EXPECT(fetched(total, 1)[0] == 4);
  OK(hipGraphExecDestroy(executable));
  OK(hipStreamDestroy(stream));
  OK(hipFree(total));
}
