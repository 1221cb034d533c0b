// Powers and roots.

#pragma each T in floats
HELPER $T power_of_magnitude($T x, $T y) { return precise_exp2(product(precise_log2(fabs(x)), y), ($T)1); }
HELPER $T power_of_magnitude($T x, ${T}2 y) { return precise_exp2(product(precise_log2(fabs(x)), y), ($T)1); }

LOOPED $T pow($T x, $T y)
{
    if (__builtin_constant_p(y) && y == 2)
        return x * x;
    $T result = power_of_magnitude(x, y);
    bool whole = trunc(y) == y, odd = whole && trunc(y / 2) != y / 2;
    result = odd ? copysign(result, x) : result;
    result = x < 0 && isfinite(x) && !whole ? NAN : result;
    return y == 0 || x == 1 || (x == -1 && isinf(y)) ? 1 : result;
}

LOOPED $T powr($T x, $T y) { return x < 0 ? NAN : power_of_magnitude(x, y); }

LOOPED $T pown($T x, int n)
{
    if (__builtin_constant_p(n) && n == 2)
        return x * x;
    $T result = power_of_magnitude(x, precise(($T_signed)n));
    return n == 0 ? 1 : n & 1 ? copysign(result, x) : result;
}

LOOPED $T rootn($T x, int n)
{
    ${T}2 degree = precise(($T_signed)n);
    $T inverse = reciprocal(degree.x);
    $T error = fma(-inverse, degree.y, fma(-inverse, degree.x, ($T)1)) * inverse;
    $T result = power_of_magnitude(x, (${T}2)(inverse, error));
    return n & 1 ? copysign(result, x) : n == 0 || x < 0 ? NAN : result;
}

// An estimate in float, then Newton's method. Each step gains about 20 bits.
LOOPED $T cbrt($T x)
{
    int third = ilogb(x) / 3;
    $T m = ldexp(fabs(x), -3 * third), root = exp2(log2((float)m) * (1.0f / 3));
    $T inverse_slope = native_recip((float)(3 * root * root));
    UNROLLED for (int step = 0; step < $T_bits / 32; step++)
        root = fma(fma(-root * root, root, m), inverse_slope, root);
    return x == 0 || !isfinite(x) ? x : copysign(ldexp(root, third), x);
}

ELEMENTWISE $T hypot($T x, $T y)
{
    int exponent;
    frexp(fmax(fabs(x), fabs(y)), &exponent);
    $T a = ldexp(x, -exponent), b = ldexp(y, -exponent);
    return isinf(x) || isinf(y) ? INFINITY : ldexp(sqrt(fma(a, a, b * b)), exponent);
}
#pragma end
