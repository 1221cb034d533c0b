// Conversions from type S to type T.

// The power of two just above an integer type's range, which a float holds exactly.
#define BEYOND(F, largest) (2 * (F)((largest) / 2 + 1))

#define TO_INTEGER(x) (x) // A cast truncates.
#define TO_INTEGER_rtz(x) (x)
#define TO_INTEGER_rte rint
#define TO_INTEGER_rtp ceil
#define TO_INTEGER_rtn floor

#pragma each T in integers, S in integers, mode in roundings
ELEMENTWISE $T convert_$T$mode($S x) { return x; }
ELEMENTWISE $T convert_${T}_sat$mode($S x)
{
    return x < 0 ? ((long)x < (long)$T_min ? $T_min : ($T)x) : ((ulong)x > (ulong)$T_max ? $T_max : ($T)x);
}
#pragma end

#pragma each T in integers, S in floats, mode in roundings
ELEMENTWISE $T convert_$T$mode($S x) { return TO_INTEGER$mode(x); }
ELEMENTWISE $T convert_${T}_sat$mode($S x)
{
    x = TO_INTEGER$mode(x);
    return isnan(x) ? 0 : x <= ($S)$T_min ? $T_min : x >= BEYOND($S, $T_max) ? $T_max : ($T)x;
}
#pragma end

// Directed rounding starts from the nearest value, and steps back if that lies on the wrong side.
#pragma each T in floats, S in integers
HELPER bool lies_above($T nearest, $S x) { return nearest >= BEYOND($T, $S_max) || ($S)nearest > x; }
HELPER bool lies_below($T nearest, $S x) { return nearest < BEYOND($T, $S_max) && ($S)nearest < x; }
#pragma end

#pragma each T in floats, S in floats
HELPER bool lies_above($T nearest, $S x) { return nearest > x; }
HELPER bool lies_below($T nearest, $S x) { return nearest < x; }
#pragma end

#pragma each T in floats, S in types
ELEMENTWISE $T convert_$T($S x) { return x; }
ELEMENTWISE $T convert_${T}_rte($S x) { return x; }
ELEMENTWISE $T convert_${T}_rtz($S x) { return x < 0 ? convert_${T}_rtp(x) : convert_${T}_rtn(x); }
ELEMENTWISE $T convert_${T}_rtp($S x)
{
    return lies_below(($T)x, x) ? FLUSHED(nextafter(($T)x, ($T)INFINITY)) : ($T)x;
}
ELEMENTWISE $T convert_${T}_rtn($S x)
{
    return lies_above(($T)x, x) ? FLUSHED(nextafter(($T)x, ($T)-INFINITY)) : ($T)x;
}
#pragma end
