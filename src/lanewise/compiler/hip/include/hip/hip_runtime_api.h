/* HIP's host API. Any C or C++ compiler can use it. */
#pragma once
#define HIP_INCLUDE_HIP_HIP_RUNTIME_API_H

#include "hip_common.h"
#include "hip_version.h"
#include "host_defines.h"

#ifndef __HIPCC_RTC__
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#endif

#include "api/constants.h"
#include "api/types.h"

enum { HIP_SUCCESS, HIP_ERROR_INVALID_VALUE, HIP_ERROR_NOT_INITIALIZED, HIP_ERROR_LAUNCH_OUT_OF_RESOURCES };

static inline __host__ __device__ hipPitchedPtr make_hipPitchedPtr(void* pointer, size_t pitch, size_t x, size_t y) {
  hipPitchedPtr made = {pointer, pitch, x, y};
  return made;
}

static inline __host__ __device__ hipPos make_hipPos(size_t x, size_t y, size_t z) {
  hipPos made = {x, y, z};
  return made;
}

static inline __host__ __device__ hipExtent make_hipExtent(size_t width, size_t height, size_t depth) {
  hipExtent made = {width, height, depth};
  return made;
}

#ifdef __cplusplus
#define __dparm(value) = value
extern "C" {
#else
#define __dparm(value)
#endif

#pragma GCC visibility push(default)
#ifndef __HIPCC_RTC__
#include "api/calls.h"
#include "api/lacking.h"
hipChannelFormatDesc hipCreateChannelDesc(int x, int y, int z, int w, hipChannelFormatKind kind);
#endif
/* What clang makes of <<<...>>>. */
hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared __dparm(0), hipStream_t stream __dparm(0));
hipError_t __hipPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, hipStream_t* stream);
#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

/* The plain names are kept for programs that were built before the properties grew. */
#define hipDeviceProp_t hipDeviceProp_tR0600
#define hipGetDeviceProperties hipGetDevicePropertiesR0600
#define hipChooseDevice hipChooseDeviceR0600

#ifndef __HIPCC_RTC__
#include "api/per_thread.h"
#ifdef __cplusplus
#include "api/overloads.h"
#endif
#endif
