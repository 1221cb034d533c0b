// hip_bfloat16, the type that AMD's libraries use. hip_bf16.h has the one that mirrors CUDA's.
#pragma once

#ifndef __cplusplus
typedef struct {
    unsigned short data;
} hip_bfloat16;
#else

#include <hip/math/brain_float.h>
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif
#ifndef __HIPCC_RTC__
#include <iosfwd>
#endif

struct hip_bfloat16 {
    unsigned short data;

    enum truncate_t { truncate };

    hip_bfloat16() = default;
    __LANEWISE_HOST_DEVICE explicit constexpr hip_bfloat16(float x) : data(__lanewise_math::brain_bits(x)) {}
    __LANEWISE_HOST_DEVICE explicit constexpr hip_bfloat16(float x, truncate_t)
        : data(__lanewise_math::brain_bits(x, false))
    {
    }
    __LANEWISE_HOST_DEVICE constexpr operator float() const { return __lanewise_math::of_brain_bits(data); }
    __LANEWISE_HOST_DEVICE hip_bfloat16 &operator=(float x) { return *this = hip_bfloat16(x); }

    static __LANEWISE_HOST_DEVICE hip_bfloat16 round_to_bfloat16(float x) { return hip_bfloat16(x); }
    static __LANEWISE_HOST_DEVICE hip_bfloat16 round_to_bfloat16(float x, truncate_t how)
    {
        return hip_bfloat16(x, how);
    }
};

// Comparisons are those of float, by the conversion.
#define __LANEWISE_BRAIN_OPERATOR(op)                                                                                  \
    __LANEWISE_HOST_DEVICE hip_bfloat16 operator op(hip_bfloat16 x, hip_bfloat16 y)                                    \
    {                                                                                                                  \
        return hip_bfloat16(static_cast<float>(x) op static_cast<float>(y));                                           \
    }                                                                                                                  \
    __LANEWISE_HOST_DEVICE hip_bfloat16 &operator op##=(hip_bfloat16 &x, hip_bfloat16 y) { return x = x op y; }
#define __LANEWISE_BRAIN_SIGN(op)                                                                                      \
    __LANEWISE_HOST_DEVICE hip_bfloat16 operator op(hip_bfloat16 x) { return hip_bfloat16(op static_cast<float>(x)); } \
    __LANEWISE_HOST_DEVICE hip_bfloat16 &operator op##op(hip_bfloat16 &x) { return x = x op 1.0f; }                    \
    __LANEWISE_HOST_DEVICE hip_bfloat16 operator op##op(hip_bfloat16 &x, int)                                          \
    {                                                                                                                  \
        hip_bfloat16 before = x;                                                                                       \
        op##op x;                                                                                                      \
        return before;                                                                                                 \
    }
__LANEWISE_BRAIN_OPERATOR(+) __LANEWISE_BRAIN_OPERATOR(-) __LANEWISE_BRAIN_OPERATOR(*) __LANEWISE_BRAIN_OPERATOR(/)
__LANEWISE_BRAIN_SIGN(+) __LANEWISE_BRAIN_SIGN(-)

namespace std {
__LANEWISE_HOST_DEVICE constexpr bool isinf(hip_bfloat16 x) { return (x.data & 0x7fff) == 0x7f80; }
__LANEWISE_HOST_DEVICE constexpr bool isnan(hip_bfloat16 x) { return (x.data & 0x7fff) > 0x7f80; }
__LANEWISE_HOST_DEVICE constexpr bool iszero(hip_bfloat16 x) { return (x.data & 0x7fff) == 0; }
} // namespace std

#ifndef __HIPCC_RTC__
template <class Character, class Traits>
std::basic_ostream<Character, Traits> &operator<<(std::basic_ostream<Character, Traits> &stream, const hip_bfloat16 &x)
{
    return stream << static_cast<float>(x);
}
#endif
#endif
