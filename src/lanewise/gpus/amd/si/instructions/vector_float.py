"""Vector floating-point arithmetic."""

from collections.abc import Callable
from functools import cache

from lanewise.semantics import floats
from lanewise.semantics.effects import ALWAYS
from lanewise.semantics.floats import F
from lanewise.semantics.instruction import Timing
from lanewise.gpus.amd.si.registers import IEEE
from lanewise.gpus.amd.si.table import Denormals, typed, vop1, vop2, vop3
from lanewise.gpus.amd.si.wave import Wave
from lanewise.semantics.values import F32, F64, I32, U32, U64, Bool, first_of, maximum, select

QUARTER, DOUBLE_ADD, DOUBLE_MULTIPLY = Timing.VECTOR_QUARTER, Timing.DOUBLE_ADD, Timing.DOUBLE_MULTIPLY
FLUSHED, KEPT = Denormals.FLUSHED, Denormals.KEPT


@vop2(0x03, flops=1)
def v_add_f32(a: F32, b: F32) -> F32:
    return a + b


@vop2(0x04, flops=1)
def v_sub_f32(a: F32, b: F32) -> F32:
    return a - b


@vop2(0x05, flops=1)
def v_subrev_f32(a: F32, b: F32) -> F32:
    return b - a


@vop2(0x08, flops=1)
def v_mul_f32(a: F32, b: F32) -> F32:
    return a * b


@vop2(0x07, flops=1)
def v_mul_legacy_f32(a: F32, b: F32) -> F32:
    """Zero times anything is zero."""
    return select((a == 0) | (b == 0), 0, a * b)


@vop3(0x141, flops=2, denormals=FLUSHED)
def v_mad_f32(a: F32, b: F32, c: F32) -> F32:
    """Rounds twice."""
    return floats.flush(a * b, ALWAYS) + c


vop2.add(0x20, "v_madmk_f32", v_mad_f32, flops=2, denormals=FLUSHED, literal=1)
vop2.add(0x21, "v_madak_f32", v_mad_f32, flops=2, denormals=FLUSHED, literal=2)


@vop2(0x1F, flops=2, denormals=FLUSHED)
def v_mac_f32(a: F32, b: F32, wave: Wave) -> F32:
    return v_mad_f32(a, b, wave.previous(F32))


@vop3(0x140, flops=2, denormals=FLUSHED)
def v_mad_legacy_f32(a: F32, b: F32, c: F32) -> F32:
    return floats.flush(v_mul_legacy_f32(a, b), ALWAYS) + c


@vop2(0x06, flops=2, denormals=FLUSHED)
def v_mac_legacy_f32(a: F32, b: F32, wave: Wave) -> F32:
    return v_mad_legacy_f32(a, b, wave.previous(F32))


@vop3(0x150, flops=1)
def v_mullit_f32(a: F32, b: F32, c: F32) -> F32:
    lowest = -floats.largest(F32)
    return select((b > lowest) & (c > 0), v_mul_legacy_f32(a, b), lowest)


@vop3(0x14B, Timing.VECTOR_FMA, flops=2)
def v_fma_f32(a: F32, b: F32, c: F32) -> F32:
    return a.fma(b, c)


@vop3(0x164, DOUBLE_ADD, flops=1)
def v_add_f64(a: F64, b: F64) -> F64:
    return a + b


@vop3(0x165, DOUBLE_MULTIPLY, flops=1)
def v_mul_f64(a: F64, b: F64) -> F64:
    return a * b


@vop3(0x14C, DOUBLE_MULTIPLY, flops=2)
def v_fma_f64(a: F64, b: F64, c: F64) -> F64:
    return a.fma(b, c)


def is_less(a: F, b: F) -> Bool:
    """-0 is less than +0."""
    return (a < b) | (a == b) & floats.is_negative(a)


def choose(prefers_a: Bool, a: F, b: F, wave: Wave) -> F:
    """A number wins over a NaN, unless the NaN signals in IEEE mode."""
    ieee = wave.mode.bit(IEEE)
    signalling = [(ieee & floats.is_signalling(x), floats.quiet(x)) for x in (a, b)]
    return first_of(*signalling, (a.is_nan, b), (b.is_nan, a), (prefers_a, a), otherwise=b)


def least(a: F, b: F, wave: Wave) -> F:
    return choose(is_less(a, b), a, b, wave)


