// Integer functions.

// Twice as wide, which holds any product plus any addend.
#pragma each T in signed
typedef _BitInt(2 * $T_bits) wide_$T;
typedef unsigned _BitInt(2 * $T_bits) wide_$T_unsigned;
#pragma end

#pragma each T in integers
ELEMENTWISE $T max($T x, $T y) { return x > y ? x : y; }
ELEMENTWISE $T min($T x, $T y) { return x < y ? x : y; }
ELEMENTWISE $T clamp($T x, $T low, $T high) { return min(max(x, low), high); }
ELEMENTWISE $T_unsigned abs($T x) { return x < 0 ? -($T_unsigned)x : x; }
ELEMENTWISE $T_unsigned abs_diff($T x, $T y) { return ($T_unsigned)max(x, y) - ($T_unsigned)min(x, y); }
ELEMENTWISE $T add_sat($T x, $T y) { return __builtin_elementwise_add_sat(x, y); }
ELEMENTWISE $T sub_sat($T x, $T y) { return __builtin_elementwise_sub_sat(x, y); }
ELEMENTWISE $T hadd($T x, $T y) { return (x & y) + ((x ^ y) >> 1); }
ELEMENTWISE $T rhadd($T x, $T y) { return (x | y) - ((x ^ y) >> 1); }
ELEMENTWISE $T clz($T x) { return __builtin_clzg(($T_unsigned)x, $T_bits); }
ELEMENTWISE $T ctz($T x) { return __builtin_ctzg(($T_unsigned)x, $T_bits); }
ELEMENTWISE $T popcount($T x) { return __builtin_popcountg(($T_unsigned)x); }
ELEMENTWISE $T rotate($T x, $T count) { return __builtin_rotateleft$T_bits(x, count); }
ELEMENTWISE $T mul_hi($T x, $T y) { return (wide_$T)x * (wide_$T)y >> $T_bits; }
ELEMENTWISE $T mad_hi($T x, $T y, $T z) { return ($T_unsigned)mul_hi(x, y) + ($T_unsigned)z; }
ELEMENTWISE $T mad_sat($T x, $T y, $T z)
{
    wide_$T exact = (wide_$T)x * (wide_$T)y + (wide_$T)z;
    return exact > (wide_$T)$T_max ? $T_max : exact < (wide_$T)$T_min ? $T_min : ($T)exact;
}
#pragma end

// The shifts tell the back end that a 24-bit multiplier will do.
#pragma each T in int uint
ELEMENTWISE $T mul24($T x, $T y) { return (uint)(x << 8 >> 8) * (uint)(y << 8 >> 8); }
ELEMENTWISE $T mad24($T x, $T y, $T z) { return (uint)mul24(x, y) + (uint)z; }
#pragma end

ELEMENTWISE short upsample(char high, uchar low) { return high << 8 | low; }
ELEMENTWISE ushort upsample(uchar high, uchar low) { return high << 8 | low; }
ELEMENTWISE int upsample(short high, ushort low) { return high << 16 | low; }
ELEMENTWISE uint upsample(ushort high, ushort low) { return (uint)high << 16 | low; }
ELEMENTWISE long upsample(int high, uint low) { return (long)high << 32 | low; }
ELEMENTWISE ulong upsample(uint high, uint low) { return (ulong)high << 32 | low; }
