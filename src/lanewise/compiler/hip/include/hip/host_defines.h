// HIP's qualifiers. To a plain C or C++ compiler they mean nothing.
#pragma once

#include <hip/hip_common.h>

#ifdef __HIP__

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((managed))
#define __forceinline__ inline __attribute__((always_inline))

#define __LANEWISE_THIRD(first, second, third, ...) third
#define __LANEWISE_THREADS(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define __LANEWISE_THREADS_AND_WARPS(threads, warps) \
    __LANEWISE_THREADS(threads) __attribute__((amdgpu_waves_per_eu(warps)))
#define __launch_bounds__(...) \
    __LANEWISE_THIRD(__VA_ARGS__, __LANEWISE_THREADS_AND_WARPS, __LANEWISE_THREADS, )(__VA_ARGS__)

// For these headers' own functions. Without lines of their own, their instructions belong to the line that calls them.
#define __LANEWISE_INLINE inline __attribute__((always_inline, nodebug))

#else

#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __managed__
#define __forceinline__ inline
#define __launch_bounds__(...)
#ifndef __noinline__
#define __noinline__ // a keyword in HIP
#endif

#define __LANEWISE_INLINE inline

#endif

#define __LANEWISE_DEVICE __device__ __LANEWISE_INLINE
#define __LANEWISE_HOST_DEVICE __host__ __device__ __LANEWISE_INLINE

#ifndef __align__
#define __align__(bytes) __attribute__((aligned(bytes)))
#endif
