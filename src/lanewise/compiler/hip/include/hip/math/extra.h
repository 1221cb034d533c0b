// HIP's functions beyond C++'s. As with AMD's compiler, a name without its f takes a float as a double.
#pragma once

#include <hip/math/standard.h>

#define __LANEWISE_EXTRA(name) __LANEWISE_FOR_FLOATS(__LANEWISE_OF_ONE, name, extra_##name)
__LANEWISE_EXTRA(erfinv) __LANEWISE_EXTRA(erfcinv) __LANEWISE_EXTRA(erfcx) __LANEWISE_EXTRA(normcdf)
__LANEWISE_EXTRA(normcdfinv) __LANEWISE_EXTRA(rcbrt) __LANEWISE_EXTRA(j0) __LANEWISE_EXTRA(j1) __LANEWISE_EXTRA(y0)
__LANEWISE_EXTRA(y1) __LANEWISE_EXTRA(cyl_bessel_i0) __LANEWISE_EXTRA(cyl_bessel_i1)

__LANEWISE_FOR_FLOATS(__LANEWISE_OF_ONE, exp10, exp10)
__LANEWISE_FOR_FLOATS(__LANEWISE_OF_ONE, rsqrt, rsqrt)
__LANEWISE_FOR_FLOATS(__LANEWISE_OF_ONE, sinpi, sinpi)
__LANEWISE_FOR_FLOATS(__LANEWISE_OF_ONE, cospi, cospi)

namespace __lanewise_math {
template <class T> __LANEWISE_DEVICE T sum_of_squares(int count, const T *values)
{
    T sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i] * values[i];
    return sum;
}
} // namespace __lanewise_math

#define __LANEWISE_IRREGULAR_EXTRAS(T, suffix, m, ...)                                                                 \
    __LANEWISE_IMPORT(T, extra_jn, "i" m, int, T)                                                                      \
    __LANEWISE_IMPORT(T, extra_yn, "i" m, int, T)                                                                      \
    __LANEWISE_IMPORT(T, extra_norm4d, m m m m, T, T, T, T)                                                            \
    __LANEWISE_IMPORT(T, extra_rnorm4d, m m m m, T, T, T, T)                                                           \
    __LANEWISE_IMPORT(T, sincos, m __LANEWISE_MANGLED_PRIVATE m, T, __LANEWISE_PRIVATE(T))                             \
    __LANEWISE_MATH T jn##suffix(int n, T x) { return __lanewise_math::extra_jn(n, x); }                               \
    __LANEWISE_MATH T yn##suffix(int n, T x) { return __lanewise_math::extra_yn(n, x); }                               \
    __LANEWISE_MATH T powi##suffix(T x, int n) { return pow(x, n); }                                                   \
    __LANEWISE_MATH T norm4d##suffix(T x, T y, T z, T w) { return __lanewise_math::extra_norm4d(x, y, z, w); }         \
    __LANEWISE_MATH T rnorm4d##suffix(T x, T y, T z, T w) { return __lanewise_math::extra_rnorm4d(x, y, z, w); }       \
    __LANEWISE_MATH T norm3d##suffix(T x, T y, T z) { return norm4d##suffix(x, y, z, 0); }                             \
    __LANEWISE_MATH T rnorm3d##suffix(T x, T y, T z) { return rnorm4d##suffix(x, y, z, 0); }                           \
    __LANEWISE_MATH T rhypot##suffix(T x, T y) { return rnorm4d##suffix(x, y, 0, 0); }                                 \
    __LANEWISE_MATH T norm##suffix(int n, const T *v) { return sqrt(__lanewise_math::sum_of_squares(n, v)); }          \
    __LANEWISE_MATH T rnorm##suffix(int n, const T *v)                                                                 \
    {                                                                                                                  \
        return rsqrt##suffix(__lanewise_math::sum_of_squares(n, v));                                                   \
    }                                                                                                                  \
    __LANEWISE_MATH void sincos##suffix(T x, T *sine, T *cosine)                                                       \
    {                                                                                                                  \
        T second;                                                                                                      \
        *sine = __lanewise_math::sincos(x, __LANEWISE_TO_SECOND(T));                                                   \
        *cosine = second;                                                                                              \
    }                                                                                                                  \
    __LANEWISE_MATH void sincospi##suffix(T x, T *sine, T *cosine)                                                     \
    {                                                                                                                  \
        *sine = sinpi##suffix(x), *cosine = cospi##suffix(x);                                                          \
    }
__LANEWISE_FOR_FLOATS(__LANEWISE_IRREGULAR_EXTRAS, )

__LANEWISE_MATH float fdividef(float x, float y) { return x / y; }
