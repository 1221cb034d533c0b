// What the device headers take from the builtin library, by its mangled names.
#pragma once

#include <hip/device/amd.h>

namespace __lanewise {

__device__ __attribute__((const)) unsigned thread_index(unsigned axis) noexcept __asm__("_Z14__thread_indexj");
__device__ __attribute__((const)) unsigned block_index(unsigned axis) noexcept __asm__("_Z13__block_indexj");
__device__ __attribute__((const)) unsigned block_size(unsigned axis) noexcept __asm__("_Z12__block_sizej");
__device__ __attribute__((const)) unsigned grid_size(unsigned axis) noexcept __asm__("_Z11__grid_sizej");

constexpr unsigned all_fences = 3;
__device__ void block_barrier(unsigned fences) noexcept __asm__("_Z18work_group_barrierj");
__device__ __LANEWISE_ACROSS_LANES int block_sum(int) noexcept __asm__("_Z21work_group_reduce_addi");

__device__ __attribute__((const)) unsigned long grid_record() noexcept __asm__("_Z13__grid_recordv");

__device__ __LANEWISE_ACROSS_LANES unsigned word_of_any_lane(unsigned word, unsigned lane) noexcept
    __asm__("_Z17sub_group_shufflejj");

// Over the threads of a warp that make the call together.
#define __LANEWISE_REDUCTION(T, mangled, operation, length) \
    __device__ __LANEWISE_ACROSS_LANES T warp##operation(T) noexcept \
        __asm__("_Z" #length "sub_group_non_uniform_reduce" #operation mangled);
#define __LANEWISE_OF_NUMBERS(T, mangled) \
    __LANEWISE_REDUCTION(T, mangled, _add, 32) __LANEWISE_REDUCTION(T, mangled, _min, 32) \
    __LANEWISE_REDUCTION(T, mangled, _max, 32)
#define __LANEWISE_OF_INTEGERS(T, mangled) \
    __LANEWISE_OF_NUMBERS(T, mangled) __LANEWISE_REDUCTION(T, mangled, _and, 32) \
    __LANEWISE_REDUCTION(T, mangled, _or, 31) __LANEWISE_REDUCTION(T, mangled, _xor, 32)
__LANEWISE_OF_INTEGERS(int, "i")
__LANEWISE_OF_INTEGERS(unsigned, "j")
__LANEWISE_OF_INTEGERS(long long, "l")
__LANEWISE_OF_INTEGERS(unsigned long long, "m")
__LANEWISE_OF_NUMBERS(float, "f")
__LANEWISE_OF_NUMBERS(double, "d")
#undef __LANEWISE_REDUCTION
#undef __LANEWISE_OF_NUMBERS
#undef __LANEWISE_OF_INTEGERS

} // namespace __lanewise
