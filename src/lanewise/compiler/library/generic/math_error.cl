// The error functions.
#include <lanewise_coefficients.h>

HELPER float erfc_of_magnitude(float x)
{
    float a = fabs(x) > 10 ? 10 : fabs(x), inverse = native_recip(a + 2), square = a * a;
    float p = erfc_polynomial((a - 2) * inverse) * inverse;
    return exp(-square) * fma(p, fma(-a, a, square), p); // with what rounding the square lost
}

ELEMENTWISE float erfc(float x) { return x == 0 ? 1 : x < 0 ? 2 - erfc_of_magnitude(x) : erfc_of_magnitude(x); }
ELEMENTWISE float erf(float x)
{
    return fabs(x) < 1 ? x * erf_polynomial(x * x) : copysign(1 - erfc_of_magnitude(x), x);
}
