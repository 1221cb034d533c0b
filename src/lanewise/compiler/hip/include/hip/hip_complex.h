// Complex numbers as float2 and double2, for host and device, in C and C++.
#pragma once

#include <hip/hip_vector_types.h>

typedef float2 hipFloatComplex;
typedef double2 hipDoubleComplex;
typedef hipFloatComplex hipComplex;

#ifdef __cplusplus
#define __LANEWISE_COMPLEX static __LANEWISE_HOST_DEVICE
#else
#define __LANEWISE_COMPLEX static __inline__
#endif

// As in AMD's header, nothing is scaled, so a quotient or a size overflows where the squares do.
#define __LANEWISE_COMPLEX_FUNCTIONS(T, Z, f)                                                                          \
    __LANEWISE_COMPLEX Z make_##Z(T real, T imaginary) { return make_##T##2(real, imaginary); }                        \
    __LANEWISE_COMPLEX T hipCreal##f(Z z) { return z.x; }                                                              \
    __LANEWISE_COMPLEX T hipCimag##f(Z z) { return z.y; }                                                              \
    __LANEWISE_COMPLEX Z hipConj##f(Z z) { return make_##Z(z.x, -z.y); }                                               \
    __LANEWISE_COMPLEX T hipCsqabs##f(Z z) { return z.x * z.x + z.y * z.y; }                                           \
    __LANEWISE_COMPLEX T hipCabs##f(Z z) { return __builtin_sqrt##f(hipCsqabs##f(z)); }                                \
    __LANEWISE_COMPLEX Z hipCadd##f(Z a, Z b) { return make_##Z(a.x + b.x, a.y + b.y); }                               \
    __LANEWISE_COMPLEX Z hipCsub##f(Z a, Z b) { return make_##Z(a.x - b.x, a.y - b.y); }                               \
    __LANEWISE_COMPLEX Z hipCmul##f(Z a, Z b) { return make_##Z(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }       \
    __LANEWISE_COMPLEX Z hipCdiv##f(Z a, Z b)                                                                          \
    {                                                                                                                  \
        Z above = hipCmul##f(a, hipConj##f(b));                                                                        \
        return make_##Z(above.x / hipCsqabs##f(b), above.y / hipCsqabs##f(b));                                         \
    }                                                                                                                  \
    __LANEWISE_COMPLEX Z hipCfma##f(Z a, Z b, Z c)                                                                     \
    {                                                                                                                  \
        return make_##Z(a.x * b.x + c.x - a.y * b.y, a.y * b.x + c.y + a.x * b.y);                                     \
    }
__LANEWISE_COMPLEX_FUNCTIONS(float, hipFloatComplex, f)
__LANEWISE_COMPLEX_FUNCTIONS(double, hipDoubleComplex, )

__LANEWISE_COMPLEX hipComplex make_hipComplex(float real, float imaginary) { return make_float2(real, imaginary); }
__LANEWISE_COMPLEX hipFloatComplex hipComplexDoubleToFloat(hipDoubleComplex z)
{
    return make_float2((float)z.x, (float)z.y);
}
__LANEWISE_COMPLEX hipDoubleComplex hipComplexFloatToDouble(hipFloatComplex z) { return make_double2(z.x, z.y); }
