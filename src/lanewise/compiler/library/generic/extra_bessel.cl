// Bessel functions. Those of floats are worked out in double, which keeps them accurate near their roots.
#pragma topic extra
#include <lanewise_extra_coefficients.h>

// J and Y of order 0 or 1, from Hankel's P and Q. The phase's eighth of a turn comes out as a sum and a difference.
HELPER double2 far_bessel(int order, double x, double p, double q)
{
    double cosine, sine = sincos(x, &cosine), plus = sine + cosine, minus = sine - cosine;
    double2 phase = order ? (double2)(minus, -plus) : (double2)(plus, minus);
    return isinf(x) ? 0 : (p * phase + q / x * (double2)(-phase.y, phase.x)) * rsqrt(x);
}

#define TIMES_POWER_0(x, value) (value)
#define TIMES_POWER_1(x, value) ((x) * (value))

#pragma each n in 0 1
HELPER double2 far_bessel$n(double x)
{
    double t = 1 / (x * x);
    return far_bessel($n, x, far_p${n}_polynomial(t), far_q${n}_polynomial(t));
}

HELPER double near_j$n(double x) { return TIMES_POWER_$n(x, fma(x * x, j${n}_polynomial(x * x), $n ? 0.5 : 1)); }

BUILTIN double extra_j$n(double x)
{
    return fabs(x) > 8 ? TIMES_POWER_$n(copysign(1.0, x), far_bessel$n(fabs(x)).x) : near_j$n(x);
}

BUILTIN double extra_y$n(double x)
{
    if (x > 8)
        return far_bessel$n(x).y;
    double regular = TIMES_POWER_$n(x, y${n}_polynomial(x * x)) - ($n ? M_2_PI / x : 0);
    return x == 0 ? -INFINITY : fma(M_2_PI * log(x), near_j$n(x), regular);
}

BUILTIN double extra_cyl_bessel_i$n(double x)
{
    if (!(fabs(x) > 8))
        return TIMES_POWER_$n(x, fma(x * x, i${n}_polynomial(x * x), $n ? 0.5 : 1));
    double a = fmin(fabs(x), 800.0);
    return TIMES_POWER_$n(copysign(1.0, x), exp(a - 8) * (far_i${n}_polynomial(1 / a) / sqrt(a)));
}
#pragma end

// J or Y, from orders 0 and 1. For J this is stable only up to the order x.
HELPER double raised(uint order, double x, double below, double value)
{
    for (uint k = 1; k < order && isfinite(value); k++) {
        double next = fma(2.0 * k / x, value, -below);
        below = value;
        value = next;
    }
    return order ? value : below;
}

// Above the order x, the ratios of J's neighbouring orders come from a continued fraction.
BUILTIN double extra_jn(int n, double x)
{
    uint order = abs(n);
    double a = fabs(x), value = 0;
    if (order < 2 || !(a < M_2_PI * order * exp(-750.0 / order))) { // Otherwise it underflows: J < (e x / 2 n)^n.
        uint stable = order < 2 ? order : fmin(a, order);
        value = raised(stable, a, extra_j0(a), extra_j1(a));
        double ratio = 0;
        for (uint k = stable < order ? order + 24 + 8 * (uint)sqrt((float)order) : 0; k > stable; k--) {
            ratio = a / fma(-a, ratio, 2.0 * k);
            value *= k <= order ? ratio : 1;
        }
    }
    return order & 1 && (n < 0) != signbit(x) ? -value : value;
}

BUILTIN double extra_yn(int n, double x)
{
    double value = raised(abs(n), x, extra_y0(x), extra_y1(x));
    return n < 0 && n & 1 ? -value : value;
}

#pragma each name in j0 j1 y0 y1 cyl_bessel_i0 cyl_bessel_i1
BUILTIN float extra_$name(float x) { return extra_$name((double)x); }
#pragma end

BUILTIN float extra_jn(int n, float x) { return extra_jn(n, (double)x); }
BUILTIN float extra_yn(int n, float x) { return extra_yn(n, (double)x); }
