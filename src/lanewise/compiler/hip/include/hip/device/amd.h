// All that the device headers ask of the processor.
#pragma once

#include <hip/host_defines.h>

namespace __lanewise {

#if defined(__AMDGCN_WAVEFRONT_SIZE__)
constexpr int warp_size = __AMDGCN_WAVEFRONT_SIZE__;
#elif defined(__GFX11__)
constexpr int warp_size = 32;
#else
constexpr int warp_size = 64;
#endif

// From the builtin library.
__device__ __attribute__((const)) size_t thread_index(unsigned axis) __asm__("_Z12get_local_idj");
__device__ __attribute__((const)) size_t block_index(unsigned axis) __asm__("_Z12get_group_idj");
__device__ __attribute__((const)) size_t block_size(unsigned axis) __asm__("_Z14get_local_sizej");
__device__ __attribute__((const)) size_t grid_size(unsigned axis) __asm__("_Z14get_num_groupsj");
__device__ void block_barrier(unsigned fences) __asm__("_Z18work_group_barrierj");
constexpr unsigned all_fences = 3;

} // namespace __lanewise