def greatest(a: F, b: F, wave: Wave) -> F:
    return choose(is_less(b, a), a, b, wave)


# On this hardware these only choose between their sources, so no mode flushes the result.
vop2.add(0x0F, "v_min_f32", typed(least, F32, F32, Wave, returns=F32), denormals=KEPT)
vop2.add(0x10, "v_max_f32", typed(greatest, F32, F32, Wave, returns=F32), denormals=KEPT)
vop3.add(0x166, "v_min_f64", typed(least, F64, F64, Wave, returns=F64), DOUBLE_ADD, denormals=KEPT)
vop3.add(0x167, "v_max_f64", typed(greatest, F64, F64, Wave, returns=F64), DOUBLE_ADD, denormals=KEPT)


@vop2(0x0D, denormals=KEPT)
def v_min_legacy_f32(a: F32, b: F32) -> F32:
    return select(a < b, a, b)


@vop2(0x0E, denormals=KEPT)
def v_max_legacy_f32(a: F32, b: F32) -> F32:
    return select(a >= b, a, b)


@vop3(0x151, denormals=KEPT)
def v_min3_f32(a: F32, b: F32, c: F32, wave: Wave) -> F32:
    return least(least(a, b, wave), c, wave)


@vop3(0x154, denormals=KEPT)
def v_max3_f32(a: F32, b: F32, c: F32, wave: Wave) -> F32:
    return greatest(greatest(a, b, wave), c, wave)


@vop3(0x157, denormals=KEPT)
def v_med3_f32(a: F32, b: F32, c: F32, wave: Wave) -> F32:
    middle = greatest(least(a, b, wave), least(greatest(a, b, wave), c, wave), wave)
    return select(a.is_nan | b.is_nan | c.is_nan, v_min3_f32(a, b, c, wave), middle)


def fraction(a: F) -> F:
    below_one = 1 - 2.0 ** -(a.mantissa_bits + 1)
    return select(a - a.floor() > below_one, below_one, a - a.floor())


vop1.add(0x20, "v_fract_f32", typed(fraction, F32, returns=F32))
vop1.add(0x21, "v_trunc_f32", typed(F32.trunc, F32, returns=F32))
vop1.add(0x22, "v_ceil_f32", typed(F32.ceil, F32, returns=F32))
vop1.add(0x23, "v_rndne_f32", typed(F32.round_even, F32, returns=F32))
vop1.add(0x24, "v_floor_f32", typed(F32.floor, F32, returns=F32))
vop1.add(0x3F, "v_frexp_exp_i32_f32", typed(lambda a: floats.frexp(a)[1], F32, returns=I32))
vop1.add(0x40, "v_frexp_mant_f32", typed(lambda a: floats.frexp(a)[0], F32, returns=F32))
vop2.add(0x2B, "v_ldexp_f32", typed(floats.ldexp, F32, I32, returns=F32))
vop1.add(0x3E, "v_fract_f64", typed(fraction, F64, returns=F64), DOUBLE_ADD)
vop1.add(0x3C, "v_frexp_exp_i32_f64", typed(lambda a: floats.frexp(a)[1], F64, returns=I32), DOUBLE_ADD)
vop1.add(0x3D, "v_frexp_mant_f64", typed(lambda a: floats.frexp(a)[0], F64, returns=F64), DOUBLE_ADD)
vop3.add(0x168, "v_ldexp_f64", typed(floats.ldexp, F64, I32, returns=F64), DOUBLE_ADD)


def infinity_as(replacement: float, result: F) -> F:
    return select(result.is_infinite, result.of(replacement).with_sign_of(result), result)


def clamped(result: F) -> F:
    return infinity_as(floats.largest(type(result)), result)


def inverse_root(a: F32) -> F32:
    return F32(1 / F64(a).sqrt())


def turns(a: F32) -> F64:
    """An angle counts whole turns. Beyond 256 of them the hardware takes it as zero."""
    return F64(select(abs(a) > 256, abs(a - a), a))


@vop1(0x35, QUARTER, flops=1)
def v_sin_f32(a: F32) -> F32:
    return select(a == 0, a, floats.sine_of_turns(turns(a)))


@vop1(0x36, QUARTER, flops=1)
def v_cos_f32(a: F32) -> F32:
    return floats.sine_of_turns(turns(a) + 0.25)


