// Trigonometric functions and their inverses.
#include <lanewise_coefficients.h>

// An angle as whole quarter turns, and a rest of at most about pi/4 either way.
typedef struct {
    uint quarters;
    float rest;
} Angle;

// Payne and Hanek's reduction: of 2/pi, only the 96 bits that give the product's last two whole bits and its fraction.
HELPER Angle reduce_large(float a)
{
    uint mantissa = as_uint(a) & 0x7fffff | 0x800000, first_bit = (as_uint(a) >> 23) - 120;
    constant uint *words = TWO_OVER_PI + first_bit / 32;
#define WINDOW(i) (upsample(words[i], words[i + 1]) << first_bit % 32 >> 32)
    ulong turns = (mantissa * WINDOW(0) << 32) + mantissa * WINDOW(1) + (mantissa * WINDOW(2) >> 32);
    float fraction = (float)(long)(turns << 2) * 0x1p-64f;
    return (Angle){(turns + (1ul << 61)) >> 62, fma(fraction, HALF_PI_1, fraction * HALF_PI_2)};
}

HELPER Angle reduce(float a)
{
    if (__builtin_expect(a >= 0x1p17f && isfinite(a), 0))
        return reduce_large(a);
    float shifted = fma(a, M_2_PI_F, 0x1p23f), k = shifted - 0x1p23f; // The sum's last bits are the integer.
    return (Angle){as_uint(shifted), fma(-k, HALF_PI_3, fma(-k, HALF_PI_2, fma(-k, HALF_PI_1, a)))};
}

HELPER Angle reduce_half_turns(float a)
{
    float quarters = 4 * (a / 2 - floor(a / 2)), shifted = quarters + 0x1p23f;
    float rest = a < 0.25f ? a : (quarters - (shifted - 0x1p23f)) / 2;
    return (Angle){as_uint(shifted), fma(rest, PI_1, rest * PI_2)};
}

HELPER float negate_if(bool condition, float x) { return as_float(as_uint(x) ^ (uint)condition << 31); }

HELPER float sine(Angle angle, uint more_quarters)
{
    uint quarters = angle.quarters + more_quarters;
    float r = angle.rest, z = r * r;
    float sin_r = fma(r, z * sin_polynomial(z), r), cos_r = fma(z, cos_polynomial(z), 1.0f);
    return negate_if(quarters & 2, quarters & 1 ? cos_r : sin_r);
}

HELPER float tangent(Angle angle)
{
    float r = angle.rest, z = r * r, t = fma(r, z * tan_polynomial(z), r);
    return angle.quarters & 1 ? -native_recip(t) : t;
}

ELEMENTWISE float sin(float x) { return negate_if(signbit(x), sine(reduce(fabs(x)), 0)); }
ELEMENTWISE float cos(float x) { return sine(reduce(fabs(x)), 1); }
ELEMENTWISE float tan(float x) { return negate_if(signbit(x), tangent(reduce(fabs(x)))); }
ELEMENTWISE float sincos(float x, private float *cosine)
{
    Angle angle = reduce(fabs(x));
    *cosine = sine(angle, 1);
    return negate_if(signbit(x), sine(angle, 0));
}

// Adding zero turns -0 into +0, which the specification asks for at the roots.
ELEMENTWISE float sinpi(float x) { return negate_if(signbit(x), sine(reduce_half_turns(fabs(x)), 0) + 0.0f); }
ELEMENTWISE float cospi(float x) { return sine(reduce_half_turns(fabs(x)), 1) + 0.0f; }
ELEMENTWISE float tanpi(float x)
{
    Angle angle = reduce_half_turns(fabs(x));
    float at_whole_quarters = negate_if(angle.quarters & 2, angle.quarters & 1 ? INFINITY : 0);
    return negate_if(signbit(x), angle.rest == 0 ? at_whole_quarters : tangent(angle));
}

// asin a up to 1/2. Above that, half of acos a, which is asin sqrt((1 - a) / 2).
HELPER float folded_asin(float a)
{
    float z = a > 0.5f ? fma(-0.5f, a, 0.5f) : a * a, s = a > 0.5f ? native_sqrt(z) : a;
    return fma(s, z * asin_polynomial(z), s);
}

ELEMENTWISE float asin(float x)
{
    float folded = folded_asin(fabs(x));
    return copysign(fabs(x) > 0.5f ? HALF_PI_1 - fma(2.0f, folded, -HALF_PI_2) : folded, x);
}

ELEMENTWISE float acos(float x)
{
    float folded = folded_asin(fabs(x));
    return x > 0.5f ? 2 * folded : x < -0.5f ? fma(-2.0f, folded, PI_1) : HALF_PI_1 - (copysign(folded, x) - HALF_PI_2);
}

HELPER float atan_up_to_one(float t) { return fma(t, t * t * atan_polynomial(t * t), t); }

ELEMENTWISE float atan(float x)
{
    float a = fabs(x), angle = atan_up_to_one(a > 1 ? native_recip(a) : a);
    return copysign(a > 1 ? HALF_PI_1 - angle : angle, x);
}

ELEMENTWISE float atan2(float y, float x)
{
    float across = fabs(x), up = fabs(y);
    float angle = atan_up_to_one(fmin(across, up) / fmax(across, up));
    angle = up == 0 ? 0 : up == across ? M_PI_4_F : up > across ? HALF_PI_1 - angle : angle;
    return isunordered(x, y) ? NAN : copysign(signbit(x) ? PI_1 - angle : angle, y);
}

HELPER float half_turns(float angle) { return copysign(fma(angle, ONE_OVER_PI_1, angle * ONE_OVER_PI_2), angle); }

#pragma each name in asin acos atan
ELEMENTWISE float ${name}pi(float x) { return half_turns($name(x)); }
#pragma end
ELEMENTWISE float atan2pi(float y, float x) { return half_turns(atan2(y, x)); }
