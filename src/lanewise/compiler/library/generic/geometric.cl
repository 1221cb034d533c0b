// Geometric functions.

// A sum of squares outside this range has overflowed, or may have lost terms to underflow. Scaling brings it inside.
#define SMALL_float 0x1p-100f
#define SMALL_double 0x1p-960
#define SCALE_float 0x1p100f
#define SCALE_double 0x1p600

#pragma each T in floats
BUILTIN $T dot($T a, $T b) { return a * b; }
BUILTIN $T dot(${T}2 a, ${T}2 b) { return mad(a.y, b.y, a.x * b.x); }
BUILTIN $T dot(${T}3 a, ${T}3 b) { return mad(a.z, b.z, dot(a.xy, b.xy)); }
BUILTIN $T dot(${T}4 a, ${T}4 b) { return mad(a.w, b.w, dot(a.xyz, b.xyz)); }
BUILTIN ${T}3 cross(${T}3 a, ${T}3 b) { return mad(a.yzx, b.zxy, -a.zxy * b.yzx); }
BUILTIN ${T}4 cross(${T}4 a, ${T}4 b) { return (${T}4)(cross(a.xyz, b.xyz), 0); }
BUILTIN $T length($T p) { return fabs(p); }
BUILTIN $T normalize($T p) { return isnan(p) ? p : sign(p); }
#pragma end

#pragma each T in floats, n in 2 3 4
BUILTIN $T length($T$n p)
{
    $T squares = dot(p, p), unscale = 1;
    if (__builtin_expect(squares < SMALL_$T || isinf(squares), 0)) {
        p *= squares < 1 ? SCALE_$T : 1 / SCALE_$T;
        unscale = squares < 1 ? 1 / SCALE_$T : SCALE_$T;
        squares = dot(p, p);
    }
    return sqrt(squares) * unscale;
}

BUILTIN $T$n normalize($T$n p)
{
    $T squares = dot(p, p);
    if (__builtin_expect(squares < SMALL_$T || isinf(squares), 0)) {
        if (any(isinf(p)))
            p = copysign(isinf(p) ? ($T$n)1 : ($T$n)0, p);
        else if (squares < 1)
            p *= SCALE_$T;
        else // in two steps, so that a component underflows only if its result does
            return p * (rsqrt(dot(p * (1 / SCALE_$T), p * (1 / SCALE_$T))) * 0x1p-32f) * (0x1p32f / SCALE_$T);
        squares = dot(p, p);
        squares = squares == 0 ? 1 : squares;
    }
    return p * rsqrt(squares);
}
#pragma end

#pragma each T in floats, n in scalar 2 3 4
BUILTIN $T distance($T$n a, $T$n b) { return length(a - b); }
#pragma end

#pragma each n in scalar 2 3 4
BUILTIN float fast_length(float$n p) { return half_sqrt(dot(p, p)); }
BUILTIN float fast_distance(float$n a, float$n b) { return fast_length(a - b); }
BUILTIN float$n fast_normalize(float$n p)
{
    float squares = dot(p, p);
    return p * (squares == 0 ? 1 : half_rsqrt(squares));
}
#pragma end
