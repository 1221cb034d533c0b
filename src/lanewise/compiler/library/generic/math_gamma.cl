// The gamma function and its logarithm.
#include <lanewise_coefficients.h>

#pragma each T in floats
// gamma(x) = base^power * above / below. The parts stay in range where the whole does not.
typedef struct {
    ${T}2 log2_base;
    $T power, above, below;
} Gamma_$T;

// By gamma(x + 1) = x gamma(x), from the argument between 1.5 and 2.5.
HELPER Gamma_$T gamma_by_recurrence($T x)
{
    $T whole = rint(x), t = x - whole, above = 1;
    UNROLLED for (int k = 2; k < 8; k++)
        above *= k < whole ? t + k : 1;
    return (Gamma_$T){LOG2E_$T, t * lgamma_polynomial(t), above, whole == 0 ? x * (1 + x) : whole == 1 ? x : 1};
}

HELPER Gamma_$T gamma_by_stirling($T x)
{
    ${T}2 log2_x = precise_log2(x), log2_base = sum(log2_x.x, -LOG2E_$T.x);
    log2_base.y += log2_x.y - LOG2E_$T.y;
    return (Gamma_$T){log2_base, x - 0.5f, stirling_polynomial(reciprocal(x)), 1};
}

// Negative arguments are reflected: gamma(x) gamma(-x) = -pi / (x sin(pi x)).
HELPER Gamma_$T gamma_parts($T x)
{
    $T a = x < -0.5f ? -x : x;
    Gamma_$T g = a < 8 ? gamma_by_recurrence(a) : gamma_by_stirling(a);
    if (x < -0.5f)
        return (Gamma_$T){g.log2_base, -g.power, PI_$T.x * g.below, a * sinpi(x) * g.above};
    return g;
}

HELPER bool is_pole($T x) { return x <= 0 && x == trunc(x); }

LOOPED $T tgamma($T x)
{
    Gamma_$T g = gamma_parts(x);
    $T result = precise_exp2(product(g.log2_base, g.power), g.above / g.below);
    return x < 0 && is_pole(x) ? NAN : x == INFINITY ? x : result;
}

LOOPED $T lgamma_r($T x, private int *sign)
{
    Gamma_$T g = gamma_parts(x);
    bool only_below = g.above == 1; // Its reciprocal would overflow near 0, and lose digits near 1.
    ${T}2 ln_factor = product(precise_log2(fabs(only_below ? g.below : g.above / g.below)), LN2_$T);
    ln_factor = only_below ? -ln_factor : ln_factor;
    $T ln_base = rounded(product(g.log2_base, LN2_$T));
    *sign = is_pole(x) ? 0 : g.below < 0 ? -1 : 1;
    return is_pole(x) || isinf(x) ? INFINITY : rounded((${T}2)(fma(g.power, ln_base, ln_factor.x), ln_factor.y));
}

LOOPED $T lgamma($T x)
{
    int sign;
    return lgamma_r(x, &sign);
}
#pragma end
