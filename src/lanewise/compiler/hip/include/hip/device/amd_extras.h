// HIP's names for instructions that only AMD's GPUs have.
#pragma once

#include <hip/host_defines.h>

#define __LANEWISE_PERMUTE(name)                                                                               \
    __LANEWISE_DEVICE unsigned __hip_##name(int at, unsigned word) { return __builtin_amdgcn_##name(at, word); } \
    __LANEWISE_DEVICE float __hip_##name##f(int at, float value)                                               \
    {                                                                                                          \
        return __builtin_bit_cast(float, __hip_##name(at, __builtin_bit_cast(unsigned, value)));               \
    }
__LANEWISE_PERMUTE(ds_permute)
__LANEWISE_PERMUTE(ds_bpermute)
#undef __LANEWISE_PERMUTE

#define __hip_ds_swizzle(word, pattern) ((unsigned)__builtin_amdgcn_ds_swizzle(word, pattern))
#define __hip_ds_swizzlef(value, pattern) \
    __builtin_bit_cast(float, __hip_ds_swizzle(__builtin_bit_cast(int, (float)(value)), pattern))
#define __hip_move_dpp(word, control, rows, banks, bound) __builtin_amdgcn_mov_dpp((int)(word), control, rows, banks, bound)
