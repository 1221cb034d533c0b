// The roots and lengths that HIP has and OpenCL lacks.
#pragma topic extra

#pragma each T in floats
// One step of Newton's method, with x r^3 to twice the precision.
BUILTIN $T extra_rcbrt($T x)
{
    $T r = 1 / cbrt(x), a = x * r, b = r * r;
    $T error = fma(-a, b, ($T)1) - fma(a, fma(r, r, -b), b * fma(x, r, -a));
    return x == 0 || isinf(x) ? r : fma(r * ($T)(1.0 / 3), error, r);
}

// The sum of the squares and what rounding it lost, for the vector divided by 2^exponent.
HELPER ${T}2 scaled_squares(${T}4 v, private int *exponent)
{
    frexp(fmax(fmax(fabs(v.x), fabs(v.y)), fmax(fabs(v.z), fabs(v.w))), exponent);
    $T total = 0, lost = 0;
    UNROLLED for (int i = 0; i < 4; i++) {
        $T a = ldexp(v[i], -*exponent), square = a * a, next = total + square;
        lost += fma(a, a, -square) + (fmin(total, square) - (next - fmax(total, square)));
        total = next;
    }
    return (${T}2)(total, lost);
}

BUILTIN $T extra_norm4d($T x, $T y, $T z, $T w)
{
    int exponent;
    $T length = sqrt(scaled_squares((${T}4)(x, y, z, w), &exponent).x);
    return any(isinf((${T}4)(x, y, z, w))) ? INFINITY : ldexp(length, exponent);
}

BUILTIN $T extra_rnorm4d($T x, $T y, $T z, $T w)
{
    int exponent;
    ${T}2 squares = scaled_squares((${T}4)(x, y, z, w), &exponent);
    $T r = rsqrt(squares.x), length = squares.x * r;
    $T error = fma(-length, r, ($T)1) - r * fma(squares.y, r, fma(squares.x, r, -length));
    return any(isinf((${T}4)(x, y, z, w))) ? 0 : squares.x == 0 ? r : ldexp(fma(0.5f * r, error, r), -exponent);
}
#pragma end
