// The less common calls, and what HIP promises about waiting. `check` must find nothing but the calls that are to fail.
#include <sys/mman.h>

#include "cases.h"

__global__ void add(int* values, int amount) { values[blockIdx.x * blockDim.x + threadIdx.x] += amount; }
__global__ void linger(long long ticks) {
  for (long long start = wall_clock64(); wall_clock64() - start < ticks;) {}
}
__device__ int table[4];

static void linger_for(int milliseconds, hipStream_t stream) {
  int per_millisecond;
  OK(hipDeviceGetAttribute(&per_millisecond, hipDeviceAttributeWallClockRate, 0));
  linger<<<1, 1, 0, stream>>>(milliseconds * (long long)per_millisecond);
}

static hipStream_t new_stream() {
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  return stream;
}

static void launch_once(hipGraph_t graph) {
  hipGraphExec_t executable;
  OK(hipGraphInstantiateWithFlags(&executable, graph));
  OK(hipGraphLaunch(executable, 0));
  OK(hipDeviceSynchronize());
  OK(hipGraphExecDestroy(executable));
}

CASE(busy_streams) {
  hipStream_t brief = new_stream(), slow = new_stream(), follower = new_stream();
  hipEvent_t before, after;
  float milliseconds;
  OK(hipEventCreate(&before));
  OK(hipEventCreate(&after));
  linger_for(25, brief);
  OK(hipEventRecord(before, slow));
  linger_for(40, slow);
  linger_for(45, slow);
  OK(hipEventRecord(after, slow));
  OK(hipStreamWaitEvent(follower, after));
  OK(hipEventQuery(before));
  GIVES(hipErrorNotReady, hipStreamQuery(brief));
  OK(hipStreamSynchronize(brief));
  OK(hipStreamQuery(brief));
  GIVES(hipErrorNotReady, hipEventElapsedTime(&milliseconds, before, after));
  GIVES(hipErrorNotReady, hipStreamQuery(0));
  int refusals = 0;  // 45 of the 85 ms have passed, and each query takes 10.
  while (hipStreamQuery(follower) == hipErrorNotReady) refusals++;
  EXPECT(refusals == 3 || refusals == 4);
  OK(hipEventQuery(after));
}

CASE(staged_upload) {
  int *gate, *values = on_device(ramp(4));
  std::vector<int> source = ramp(4, 10);
  hipStream_t stream = new_stream();
  OK(hipHostMalloc(&gate, sizeof *gate));
  *gate = 0;
  OK(hipStreamWaitValue32(stream, gate, 1, hipStreamWaitValueEq));
  OK(hipMemcpyAsync(values, source.data(), 16, hipMemcpyHostToDevice, stream));
  source[2] = -1;
  GIVES(hipErrorNotReady, hipStreamQuery(stream));
  *gate = 1;
  EXPECT(fetched(values, 4) == ramp(4, 10));
}

CASE(masked_stream) {
  hipDeviceProp_t device;
  hipStream_t stream;
  uint32_t given[] = {0xF0}, found[16] = {};
  OK(hipGetDeviceProperties(&device, 0));
  OK(hipExtStreamGetCUMask(0, 16, found));
  int count = 0;
  for (uint32_t word : found) count += __builtin_popcount(word);
  EXPECT(count == device.multiProcessorCount);
  OK(hipExtStreamCreateWithCUMask(&stream, 1, given));
  OK(hipExtStreamGetCUMask(stream, 16, found));
  EXPECT(found[0] == 0xF0 && found[1] == 0);
}

CASE(mipmap) {
  hipMipmappedArray_t mipmap;
  hipArray_t level;
  hipExtent extent;
  hipChannelFormatDesc format = hipCreateChannelDesc<int>();
  size_t before, after;
  OK(hipMemGetInfo(&before, nullptr));
  GIVES(hipErrorInvalidValue, hipMallocMipmappedArray(&mipmap, &format, make_hipExtent(20, 3, 0), 6));
  OK(hipMallocMipmappedArray(&mipmap, &format, make_hipExtent(20, 3, 0), 5));
  OK(hipGetMipmappedArrayLevel(&level, mipmap, 2));
  OK(hipArrayGetInfo(nullptr, &extent, nullptr, level));
  EXPECT(extent.width == 5 && extent.height == 1 && extent.depth == 0);
  std::vector<int> row(5);
  OK(hipMemcpyHtoA(level, 0, ramp(5).data(), 20));
  OK(hipMemcpyAtoH(row.data(), level, 0, 20));
  EXPECT(row == ramp(5));
  GIVES(hipErrorInvalidValue, hipFreeArray(level));
  OK(hipFreeMipmappedArray(mipmap));
  OK(hipMemGetInfo(&after, nullptr));
  EXPECT(before == after);
}

