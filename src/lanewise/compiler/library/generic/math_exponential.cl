// Exponentials, logarithms and the hyperbolic functions. The target has exp, exp2, exp10 and the logarithms for float.
#include <lanewise_coefficients.h>

#pragma each T in floats
// e^r - 1, for r up to about ln(2) / 2 either way.
HELPER $T small_expm1($T r) { return fma(r * r, expm1_polynomial(r), r); }
HELPER $T minus_multiple_of_ln2($T x, $T k) { return fma(-k, LN2_$T.y, fma(-k, LN2_$T.x, x)); }

// Unlike clamp, this keeps a NaN.
HELPER $T bounded($T x, $T low, $T high) { return x < low ? low : x > high ? high : x; }
#pragma end

// 2^k e^r. The conversion of a NaN is undefined, hence the clamp.
HELPER double scaled_exp(double k, double r) { return ldexp(1 + small_expm1(r), (int)clamp(k, -2000.0, 2000.0)); }

LOOPED double exp(double x)
{
    x = bounded(x, -800.0, 800.0);
    double k = rint(x * M_LOG2E);
    return scaled_exp(k, minus_multiple_of_ln2(x, k));
}

LOOPED double exp2(double x)
{
    x = bounded(x, -1100.0, 1100.0);
    double k = rint(x);
    return scaled_exp(k, (x - k) * M_LN2);
}

LOOPED double exp10(double x)
{
    x = bounded(x, -400.0, 400.0);
    double2 power = product(LOG2_OF_10_double, x);
    double k = rint(power.x);
    return scaled_exp(k, fma(power.x - k, M_LN2, power.y * M_LN2));
}

LOOPED double log(double x) { return rounded(product(precise_log2(x), LN2_double)); }
LOOPED double log2(double x) { return rounded(precise_log2(x)); }
LOOPED double log10(double x) { return rounded(product(precise_log2(x), LOG10_OF_2_double)); }

#pragma each T in floats
LOOPED $T expm1($T x)
{
    $T within = clamp(x, ($T)-40, ($T)((${T_limits}_MAX_EXP + 0.25) * M_LN2)), k = rint(within * LOG2E_$T.x);
    $T most = fma(-k, LN2_$T.x, within), r = minus_multiple_of_ln2(within, k);
    $T rest = fma(r * r, expm1_polynomial(r), -k * LN2_$T.y); // e^r - 1 - most
    $T half_scale = ldexp(($T)0.5, (int)k); // 2^k itself may overflow
    $T scaled = fma(half_scale, rest, fma(half_scale, most, half_scale - 0.5f));
    return x == 0 || isnan(x) ? x : k == 0 ? small_expm1(r) : 2 * scaled;
}

LOOPED $T log1p($T x)
{
    $T nearest = 1 + x, lost = x - (nearest - 1);
    ${T}2 ln = product(precise_log2(nearest), LN2_$T);
    ln.y = fma(lost, reciprocal(nearest), ln.y);
    return nearest == 1 ? x : rounded(ln);
}

// e^x / 2, which is finite a little further than e^x.
HELPER $T halved_exp($T x) { return precise_exp2(product(LOG2E_$T, x), ($T)0.5); }

LOOPED $T cosh($T x)
{
    $T h = halved_exp(fabs(x));
    return fma(($T)0.25, reciprocal(h), h);
}

LOOPED $T sinh($T x)
{
    $T a = fabs(x), z = x * x, h = halved_exp(a);
    return copysign(a < 1 ? fma(a, z * sinh_polynomial(z), a) : fma(($T)-0.25, reciprocal(h), h), x);
}

LOOPED $T tanh($T x)
{
    $T a = fabs(x), z = x * x;
    $T far = fma(($T)-2, reciprocal(exp2(a * (2 * LOG2E_$T.x)) + 1), ($T)1);
    return copysign(a < 0.625f ? fma(a, z * tanh_polynomial(z), a) : far, x);
}

// Beyond 2^28, 1 is nothing beside x^2, and the inverse functions are ln 2x.
LOOPED $T asinh($T x)
{
    $T a = fabs(x), near = fma(a, a / (1 + sqrt(fma(a, a, ($T)1))), a);
    return copysign(log1p(a > 0x1p28f ? a - 1 : near) + (a > 0x1p28f ? LN2_$T.x : 0), x);
}

LOOPED $T acosh($T x)
{
    $T t = x - 1, near = t + sqrt(fma(t, t, 2 * t));
    return x < 1 ? NAN : log1p(x > 0x1p28f ? t : near) + (x > 0x1p28f ? LN2_$T.x : 0);
}

LOOPED $T atanh($T x)
{
    $T a = fabs(x), twice = 2 * a;
    return a > 1 ? NAN : copysign(0.5f * log1p(fma(twice, a / (1 - a), twice)), x);
}
#pragma end
