// Arithmetic to about twice the precision. A vector of two here is one number: the sum of .x and a far smaller .y.
#include <lanewise_coefficients.h>

SHARED float reciprocal(float x) { return native_recip(x); }
SHARED double reciprocal(double x) { return 1 / x; }

#pragma each T in floats
// The first must be zero or the larger.
SHARED ${T}2 sum($T a, $T b)
{
    $T high = a + b;
    return (${T}2)(high, b - (high - a));
}

SHARED ${T}2 product(${T}2 a, $T b)
{
    $T high = a.x * b;
    return (${T}2)(high, fma(a.y, b, fma(a.x, b, -high)));
}

SHARED ${T}2 product(${T}2 a, ${T}2 b)
{
    ${T}2 most = product(a, b.x);
    return (${T}2)(most.x, fma(a.x, b.y, most.y));
}

SHARED ${T}2 precise($T_signed n) { return sum(($T)(n & ~0x7ff), ($T)(int)(n & 0x7ff)); }

// Beside an infinite .x, .y is NaN.
SHARED $T rounded(${T}2 a) { return isfinite(a.x) ? a.x + a.y : a.x; }

// From ln m = 2 atanh((m - 1) / (m + 1)), with the mantissa m near 1.
SHARED ${T}2 precise_log2($T x)
{
    int exponent;
    $T m = frexp(x, &exponent);
    exponent -= m < ($T)M_SQRT1_2;
    $T f = (m < ($T)M_SQRT1_2 ? 2 * m : m) - 1;
    $T inverse = reciprocal(f + 2), s = f * inverse, z = s * s;
    $T s_error = fma(-s, f, fma(($T)-2, s, f)) * inverse;

    ${T}2 cube = product((${T}2)(z, fma(s, s, -z)), s);
    ${T}2 tail = product(cube, sum(THIRD_$T.x, fma(z, atanh_polynomial(z), THIRD_$T.y)));
    ${T}2 atanh_s = sum(s, tail.x);
    atanh_s.y += tail.y + fma(s_error, z, s_error);

    ${T}2 fraction = product(atanh_s, 2 * LOG2E_$T), whole = sum(($T)exponent, fraction.x);
    $T special = x == 0 ? -INFINITY : x < 0 ? NAN : x;
    return (${T}2)(x > 0 && isfinite(x) ? whole.x : special, whole.y + fraction.y);
}

// factor * 2^x, even where 2^x alone is out of range. Far outside the range, x.y may be anything.
SHARED $T precise_exp2(${T}2 x, $T factor)
{
    $T far = 3 * ${T_limits}_MAX_EXP, whole = rint(clamp(x.x, -far, far));
    return ldexp(factor * exp2(x.x - whole + (fabs(x.x) < far ? x.y : 0)), (int)whole);
}
#pragma end