CASE(registering_a_hole) {
  char* pages = (char*)mmap(nullptr, 3 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  munmap(pages + 4096, 4096);
  GIVES(hipErrorInvalidValue, hipHostRegister(pages + 8, 4096, 0));
  OK(hipHostRegister(pages + 8, 4088, 0));
  OK(hipHostUnregister(pages + 8));
}

CASE(pointer_attributes) {
  int *values = on_device(ramp(5)), ordinary, device = 0;
  void* host = &ordinary;
  struct { unsigned size, after; bool is_managed, next; } found = {0, 7, true, true};
  hipPointer_attribute wanted[] = {HIP_POINTER_ATTRIBUTE_RANGE_SIZE, HIP_POINTER_ATTRIBUTE_IS_MANAGED,
                                   HIP_POINTER_ATTRIBUTE_HOST_POINTER, HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  void* places[] = {&found.size, &found.is_managed, &host, &device};
  OK(hipDrvPointerGetAttributes(4, wanted, places, values + 1));
  EXPECT(found.size == 20 && found.after == 7 && !found.is_managed && found.next && !host && device == 0);
  OK(hipDrvPointerGetAttributes(4, wanted, places, &ordinary));
  EXPECT(found.size == 0 && device == hipInvalidDeviceId);
}

CASE(copies_that_wait) {
  int *pinned, *values = on_device(ramp(2)), yes = 1;
  OK(hipHostMalloc(&pinned, 8));
  pinned[0] = 1;
  linger_for(25, 0);
  OK(hipMemcpy(values + 1, values, 4, hipMemcpyDeviceToDevice));
  GIVES(hipErrorNotReady, hipStreamQuery(0));
  OK(hipMemcpyAsync(pinned + 1, pinned, 4, hipMemcpyHostToHost));
  OK(hipStreamQuery(0));
  OK(hipPointerSetAttribute(&yes, HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS, values));
  linger_for(25, 0);
  OK(hipMemcpy(values + 1, values, 4, hipMemcpyDeviceToDevice));
  OK(hipStreamQuery(0));
}

CASE(frees_make_room) {
  hipStream_t stream = new_stream();
  hipMemPool_t pool;
  size_t room, used;
  void* block;
  OK(hipMemGetInfo(&room, nullptr));
  OK(hipDeviceGetMemPool(&pool, 0));
  for (int round = 0; round < 12; round++) {
    OK(hipMallocAsync(&block, room / 8, stream));
    linger<<<1, 1, 0, stream>>>(1);
    OK(hipFreeAsync(block, stream));
    OK(hipMemPoolGetAttribute(pool, hipMemPoolAttrUsedMemCurrent, &used));
    EXPECT(used == 0);
  }
  OK(hipStreamSynchronize(stream));
}

CASE(advice) {
  int *managed, where;
  OK(hipMallocManaged(&managed, 8));
  OK(hipMemAdvise_v2(managed, 8, hipMemAdviseSetPreferredLocation, {hipMemLocationTypeHost, 0}));
  OK(hipMemRangeGetAttribute(&where, 4, hipMemRangeAttributePreferredLocation, managed, 8));
  EXPECT(where == hipCpuDeviceId);
  OK(hipMemPrefetchAsync_v2(managed, 8, {hipMemLocationTypeDevice, 0}, 0));
  OK(hipMemRangeGetAttribute(&where, 4, hipMemRangeAttributeLastPrefetchLocation, managed, 8));
  EXPECT(where == 0);
  GIVES(hipErrorInvalidValue, hipMemAdvise(on_device(ramp(2)), 8, hipMemAdviseSetReadMostly, 0));
}

CASE(errors_of_their_own) {
  hipStream_t stream = new_stream();
  hipEvent_t event;
  void* block;
  size_t pitch;
  OK(hipEventCreate(&event));
  OK(hipStreamDestroy(stream));
  GIVES(hipErrorContextIsDestroyed, hipStreamQuery(stream));
  GIVES(hipErrorInvalidHandle, hipStreamWaitEvent(stream, event));
  GIVES(hipErrorInvalidHandle, hipMallocAsync(&block, 8, stream));
  OK(hipEventDestroy(event));
  GIVES(hipErrorContextIsDestroyed, hipEventDestroy(event));
  GIVES(hipErrorOutOfMemory, hipMallocPitch(&block, &pitch, 1, SIZE_MAX));
  GIVES(hipErrorInvalidValue, hipMallocPitch(&block, &pitch, SIZE_MAX, 1));
  GIVES(hipErrorUnsupportedLimit, hipDeviceGetLimit(&pitch, hipLimit_t(77)));
}

CASE(changed_capture) {
  int* values = on_device(ramp(64));
  hipStream_t stream = new_stream();
  hipGraph_t graph;
  hipStreamCaptureStatus status;
  const hipGraphNode_t* ends;
  size_t count;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  add<<<2, 32, 0, stream>>>(values, 5);
  OK(hipStreamGetCaptureInfo_v2(stream, &status, nullptr, &graph, &ends, &count));
  EXPECT(status == hipStreamCaptureStatusActive && count == 1);
  hipGraphNode_t kernel = ends[0], copy, earlier[2], later[2];
  OK(hipGraphAddMemcpyNodeToSymbol(&copy, graph, ends, 1, table, values, 16, 0, hipMemcpyDeviceToDevice));
  OK(hipStreamUpdateCaptureDependencies(stream, &copy, 1, hipStreamSetCaptureDependencies));
  OK(hipMemsetAsync(values, 0, 8, stream));
  OK(hipStreamEndCapture(stream, &graph));
  OK(hipGraphGetEdges(graph, earlier, later, &(count = 2)));
  EXPECT(count == 2 && earlier[0] == kernel && later[0] == copy && earlier[1] == copy);

  hipKernelNodeParams launch;
  OK(hipGraphKernelNodeGetParams(kernel, &launch));
  EXPECT(launch.func == (void*)add && launch.gridDim.x == 2 && launch.blockDim.x == 32);
  EXPECT(*(int**)launch.kernelParams[0] == values && *(int*)launch.kernelParams[1] == 5);
  *(int*)launch.kernelParams[1] = 7;
  OK(hipGraphKernelNodeSetParams(kernel, &launch));
  GIVES(hipErrorInvalidValue, hipGraphKernelNodeSetParams(copy, &launch));
  OK(hipGraphDestroyNode(later[1]));
  OK(hipGraphNodeGetDependentNodes(copy, nullptr, &count));
  EXPECT(count == 0);
  launch_once(graph);
  std::vector<int> copied(4);
  OK(hipMemcpyFromSymbol(copied.data(), table, 16));
  EXPECT(copied == ramp(4, 7) && fetched(values, 64) == ramp(64, 7));
}

CASE(memory_in_a_graph) {
  hipGraph_t graph;
  hipGraphExec_t executable;
  hipGraphNode_t allocation, filling, copy, release;
  hipMemAllocNodeParams wanted = {};
  int* result = on_device(ramp(2));
  wanted.poolProps.allocType = hipMemAllocationTypePinned, wanted.poolProps.location.type = hipMemLocationTypeDevice;
  wanted.bytesize = 8;
  OK(hipGraphCreate(&graph, 0));
  OK(hipGraphAddMemAllocNode(&allocation, graph, nullptr, 0, &wanted));
  hipMemsetParams fill = {wanted.dptr, 4, 1, 0, 11, 2};
  OK(hipGraphAddMemsetNode(&filling, graph, &allocation, 1, &fill));
  OK(hipGraphAddMemcpyNode1D(&copy, graph, &filling, 1, result, wanted.dptr, 8, hipMemcpyDefault));
  OK(hipGraphAddMemFreeNode(&release, graph, &copy, 1, wanted.dptr));
  OK(hipGraphInstantiateWithFlags(&executable, graph));
  OK(hipGraphLaunch(executable, 0));
  fill.value = 12;
  OK(hipGraphExecMemsetNodeSetParams(executable, filling, &fill));
  OK(hipGraphExecMemcpyNodeSetParams1D(executable, copy, result + 1, wanted.dptr, 4, hipMemcpyDefault));
  OK(hipGraphLaunch(executable, 0));
  EXPECT(fetched(result, 2) == ramp(2, 11));
  OK(hipGraphExecDestroy(executable));
  OK(hipGraphDestroy(graph));
  GIVES(hipErrorNotFound, hipMemGetAddressRange(nullptr, nullptr, wanted.dptr));
}

CASE(events_in_a_graph) {
  int *gate, *values = on_device(ramp(32));
  hipStream_t held = new_stream(), stream = new_stream();
  hipEvent_t opened, added;
  hipGraph_t graph;
  hipGraphExec_t executable;
  OK(hipHostMalloc(&gate, sizeof *gate));
  *gate = 0;
  OK(hipEventCreate(&opened));
  OK(hipEventCreate(&added));
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  OK(hipStreamWaitEvent(stream, opened, hipEventWaitExternal));
  add<<<1, 32, 0, stream>>>(values, 1);
  OK(hipEventRecordWithFlags(added, stream, hipEventRecordExternal));
  OK(hipStreamEndCapture(stream, &graph));
  OK(hipGraphInstantiateWithFlags(&executable, graph));
  OK(hipStreamWaitValue32(held, gate, 1, hipStreamWaitValueEq));
  OK(hipEventRecord(opened, held));
  OK(hipGraphLaunch(executable, stream));
  GIVES(hipErrorNotReady, hipEventQuery(added));
  *gate = 1;
  OK(hipEventSynchronize(added));
  EXPECT(fetched(values, 32) == ramp(32, 1));
}
