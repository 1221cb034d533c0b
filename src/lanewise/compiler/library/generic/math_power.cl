// Powers, roots, and the exponentials and logarithms that need more than a float's precision on the way.
#include <lanewise_coefficients.h>

// A float2 here is a number to about twice the precision: the sum of .x and a far smaller .y.
HELPER float2 product(float2 a, float2 b)
{
    float high = a.x * b.x;
    return (float2)(high, fma(a.x, b.y, fma(a.y, b.x, fma(a.x, b.x, -high))));
}

// The first must be zero or the larger.
HELPER float2 sum(float a, float b)
{
    float high = a + b;
    return (float2)(high, b - (high - a));
}

// From ln m = 2 atanh((m - 1) / (m + 1)), with the mantissa m near 1.
HELPER float2 precise_log2(float x)
{
    int exponent;
    float m = frexp(x, &exponent);
    exponent -= m < M_SQRT1_2_F;
    float f = (m < M_SQRT1_2_F ? 2 * m : m) - 1;
    float inverse = native_recip(f + 2), s = f * inverse, z = s * s;
    float s_error = fma(-s, f, fma(-2.0f, s, f)) * inverse;
    float2 atanh_s = sum(s, fma(s * z, atanh_polynomial(z), fma(s_error, z, s_error)));
    float2 fraction = product(atanh_s, 2 * (float2)(LOG2E_1, LOG2E_2));
    float2 whole = sum(exponent, fraction.x);
    return (float2)(x > 0 && isfinite(x) ? whole.x : native_log2(x), whole.y + fraction.y);
}

// 2^(x + shift). Far outside a float's range, x.y may be anything.
HELPER float precise_exp2(float2 x, int shift)
{
    float whole = rint(clamp(x.x, -300.0f, 300.0f));
    return ldexp(exp2(x.x - whole + (fabs(x.x) < 300 ? x.y : 0)), (int)whole + shift);
}

HELPER float2 precise(int n) { return sum(n & ~0xff, n & 0xff); }
HELPER float power_of_magnitude(float x, float2 y) { return precise_exp2(product(precise_log2(fabs(x)), y), 0); }

ELEMENTWISE float pow(float x, float y)
{
    if (__builtin_constant_p(y) && y == 2)
        return x * x;
    float result = power_of_magnitude(x, (float2)(y, 0));
    bool whole = trunc(y) == y, odd = whole && trunc(y / 2) != y / 2;
    result = odd ? copysign(result, x) : result;
    result = x < 0 && isfinite(x) && !whole ? NAN : result;
    return y == 0 || x == 1 || (x == -1 && isinf(y)) ? 1 : result;
}

ELEMENTWISE float powr(float x, float y) { return x < 0 ? NAN : power_of_magnitude(x, (float2)(y, 0)); }

ELEMENTWISE float pown(float x, int n)
{
    if (__builtin_constant_p(n) && n == 2)
        return x * x;
    float result = power_of_magnitude(x, precise(n));
    return n == 0 ? 1 : n & 1 ? copysign(result, x) : result;
}

ELEMENTWISE float rootn(float x, int n)
{
    float2 degree = precise(n);
    float inverse = native_recip(degree.x);
    float error = fma(-inverse, degree.y, fma(-inverse, degree.x, 1.0f)) * inverse;
    float result = power_of_magnitude(x, (float2)(inverse, error));
    return n & 1 ? copysign(result, x) : n == 0 || x < 0 ? NAN : result;
}

ELEMENTWISE float cbrt(float x)
{
    int third = ilogb(x) / 3;
    float m = ldexp(fabs(x), -3 * third);
    float root = exp2(log2(m) * (1.0f / 3)), square = root * root;
    root = fma(fma(-square, root, m), native_recip(3 * square), root); // a step of Newton's method
    return x == 0 || !isfinite(x) ? x : copysign(ldexp(root, third), x);
}

#pragma each T in floats
ELEMENTWISE $T hypot($T x, $T y)
{
    int exponent;
    frexp(fmax(fabs(x), fabs(y)), &exponent);
    $T a = ldexp(x, -exponent), b = ldexp(y, -exponent);
    return isinf(x) || isinf(y) ? INFINITY : ldexp(sqrt(fma(a, a, b * b)), exponent);
}
#pragma end

ELEMENTWISE float expm1(float x)
{
    float bounded = clamp(x, -20.0f, 89.0f), k = rint(bounded * LOG2E_1);
    float r = fma(-k, LN2_2, fma(-k, LN2_1, bounded));
    float p = fma(r * r, expm1_polynomial(r), r);
    float half_scale = ldexp(0.5f, (int)k); // 2^k itself may overflow
    return x == 0 || isnan(x) ? x : k == 0 ? p : 2 * fma(half_scale, p, half_scale - 0.5f);
}

ELEMENTWISE float log1p(float x)
{
    float rounded = 1 + x, lost = x - (rounded - 1);
    float2 ln = product(precise_log2(rounded), (float2)(LN2_1, LN2_2));
    return rounded == 1 ? x : isfinite(ln.x) ? ln.x + fma(lost, native_recip(rounded), ln.y) : ln.x;
}

// e^x / 2, which is finite a little further than e^x.
HELPER float halved_exp(float x) { return precise_exp2(product((float2)(x, 0), (float2)(LOG2E_1, LOG2E_2)), -1); }

ELEMENTWISE float cosh(float x)
{
    float h = halved_exp(fabs(x));
    return fma(0.25f, native_recip(h), h);
}

ELEMENTWISE float sinh(float x)
{
    float a = fabs(x), z = x * x, h = halved_exp(a);
    return copysign(a < 1 ? fma(a, z * sinh_polynomial(z), a) : fma(-0.25f, native_recip(h), h), x);
}

ELEMENTWISE float tanh(float x)
{
    float a = fabs(x), z = x * x;
    float far = fma(-2.0f, native_recip(exp2(a * (2 * LOG2E_1)) + 1), 1.0f);
    return copysign(a < 0.625f ? fma(a, z * tanh_polynomial(z), a) : far, x);
}

// Beyond 2^12, 1 is nothing beside x^2, and the inverse functions are ln 2x.
ELEMENTWISE float asinh(float x)
{
    float a = fabs(x);
    return copysign(a > 0x1p12f ? log(a) + LN2_1 : log1p(fma(a, a / (1 + sqrt(fma(a, a, 1.0f))), a)), x);
}

ELEMENTWISE float acosh(float x)
{
    float t = x - 1;
    return x > 0x1p12f ? log(x) + LN2_1 : x < 1 ? NAN : log1p(t + sqrt(fma(t, t, 2 * t)));
}

ELEMENTWISE float atanh(float x)
{
    float a = fabs(x), twice = 2 * a;
    return a > 1 ? NAN : copysign(0.5f * log1p(fma(twice, a / (1 - a), twice)), x);
}
