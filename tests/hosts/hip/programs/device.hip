// What kernels need the host for: textures, surfaces, a cooperative launch and the error of an assertion.
#include "cases.h"

#include <hip/hip_cooperative_groups.h>
#include <hip/hip_ext.h>

template <class T, class Work> __global__ void compute(T* out, Work work) { out[threadIdx.x] = work(threadIdx.x); }

template <class T, class Work> std::vector<T> results(int count, Work work) {
  T* out = on_device(std::vector<T>(count));
  compute<<<1, count>>>(out, work);
  std::vector<T> values = fetched(out, count);
  OK(hipFree(out));
  return values;
}

template <class T> hipResourceDesc array_of(std::vector<T> values, hipExtent extent, unsigned flags = 0) {
  hipResourceDesc resource{hipResourceTypeArray};
  hipChannelFormatDesc format = hipCreateChannelDesc<T>();
  OK(hipMalloc3DArray(&resource.res.array.array, &format, extent, flags));
  hipMemcpy3DParms copy{};
  copy.extent = make_hipExtent(extent.width, extent.height ?: 1, extent.depth ?: 1);
  copy.srcPtr = make_hipPitchedPtr(values.data(), extent.width * sizeof(T), extent.width, copy.extent.height);
  copy.dstArray = resource.res.array.array, copy.kind = hipMemcpyHostToDevice;
  OK(hipMemcpy3D(&copy));
  return resource;
}

static hipTextureObject_t texture_of(hipResourceDesc resource, hipTextureDesc sampling = {}) {
  hipTextureObject_t texture;
  OK(hipCreateTextureObject(&texture, &resource, &sampling, nullptr));
  return texture;
}

typedef std::vector<float> Floats;
typedef std::vector<int> Ints;

CASE(linear_memory_is_fetched_by_index) {
  hipResourceDesc resource{hipResourceTypeLinear}, told;
  resource.res.linear = {on_device<short>({1, -2, 3, -4, 5, -6}), hipCreateChannelDesc<short2>(), 12};
  hipTextureObject_t texture = texture_of(resource);
  auto fetch = [=] __device__(int i) { short2 pair = tex1Dfetch<short2>(texture, i - 1); return 10 * pair.x + pair.y; };
  EXPECT(results<int>(5, fetch) == Ints({0, 8, 26, 44, 0}));
  OK(hipGetTextureObjectResourceDesc(&told, texture));
  EXPECT(told.res.linear.devPtr == resource.res.linear.devPtr && told.res.linear.sizeInBytes == 12);
  OK(hipDestroyTextureObject(texture));
}

CASE(each_addressing_mode_with_each_filter) {
  hipResourceDesc resource = array_of<float>({10, 20, 30, 40}, {4, 0, 0});
  // At -1.25, -0.25, 0.75 and so on, in texels. Their centres are at 0.5, 1.5, 2.5 and 3.5.
  Floats expected[2][4] = {
      {{30, 40, 10, 20, 30, 40, 10}, {10, 10, 10, 20, 30, 40, 40}, {20, 10, 10, 20, 30, 40, 40}, {4, 4, 10, 20, 30, 40, 4}},
      {{32.5, 32.5, 12.5, 22.5, 32.5, 32.5, 12.5}, {10, 10, 12.5, 22.5, 32.5, 40, 40},
       {17.5, 10, 12.5, 22.5, 32.5, 40, 37.5}, {4, 5.5, 12.5, 22.5, 32.5, 31, 4}}};
  for (hipTextureFilterMode filter : {hipFilterModePoint, hipFilterModeLinear})
    for (hipTextureAddressMode mode : {hipAddressModeWrap, hipAddressModeClamp, hipAddressModeMirror, hipAddressModeBorder}) {
      hipTextureDesc sampling{{mode}, filter};
      sampling.normalizedCoords = 1, sampling.borderColor[0] = 4;
      hipTextureObject_t texture = texture_of(resource, sampling);
      auto fetch = [=] __device__(int i) { return tex1D<float>(texture, (i - 1.25f) / 4); };
      EXPECT(results<float>(7, fetch) == expected[filter][mode]);
    }
}

