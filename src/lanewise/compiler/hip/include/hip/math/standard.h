// The functions of <cmath> for the device, in the global namespace and in std.
#pragma once

#include <hip/math/library.h>

#ifdef __HIPCC_RTC__
#define __LANEWISE_IN_STD(name)
#else
#define __LANEWISE_IN_STD(name) namespace std { using ::name; }
#endif

// C++'s further overloads: integers, and mixed types, are taken as doubles.
#define __LANEWISE_PROMOTING_1(Result, name)                                                                          \
    template <class A, __lanewise_math::when_integer<A> = 0> __LANEWISE_MATH Result name(A x)                         \
    {                                                                                                                 \
        return name(static_cast<double>(x));                                                                          \
    }                                                                                                                 \
    __LANEWISE_IN_STD(name)
#define __LANEWISE_PROMOTING_2(Result, name)                                                                          \
    template <class A, class B, __lanewise_math::when_number<A> = 0, __lanewise_math::when_number<B> = 0>             \
    __LANEWISE_MATH Result name(A x, B y)                                                                             \
    {                                                                                                                 \
        return name(static_cast<double>(x), static_cast<double>(y));                                                  \
    }                                                                                                                 \
    __LANEWISE_IN_STD(name)

// Defines name for float and double, and its C form for float, from one body in which T is the type.
#define __LANEWISE_FLOATS(Result, name, parameters, ...)                                                              \
    __LANEWISE_MATH Result(float) name##f parameters(float) { __LANEWISE_BODY(float, __VA_ARGS__) }                   \
    __LANEWISE_MATH Result(float) name parameters(float) { __LANEWISE_BODY(float, __VA_ARGS__) }                      \
    __LANEWISE_MATH Result(double) name parameters(double) { __LANEWISE_BODY(double, __VA_ARGS__) }                   \
    __LANEWISE_IN_STD(name) __LANEWISE_IN_STD(name##f)
#define __LANEWISE_BODY(Type, ...) typedef Type T __attribute__((unused)); __VA_ARGS__;
#define __LANEWISE_T(T) T
#define __LANEWISE_INT(T) int
#define __LANEWISE_LONG(T) long
#define __LANEWISE_LONG_LONG(T) long long
#define __LANEWISE_VOID(T) void
#define __LANEWISE_OF_X(T) (T x)
#define __LANEWISE_OF_XY(T) (T x, T y)
#define __LANEWISE_OF_XYZ(T) (T x, T y, T z)
#define __LANEWISE_OF_X_INT(T) (T x, int n)
#define __LANEWISE_OF_X_LONG(T) (T x, long n)

#define __LANEWISE_IMPORT_1(length, name)                                                                             \
    __LANEWISE_IMPORT(float, length, name, "f", float) __LANEWISE_IMPORT(double, length, name, "d", double)
#define __LANEWISE_IMPORT_2(length, name)                                                                             \
    __LANEWISE_IMPORT(float, length, name, "ff", float, float)                                                        \
    __LANEWISE_IMPORT(double, length, name, "dd", double, double)
#define __LANEWISE_UNARY(length, name)                                                                                \
    __LANEWISE_IMPORT_1(length, name)                                                                                 \
    __LANEWISE_FLOATS(__LANEWISE_T, name, __LANEWISE_OF_X, return __lanewise_math::name(x))                           \
    __LANEWISE_PROMOTING_1(double, name)
#define __LANEWISE_BINARY(length, name)                                                                               \
    __LANEWISE_IMPORT_2(length, name)                                                                                 \
    __LANEWISE_FLOATS(__LANEWISE_T, name, __LANEWISE_OF_XY, return __lanewise_math::name(x, y))                       \
    __LANEWISE_PROMOTING_2(double, name)

__LANEWISE_UNARY(4, acos) __LANEWISE_UNARY(5, acosh) __LANEWISE_UNARY(4, asin) __LANEWISE_UNARY(5, asinh)
__LANEWISE_UNARY(4, atan) __LANEWISE_UNARY(5, atanh) __LANEWISE_UNARY(4, cbrt) __LANEWISE_UNARY(4, ceil)
__LANEWISE_UNARY(3, cos) __LANEWISE_UNARY(4, cosh) __LANEWISE_UNARY(3, erf) __LANEWISE_UNARY(4, erfc)
__LANEWISE_UNARY(3, exp) __LANEWISE_UNARY(4, exp2) __LANEWISE_UNARY(5, expm1) __LANEWISE_UNARY(4, fabs)
__LANEWISE_UNARY(5, floor) __LANEWISE_UNARY(6, lgamma) __LANEWISE_UNARY(3, log) __LANEWISE_UNARY(5, log10)
__LANEWISE_UNARY(5, log1p) __LANEWISE_UNARY(4, log2) __LANEWISE_UNARY(4, logb) __LANEWISE_UNARY(4, rint)
__LANEWISE_UNARY(5, round) __LANEWISE_UNARY(3, sin) __LANEWISE_UNARY(4, sinh) __LANEWISE_UNARY(4, sqrt)
__LANEWISE_UNARY(3, tan) __LANEWISE_UNARY(4, tanh) __LANEWISE_UNARY(6, tgamma) __LANEWISE_UNARY(5, trunc)

__LANEWISE_BINARY(5, atan2) __LANEWISE_BINARY(8, copysign) __LANEWISE_BINARY(4, fdim) __LANEWISE_BINARY(4, fmax)
__LANEWISE_BINARY(4, fmin) __LANEWISE_BINARY(4, fmod) __LANEWISE_BINARY(5, hypot) __LANEWISE_BINARY(9, nextafter)
__LANEWISE_BINARY(3, pow) __LANEWISE_BINARY(9, remainder)
__LANEWISE_UNARY(5, rsqrt)
__LANEWISE_FLOATS(__LANEWISE_T, fma, __LANEWISE_OF_XYZ, return __builtin_elementwise_fma(x, y, z))
