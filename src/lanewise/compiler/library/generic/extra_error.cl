// The relatives of the error function that HIP has and OpenCL lacks.
#pragma topic extra
#include <lanewise_coefficients.h>
#include <lanewise_extra_coefficients.h>

HELPER float rough_inverse(float x) { return native_recip(x); }
HELPER double rough_inverse(double x) { return 1 / x; }

#pragma each T in floats
// Each quotient is corrected by what is left of its dividend.
HELPER $T erfcx_of_magnitude($T x)
{
    $T a = fabs(x);
    if (a > 28)
        return far_erfcx_polynomial(rough_inverse(a * a)) * 0x1p-4f / (a * 0x1p-4f);
    $T inverse = rough_inverse(a + 2), t = (a - 2) * inverse;
    t = fma(fma(-t, a, fma(($T)-2, t + 1, a)), inverse, t);
    $T p = erfc_polynomial(t), q = p * inverse;
    return a == 0 ? 1 : fma(fma(-q, a, fma(($T)-2, q, p)), inverse, q);
}

// e^(factor x^2), with what rounding the square lost. The factor is a power of two, with either sign.
HELPER $T exp_of_square($T x, $T factor)
{
    $T a = fmin(fabs(x), ($T)40), square = a * a, most = exp(factor * square);
    return isinf(most) ? most : fma(most, factor * fma(a, a, -square), most);
}

BUILTIN $T extra_erfcx($T x)
{
    $T positive = erfcx_of_magnitude(x);
    return x < 0 ? fma(($T)2, exp_of_square(x, ($T)1), -positive) : positive;
}

BUILTIN $T extra_normcdf($T x)
{
    $T tail = 0.5f * erfcx_of_magnitude(x * ($T)M_SQRT1_2) * exp_of_square(x, ($T)-0.5);
    return x > 0 ? 1 - tail : tail;
}

// The number whose erf is x. Its caller also knows 1 - |x|, which has more digits where that is small.
HELPER $T inverse_erf($T x, $T rest)
{
    $T a = fabs(x), z = x * x;
    if (a <= 0.625f)
        return copysign(fma(a, HALF_ROOT_PI_$T.x, a * fma(z, erfinv_polynomial(z), HALF_ROOT_PI_$T.y)), x);
    $T w = -log(rest), s = sqrt(w), v = rsqrt(s);
    $T lost = 0.5f * fma(-s, s, w) * v * v;
    return copysign(rest == 0 ? INFINITY : s + (erfcinv_polynomial(v) + lost), x);
}

BUILTIN $T extra_erfinv($T x) { return inverse_erf(x, 1 - fabs(x)); }
BUILTIN $T extra_erfcinv($T y) { return inverse_erf(1 - y, y > 1 ? 2 - y : y); }
BUILTIN $T extra_normcdfinv($T p) { return ($T)M_SQRT2 * inverse_erf(2 * p - 1, p > 0.5f ? 2 - 2 * p : 2 * p); }
#pragma end