CASE(rows_with_a_pitch_give_fractions_and_each_axis_has_its_mode) {
  hipResourceDesc resource{hipResourceTypePitch2D};
  resource.res.pitch2D = {on_device<uchar>({0, 51, 9, 9, 102, 255, 9, 9}), hipCreateChannelDesc<uchar>(), 2, 2, 4};
  hipTextureObject_t texture =
      texture_of(resource, {{hipAddressModeWrap, hipAddressModeBorder}, hipFilterModePoint, hipReadModeNormalizedFloat});
  auto fetch = [=] __device__(int i) { return tex2D<float>(texture, i % 3, i / 3); };
  EXPECT(results<float>(9, fetch) == Floats({0, 0.2f, 0.2f, 0.4f, 1, 1, 0, 0, 0}));
}

CASE(a_volume_is_filtered_between_slices_and_layers_are_not) {
  Floats values{0, 1, 2, 3, 4, 5, 6, 7};
  hipTextureObject_t volume = texture_of(array_of(values, {2, 2, 2}), {{}, hipFilterModeLinear});
  hipTextureObject_t layers = texture_of(array_of(values, {2, 2, 2}, hipArrayLayered), {{}, hipFilterModeLinear});
  auto fetch = [=] __device__(int i) { return i ? tex2DLayered<float>(layers, 1, 1, i - 1) : tex3D<float>(volume, 1, 1, 1); };
  EXPECT(results<float>(4, fetch) == Floats({3.5, 1.5, 5.5, 5.5}));
}

CASE(a_surface_is_read_and_written_by_bytes) {
  hipResourceDesc resource = array_of(ramp(6), {3, 2, 0}, hipArraySurfaceLoadStore);
  hipSurfaceObject_t surface;
  OK(hipCreateSurfaceObject(&surface, &resource));
  auto swap = [=] __device__(int i) {
    int old;
    surf2Dread(&old, surface, 4 * i, 1);
    surf2Dwrite(10 + i, surface, 4 * i, 0);
    return old;
  };
  EXPECT(results<int>(4, swap) == Ints({3, 4, 5, 0}));
  Ints after(6);
  OK(hipMemcpy2DFromArray(after.data(), 12, resource.res.array.array, 0, 0, 12, 2, hipMemcpyDeviceToHost));
  EXPECT(after == Ints({10, 11, 12, 3, 4, 5}));
  OK(hipDestroySurfaceObject(surface));
}

__global__ void pass_on(int* values, long step) {
  int next = values[(blockIdx.x + 1) % gridDim.x];
  cooperative_groups::this_grid().sync();
  if (threadIdx.x == 0) values[blockIdx.x] = next + step;
}

__global__ void put(long* out, long value) { *out = value; }

CASE(launches_of_other_kinds) {
  int* values = on_device(ramp(3));
  long step = 10, *out = on_device<long>({0});
  void* arguments[] = {&values, &step};
  for (int again = 0; again < 2; again++) OK(hipLaunchCooperativeKernel(pass_on, 3, 70, arguments, 0, nullptr));
  EXPECT(fetched(values, 3) == Ints({22, 20, 21}));
  hipExtLaunchKernelGGL(put, 1, 1, 0, nullptr, nullptr, nullptr, 0, out, -1);
  EXPECT(fetched(out, 1)[0] == -1);
}

CASE(bad_textures_are_refused) {
  hipTextureObject_t texture;
  hipTextureDesc sampling{};
  hipResourceDesc resource{hipResourceTypePitch2D};
  resource.res.pitch2D = {&sampling, hipCreateChannelDesc<int>(), 2, 2, 8};
  GIVES(hipErrorInvalidValue, hipCreateTextureObject(&texture, &resource, &sampling, nullptr));
  resource.res.pitch2D = {on_device(ramp(4)), hipCreateChannelDesc<int>(), 2, 2, 4};
  GIVES(hipErrorInvalidValue, hipCreateTextureObject(&texture, &resource, &sampling, nullptr));
  resource.res.pitch2D.pitchInBytes = 8;
  OK(hipDestroyTextureObject(texture = texture_of(resource)));
  GIVES(hipErrorInvalidValue, hipDestroyTextureObject(texture));
}

__global__ void insist(int number) { assert(number == 1); }

CASE(a_failed_assertion_sticks) {
  insist<<<1, 1>>>(2);
  GIVES(hipErrorAssert, hipDeviceSynchronize());
  GIVES(hipErrorAssert, hipDeviceSynchronize());
}
