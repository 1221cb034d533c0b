// The functions of <math.h> for the device, with the overloads that C++ adds.
#pragma once

#include <hip/math/fast.h>

// Integers, and mixed types, are taken as doubles.
#define __LANEWISE_OVERLOADS_OF_ONE(Float, Double, name)                                                               \
    __LANEWISE_MATH Float name(float x) { return name##f(x); }                                                         \
    template <class Tx, __lanewise_math::when_integer<Tx>                                                              \
    = 0> __LANEWISE_MATH Double name(Tx x)                                                                             \
    {                                                                                                                  \
        return name(static_cast<double>(x));                                                                           \
    }
#define __LANEWISE_OVERLOADS_OF_TWO(name)                                                                              \
    __LANEWISE_MATH float name(float x, float y) { return name##f(x, y); }                                             \
    template <class Tx, class Ty, __lanewise_math::when_number<Tx>                                                     \
    = 0, __lanewise_math::when_number<Ty> = 0>                                                                         \
    __LANEWISE_MATH double name(Tx x, Ty y)                                                                            \
    {                                                                                                                  \
        return name(static_cast<double>(x), static_cast<double>(y));                                                   \
    }
#define __LANEWISE_UNARY_AS(name, builtin)                                                                             \
    __LANEWISE_FOR_FLOATS(__LANEWISE_OF_ONE, name, builtin) __LANEWISE_OVERLOADS_OF_ONE(float, double, name)
#define __LANEWISE_UNARY(name) __LANEWISE_UNARY_AS(name, name)
#define __LANEWISE_BINARY(name) __LANEWISE_FOR_FLOATS(__LANEWISE_OF_TWO, name, name) __LANEWISE_OVERLOADS_OF_TWO(name)

#if defined(__FAST_MATH__) || defined(__CLANG_GPU_APPROX_TRANSCENDENTALS__)
#define __LANEWISE_MAYBE_FAST(name)                                                                                    \
    __LANEWISE_OF_ONE(float, f, "f", name, native_##name)                                                              \
    __LANEWISE_OF_ONE(double, , "d", name, name) __LANEWISE_OVERLOADS_OF_ONE(float, double, name)
#else
#define __LANEWISE_MAYBE_FAST __LANEWISE_UNARY
#endif

__LANEWISE_MAYBE_FAST(cos) __LANEWISE_MAYBE_FAST(exp) __LANEWISE_MAYBE_FAST(exp2) __LANEWISE_MAYBE_FAST(log)
__LANEWISE_MAYBE_FAST(log10) __LANEWISE_MAYBE_FAST(log2) __LANEWISE_MAYBE_FAST(sin)

__LANEWISE_UNARY(acos) __LANEWISE_UNARY(acosh) __LANEWISE_UNARY(asin) __LANEWISE_UNARY(asinh) __LANEWISE_UNARY(atan)
__LANEWISE_UNARY(atanh) __LANEWISE_UNARY(cbrt) __LANEWISE_UNARY(ceil) __LANEWISE_UNARY(cosh) __LANEWISE_UNARY(erf)
__LANEWISE_UNARY(erfc) __LANEWISE_UNARY(expm1) __LANEWISE_UNARY(fabs) __LANEWISE_UNARY(floor) __LANEWISE_UNARY(lgamma)
__LANEWISE_UNARY(log1p) __LANEWISE_UNARY(logb) __LANEWISE_UNARY(rint) __LANEWISE_UNARY(round) __LANEWISE_UNARY(sinh)
__LANEWISE_UNARY(tan) __LANEWISE_UNARY(tanh) __LANEWISE_UNARY(tgamma) __LANEWISE_UNARY(trunc)
__LANEWISE_UNARY_AS(nearbyint, rint)

__LANEWISE_BINARY(atan2) __LANEWISE_BINARY(copysign) __LANEWISE_BINARY(fdim) __LANEWISE_BINARY(fmax)
__LANEWISE_BINARY(fmin) __LANEWISE_BINARY(fmod) __LANEWISE_BINARY(hypot) __LANEWISE_BINARY(nextafter)
__LANEWISE_BINARY(pow) __LANEWISE_BINARY(remainder)

namespace __lanewise_math {
// The number that C's nan() is given as text, in decimal, octal or hexadecimal. Any other text stands for 0.
__LANEWISE_DEVICE unsigned long long payload(const char *text)
{
    unsigned base = text[0] != '0' ? 10 : (text[1] | 32) == 'x' ? 16 : 8;
    unsigned long long number = 0;
    for (text += base == 16 ? 2 : 0; *text; text++) {
        unsigned digit = *text <= '9' ? *text - '0' : (*text | 32) >= 'a' ? (*text | 32) - 'a' + 10 : base;
        if (digit >= base)
            return 0;
        number = number * base + digit;
    }
    return number;
}
} // namespace __lanewise_math

#define __LANEWISE_SECOND_RESULT(Second, call, pointer)                                                                \
    Second second;                                                                                                     \
    auto first = __lanewise_math::call;                                                                                \
    *pointer = second;                                                                                                 \
    return first;
#define __LANEWISE_TO_SECOND(Second) (__LANEWISE_PRIVATE(Second)) & second

#define __LANEWISE_IRREGULAR(T, suffix, m, Bits)                                                                       \
    __LANEWISE_IMPORT(T, frexp, m __LANEWISE_MANGLED_PRIVATE "i", T, __LANEWISE_PRIVATE(int))                          \
    __LANEWISE_IMPORT(T, modf, m __LANEWISE_MANGLED_PRIVATE m, T, __LANEWISE_PRIVATE(T))                               \
    __LANEWISE_IMPORT(T, remquo, m m __LANEWISE_MANGLED_PRIVATE "i", T, T, __LANEWISE_PRIVATE(int))                    \
    __LANEWISE_IMPORT(T, pown, m "i", T, int)                                                                          \
    __LANEWISE_IMPORT(int, ilogb, m, T)                                                                                \
    __LANEWISE_MATH T frexp##suffix(T x, int *exponent)                                                                \
    {                                                                                                                  \
        __LANEWISE_SECOND_RESULT(int, frexp(x, __LANEWISE_TO_SECOND(int)), exponent)                                   \
    }                                                                                                                  \
    __LANEWISE_MATH T modf##suffix(T x, T *whole)                                                                      \
    {                                                                                                                  \
        __LANEWISE_SECOND_RESULT(T, modf(x, __LANEWISE_TO_SECOND(T)), whole)                                           \
    }                                                                                                                  \
    __LANEWISE_MATH T remquo##suffix(T x, T y, int *quotient)                                                          \
    {                                                                                                                  \
        __LANEWISE_SECOND_RESULT(int, remquo(x, y, __LANEWISE_TO_SECOND(int)), quotient)                               \
    }                                                                                                                  \
    __LANEWISE_MATH T sqrt##suffix(T x) { return __builtin_sqrt##suffix(x); }                                          \
    __LANEWISE_MATH T fma##suffix(T x, T y, T z) { return __builtin_fma##suffix(x, y, z); }                            \
    __LANEWISE_MATH T ldexp##suffix(T x, int n) { return __builtin_ldexp##suffix(x, n); }                              \
    __LANEWISE_MATH T scalbn##suffix(T x, int n) { return ldexp##suffix(x, n); }                                       \
    __LANEWISE_MATH T scalbln##suffix(T x, long n)                                                                     \
    {                                                                                                                  \
        return ldexp##suffix(x, n < -9999 ? -9999 : n > 9999 ? 9999 : n);                                              \
    }                                                                                                                  \
    __LANEWISE_MATH int ilogb##suffix(T x) { return x != x ? __LANEWISE_ILOGB_OF_NAN : __lanewise_math::ilogb(x); }    \
    __LANEWISE_MATH long lrint##suffix(T x) { return rint##suffix(x); }                                                \
    __LANEWISE_MATH long lround##suffix(T x) { return round##suffix(x); }                                              \
    __LANEWISE_MATH long long llrint##suffix(T x) { return rint##suffix(x); }                                          \
    __LANEWISE_MATH long long llround##suffix(T x) { return round##suffix(x); }                                        \
    __LANEWISE_MATH T nan##suffix(const char *tag)                                                                     \
    {                                                                                                                  \
        Bits quiet = __builtin_bit_cast(Bits, __builtin_nan##suffix(""));                                              \
        return __builtin_bit_cast(T, quiet | (static_cast<Bits>(__lanewise_math::payload(tag)) << 1 >> 1));            \
    }                                                                                                                  \
    __LANEWISE_MATH T pow(T x, int n) { return __lanewise_math::pown(x, n); }                                          \
    __LANEWISE_MATH bool isfinite(T x) { return __builtin_isfinite(x); }                                               \
    __LANEWISE_MATH bool isinf(T x) { return __builtin_isinf(x); }                                                     \
    __LANEWISE_MATH bool isnan(T x) { return __builtin_isnan(x); }                                                     \
    __LANEWISE_MATH bool isnormal(T x) { return __builtin_isnormal(x); }                                               \
    __LANEWISE_MATH bool signbit(T x) { return __builtin_signbit(x); }                                                 \
    __LANEWISE_MATH int fpclassify(T x) { return __builtin_fpclassify(0, 1, 4, 3, 2, x); }                             \
    __LANEWISE_MATH bool __finite##suffix(T x) { return isfinite(x); }                                                 \
    __LANEWISE_MATH bool __isinf##suffix(T x) { return isinf(x); }                                                     \
    __LANEWISE_MATH bool __isnan##suffix(T x) { return isnan(x); }                                                     \
    __LANEWISE_MATH bool __signbit##suffix(T x) { return signbit(x); }

// As the host's FP_ILOGBNAN, which device code sees too.
#ifdef __x86_64__
#define __LANEWISE_ILOGB_OF_NAN (-__INT_MAX__ - 1)
#else
#define __LANEWISE_ILOGB_OF_NAN __INT_MAX__
#endif

__LANEWISE_IRREGULAR(float, f, "f", unsigned)
__LANEWISE_IRREGULAR(double, , "d", unsigned long long)

__LANEWISE_OVERLOADS_OF_ONE(float, double, sqrt)
__LANEWISE_OVERLOADS_OF_ONE(int, int, ilogb)
__LANEWISE_OVERLOADS_OF_ONE(long, long, lrint)
__LANEWISE_OVERLOADS_OF_ONE(long, long, lround)
__LANEWISE_OVERLOADS_OF_ONE(long long, long long, llrint)
__LANEWISE_OVERLOADS_OF_ONE(long long, long long, llround)

#define __LANEWISE_OVERLOADS_WITH(Second, name)                                                                        \
    __LANEWISE_MATH float name(float x, Second y) { return name##f(x, y); }                                            \
    template <class Tx, __lanewise_math::when_integer<Tx>                                                              \
    = 0> __LANEWISE_MATH double name(Tx x, Second y)                                                                   \
    {                                                                                                                  \
        return name(static_cast<double>(x), y);                                                                        \
    }
__LANEWISE_OVERLOADS_WITH(int *, frexp)
__LANEWISE_OVERLOADS_WITH(int, ldexp)
__LANEWISE_OVERLOADS_WITH(int, scalbn)
__LANEWISE_OVERLOADS_WITH(long, scalbln)

__LANEWISE_MATH float modf(float x, float *whole) { return modff(x, whole); }
__LANEWISE_MATH float remquo(float x, float y, int *quotient) { return remquof(x, y, quotient); }
template <class Tx, class Ty, __lanewise_math::when_number<Tx> = 0, __lanewise_math::when_number<Ty> = 0>
__LANEWISE_MATH double remquo(Tx x, Ty y, int *quotient)
{
    return remquo(static_cast<double>(x), static_cast<double>(y), quotient);
}

__LANEWISE_MATH float fma(float x, float y, float z) { return fmaf(x, y, z); }
template <class Tx, class Ty, class Tz, __lanewise_math::when_number<Tx> = 0, __lanewise_math::when_number<Ty> = 0,
          __lanewise_math::when_number<Tz> = 0>
__LANEWISE_MATH double fma(Tx x, Ty y, Tz z)
{
    return __builtin_fma(x, y, z);
}

// Templates, so that they go with no other type than _Float16, and not with what converts to it.
template <class T, __lanewise_math::when<__is_same(T, _Float16)> = 0> __LANEWISE_MATH T fma(T x, T y, T z)
{
    return __builtin_elementwise_fma(x, y, z);
}
template <class T, __lanewise_math::when<__is_same(T, _Float16)> = 0> __LANEWISE_MATH T pow(T x, int n)
{
    return pow(static_cast<float>(x), n);
}

#define __LANEWISE_TEST_OF_INTEGER(Result, name)                                                                       \
    template <class Tx, __lanewise_math::when_integer<Tx>                                                              \
    = 0> __LANEWISE_MATH Result name(Tx x)                                                                             \
    {                                                                                                                  \
        return name(static_cast<double>(x));                                                                           \
    }
__LANEWISE_TEST_OF_INTEGER(bool, isfinite) __LANEWISE_TEST_OF_INTEGER(bool, isinf)
__LANEWISE_TEST_OF_INTEGER(bool, isnan) __LANEWISE_TEST_OF_INTEGER(bool, isnormal)
__LANEWISE_TEST_OF_INTEGER(bool, signbit) __LANEWISE_TEST_OF_INTEGER(int, fpclassify)

#define __LANEWISE_QUIET_COMPARISON(name)                                                                              \
    __LANEWISE_MATH bool name(float x, float y) { return __builtin_##name(x, y); }                                     \
    template <class Tx, class Ty, __lanewise_math::when_number<Tx>                                                     \
    = 0, __lanewise_math::when_number<Ty> = 0>                                                                         \
    __LANEWISE_MATH bool name(Tx x, Ty y)                                                                              \
    {                                                                                                                  \
        return __builtin_##name(static_cast<double>(x), static_cast<double>(y));                                       \
    }                                                                                                                  \
    __LANEWISE_MATH bool name(double x, double y) { return __builtin_##name(x, y); }
__LANEWISE_QUIET_COMPARISON(isgreater) __LANEWISE_QUIET_COMPARISON(isgreaterequal)
__LANEWISE_QUIET_COMPARISON(isless) __LANEWISE_QUIET_COMPARISON(islessequal)
__LANEWISE_QUIET_COMPARISON(islessgreater) __LANEWISE_QUIET_COMPARISON(isunordered)
