// Dot products of packed integers.
#pragma once

#include <hip/hip_vector_types.h>
#include <hip/math/library.h>

namespace __lanewise_math {
// The dot product of the fields of two words, plus c.
template <int bits, class T> __LANEWISE_DEVICE T mixed_dot(T a, T b, T c, bool saturates)
{
    long long exact = c;
    unsigned wrapped = c;
#pragma unroll
    for (int above = 0; above < 32; above += bits) {
        T product = ((T)((unsigned)a << above) >> (32 - bits)) * ((T)((unsigned)b << above) >> (32 - bits));
        exact += product, wrapped += product;
    }
    long long most = is_signed<T>() ? 0x7fffffffLL : 0xffffffffLL;
    return !saturates ? wrapped : exact > most ? most : exact < -most - 1 ? -most - 1 : exact;
}
} // namespace __lanewise_math

#define __LANEWISE_MIXED_DOT(T, V, bits)                                                                               \
    __LANEWISE_MATH T amd_mixed_dot(V a, V b, T c, bool saturates)                                                     \
    {                                                                                                                  \
        return __lanewise_math::mixed_dot<bits>(__builtin_bit_cast(T, a), __builtin_bit_cast(T, b), c, saturates);     \
    }
__LANEWISE_MIXED_DOT(int, short2, 16) __LANEWISE_MIXED_DOT(unsigned, ushort2, 16)
__LANEWISE_MIXED_DOT(int, char4, 8) __LANEWISE_MIXED_DOT(unsigned, uchar4, 8)
__LANEWISE_MIXED_DOT(int, int, 4) __LANEWISE_MIXED_DOT(unsigned, unsigned, 4)
