// Arithmetic that rounds in a direction: 1 is up, -1 is down, and 0 is towards zero. Each function finds the sign of
// the nearest result's error, on operands that are scaled so that nothing underflows.
#pragma topic extra

#pragma each T in floats
// `error` has the sign of the exact result minus the nearest. It is NaN if an operand is not finite.
HELPER $T directed($T nearest, $T error, int direction)
{
    bool up = error > 0 && (direction ? direction > 0 : nearest < 0);
    bool down = error < 0 && (direction ? direction < 0 : nearest > 0);
    return up || down ? FLUSHED(nextafter(nearest, ($T)(up ? INFINITY : -INFINITY))) : nearest;
}

HELPER $T error_of_sum($T x, $T y) { return fabs(x) > fabs(y) ? y - (x + y - x) : x - (x + y - y); }

// A sum that cancels is -0 when rounded down, hence the negations.
BUILTIN $T extra_add($T x, $T y, int direction)
{
    return directed(direction < 0 ? -(-x - y) : x + y, error_of_sum(x, y), direction);
}

BUILTIN $T extra_multiply($T x, $T y, int direction)
{
    int x_exponent, y_exponent;
    $T a = frexp(x, &x_exponent), b = frexp(y, &y_exponent);
    return directed(x * y, fma(a, b, -ldexp(x * y, -x_exponent - y_exponent)), direction);
}

// OpenCL's own quotient and root of floats may be a few ulp out.
BUILTIN $T extra_divide($T x, $T y, int direction)
{
    int x_exponent, y_exponent;
    $T a = frexp(x, &x_exponent), b = frexp(y, &y_exponent), nearest = (double)x / y;
    return directed(nearest, b * fma(-ldexp(nearest, y_exponent - x_exponent), b, a), direction);
}

BUILTIN $T extra_sqrt($T x, int direction)
{
    int exponent;
    frexp(x, &exponent);
    $T nearest = sqrt((double)x), root = ldexp(nearest, -(exponent / 2));
    return directed(nearest, fma(-root, root, ldexp(x, -2 * (exponent / 2))), direction);
}

// The error is Boldo and Muller's. An addend far below the product counts only by its sign, and the other way round.
BUILTIN $T extra_fma($T x, $T y, $T z, int direction)
{
    int x_exponent, y_exponent, z_exponent, far = 2 * ${T_limits}_MANT_DIG + 8;
    $T a = frexp(x, &x_exponent), b = frexp(y, &y_exponent), c = frexp(z, &z_exponent);
    int exponent = x_exponent + y_exponent, gap = z == 0 ? 0 : z_exponent - exponent;
    $T nearest = direction < 0 ? -fma(-x, y, -z) : fma(x, y, z), high = a * b, low = fma(a, b, -high);
    if (high == 0 || (gap > far && isfinite(nearest)))
        return directed(nearest, high, direction);
    c = ldexp(c, clamp(gap, -far, far));
    $T rest = c + low, most = high + rest - ldexp(nearest, -exponent);
    return directed(nearest, most + error_of_sum(high, rest) + error_of_sum(c, low), direction);
}
#pragma end
