// Integer division, which the GPU lacks. The compiler calls these in place of every division by a variable.

typedef unsigned uint;
typedef unsigned long ulong;

#define ROUTINE __attribute__((always_inline))

// The half keeps the exact quotient 2^-17 of itself from any integer, and the product is within 2^-22 of that.
ROUTINE uint __lanewise_udiv16(uint a, uint b) { return ((float)a + 0.5f) * __builtin_amdgcn_rcpf(b); }
ROUTINE uint __lanewise_urem16(uint a, uint b) { return a - (__lanewise_udiv16(a, b) & 0xffff) * b; }

static ROUTINE uint high_product(uint a, uint b) { return (ulong)a * b >> 32; }

// After Rodeheffer, "Software Integer Division" (2008). The first factor is 2^32 - 512, so that no rounding makes the
// inverse too large. One step of Newton's method then leaves the quotient short by 2 at most.
static ROUTINE uint divide(uint a, uint b, _Bool wants_rest)
{
    uint inverse = 0x1.fffffcp31f * __builtin_amdgcn_rcpf(b);
    inverse += high_product(inverse, -b * inverse);
    uint quotient = high_product(a, inverse), rest = a - quotient * b;
    quotient = rest >= b ? quotient + 1 : quotient;
    rest = __builtin_elementwise_min(rest, rest - b);
    return wants_rest ? __builtin_elementwise_min(rest, rest - b) : rest >= b ? quotient + 1 : quotient;
}

ROUTINE uint __lanewise_udiv32(uint a, uint b) { return divide(a, b, 0); }
ROUTINE uint __lanewise_urem32(uint a, uint b) { return divide(a, b, 1); }

// Most 64-bit operands are small. The others leave LLVM no narrower method to choose.
ROUTINE ulong __lanewise_udiv64(ulong a, ulong b) { return (a | b) >> 32 ? a / b : divide(a, b, 0); }
ROUTINE ulong __lanewise_urem64(ulong a, ulong b) { return (a | b) >> 32 ? a % b : divide(a, b, 1); }

#define SIGNED(T, bits) \
    static ROUTINE u##T signed_as_##T(u##T x, T sign) { return (x ^ sign >> (bits - 1)) - (sign >> (bits - 1)); } \
    ROUTINE T __lanewise_sdiv##bits(T a, T b) \
    { \
        return signed_as_##T(__lanewise_udiv##bits(signed_as_##T(a, a), signed_as_##T(b, b)), a ^ b); \
    } \
    ROUTINE T __lanewise_srem##bits(T a, T b) \
    { \
        return signed_as_##T(__lanewise_urem##bits(signed_as_##T(a, a), signed_as_##T(b, b)), a); \
    }
SIGNED(int, 32)
SIGNED(long, 64)