# The hardware promises 1 ULP and does not publish its tables. These round the exact result, as well as they can.
TRANSCENDENTALS: dict[int, tuple[str, Callable[[F32], F32]]] = {
    0x25: ("exp", floats.exp2),
    0x26: ("log_clamp", lambda a: clamped(floats.log2(a))),
    0x27: ("log", floats.log2),
    0x28: ("rcp_clamp", lambda a: clamped(1 / a)),
    0x29: ("rcp_legacy", lambda a: infinity_as(0, 1 / a)),
    0x2A: ("rcp", lambda a: 1 / a),
    0x2B: ("rcp_iflag", lambda a: 1 / a),
    0x2C: ("rsq_clamp", lambda a: clamped(inverse_root(a))),
    0x2D: ("rsq_legacy", lambda a: infinity_as(0, inverse_root(a))),
    0x2E: ("rsq", inverse_root),
    0x33: ("sqrt", F32.sqrt),
}

for number, (name, function) in TRANSCENDENTALS.items():
    vop1.add(number, f"v_{name}_f32", typed(function, F32, returns=F32), QUARTER, flops=1, denormals=FLUSHED)

vop1.add(0x2F, "v_rcp_f64", typed(lambda a: 1 / a, F64, returns=F64), DOUBLE_MULTIPLY, flops=1)
vop1.add(0x30, "v_rcp_clamp_f64", typed(lambda a: clamped(1 / a), F64, returns=F64), DOUBLE_MULTIPLY, flops=1)
vop1.add(0x31, "v_rsq_f64", typed(lambda a: 1 / a.sqrt(), F64, returns=F64), DOUBLE_MULTIPLY, flops=1)
vop1.add(0x32, "v_rsq_clamp_f64", typed(lambda a: clamped(1 / a.sqrt()), F64, returns=F64), DOUBLE_MULTIPLY, flops=1)
vop1.add(0x34, "v_sqrt_f64", typed(F64.sqrt, F64, returns=F64), DOUBLE_MULTIPLY, flops=1)


@cache
def two_over_pi() -> list[int]:
    """The first 1201 bits after the point, in 64-bit words, from Machin's formula."""
    one = 1 << 1400

    def arctangent_of_inverse(x: int) -> int:
        return sum((one // x**n // n) * (1 if n % 4 == 1 else -1) for n in range(1, 620, 2))

    pi = 16 * arctangent_of_inverse(5) - 4 * arctangent_of_inverse(239)
    bits = (2 * one << 1201) // pi << 19 * 64 - 1201
    return [bits >> 64 * (18 - word) & 2**64 - 1 for word in range(19)]


@vop3(0x174, DOUBLE_MULTIPLY)
def v_trig_preop_f64(a: F64, segment: U32) -> F64:
    """53 bits of 2/pi, starting where they matter for reducing `a`."""
    skipped = I32(segment & 31) * 53 + maximum(a.exponent - 1077, 0)

    def word(index: I32) -> U64:
        return first_of(*((index == n, bits) for n, bits in enumerate(two_over_pi())), otherwise=U64(0))

    window = word(skipped >> 6) << skipped | word((skipped >> 6) + 1) >> 1 >> ~skipped
    return floats.ldexp(F64(window >> 11), select(a.exponent >= 1968, I32(128), 0) - 53 - skipped)


def by_major_axis(x: F32, y: F32, z: F32, for_x: F32, for_y: F32, for_z: F32) -> F32:
    return first_of(((abs(z) >= abs(x)) & (abs(z) >= abs(y)), for_z), (abs(y) >= abs(x), for_y), otherwise=for_x)


@vop3(0x144)
def v_cubeid_f32(x: F32, y: F32, z: F32) -> F32:
    return by_major_axis(x, y, z, F32(x < 0), F32(y < 0) + 2, F32(z < 0) + 4)


@vop3(0x145)
def v_cubesc_f32(x: F32, y: F32, z: F32) -> F32:
    return by_major_axis(x, y, z, select(x < 0, z, -z), x, select(z < 0, -x, x))


@vop3(0x146)
def v_cubetc_f32(x: F32, y: F32, z: F32) -> F32:
    return by_major_axis(x, y, z, -y, select(y < 0, -z, z), -y)


@vop3(0x147)
def v_cubema_f32(x: F32, y: F32, z: F32) -> F32:
    return by_major_axis(x, y, z, x, y, z) * 2
