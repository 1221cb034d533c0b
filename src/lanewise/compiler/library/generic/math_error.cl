// The error functions.
#include <lanewise_coefficients.h>

#pragma each T in floats
HELPER $T erfc_of_magnitude($T x)
{
    $T a = fabs(x) > 28 ? 28 : fabs(x), inverse = reciprocal(a + 2), square = a * a;
    $T p = erfc_polynomial((a - 2) * inverse) * inverse;
    return exp(-square) * fma(p, fma(-a, a, square), p); // with what rounding the square lost
}

LOOPED $T erfc($T x)
{
    $T tail = erfc_of_magnitude(x);
    return x == 0 ? 1 : x < 0 ? 2 - tail : tail;
}

LOOPED $T erf($T x) { return fabs(x) < 1 ? x * erf_polynomial(x * x) : copysign(1 - erfc_of_magnitude(x), x); }
#pragma end
