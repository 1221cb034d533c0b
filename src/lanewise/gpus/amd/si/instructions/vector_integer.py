"""Vector integer arithmetic, logic and moves."""

from collections.abc import Callable

from lanewise.semantics import effects
from lanewise.semantics.effects import LANE
from lanewise.semantics.instruction import Timing
from lanewise.gpus.amd.si.instructions import scalar
from lanewise.gpus.amd.si.instructions.bits import LOGIC, bit_field, bit_mask, first_one, first_unlike_sign, last_one
from lanewise.gpus.amd.si.instructions.control import no_effect
from lanewise.gpus.amd.si.table import Denormals, typed, vop1, vop2, vop3
from lanewise.gpus.amd.si.wave import Wave
from lanewise.semantics.values import F32, I32, I64, U32, U64, Bool, N, join, maximum, minimum, select

HALF, QUARTER = Timing.VECTOR_HALF, Timing.VECTOR_QUARTER

vop1.add(0x00, "v_nop", typed(no_effect, returns=None))
vop1.add(0x41, "v_clrexcp", typed(no_effect, returns=None))


@vop1(0x01)
def v_mov_b32(a: U32) -> U32:
    return a


vop1.add(0x42, "v_movreld_b32", v_mov_b32, relative=(0,))
vop1.add(0x43, "v_movrels_b32", v_mov_b32, relative=(1,))
vop1.add(0x44, "v_movrelsd_b32", v_mov_b32, relative=(0, 1))


@vop2(0x00, denormals=Denormals.KEPT)
def v_cndmask_b32(if_clear: F32, if_set: F32, mask: Bool) -> U32:
    """The sources are floats only in that they take abs and neg."""
    return select(mask, if_set.view(U32), if_clear.view(U32))


@vop2(0x01, scalar_result=True)
def v_readlane_b32(a: U32, lane: U32) -> U32:
    return effects.one_lane(effects.register_of(1), lane & 63) if a.varying else a


@vop1(0x02, scalar_result=True)
def v_readfirstlane_b32(a: U32, wave: Wave) -> U32:
    return v_readlane_b32(a, U32(wave.exec.trailing_zeros()))


@vop2(0x02, ignores_mask=True)
def v_writelane_b32(a: U32, lane: U32, wave: Wave) -> U32:
    return select(lane & 63 == LANE, a, wave.previous(U32))


vop2.add(0x25, "v_add_i32", scalar.s_add_u32)
vop2.add(0x26, "v_sub_i32", scalar.s_sub_u32)
vop2.add(0x28, "v_addc_u32", scalar.s_addc_u32)
vop2.add(0x29, "v_subb_u32", scalar.s_subb_u32)


@vop2(0x27)
def v_subrev_i32(a: U32, b: U32) -> tuple[U32, Bool]:
    return scalar.s_sub_u32(b, a)


@vop2(0x2A)
def v_subbrev_u32(a: U32, b: U32, borrow: Bool) -> tuple[U32, Bool]:
    return scalar.s_subb_u32(b, a, borrow)


@vop3(0x169, QUARTER)
def v_mul_lo_u32(a: U32, b: U32) -> U32:
    return a * b


vop3.add(0x16B, "v_mul_lo_i32", v_mul_lo_u32, QUARTER)


@vop3(0x16A, QUARTER)
def v_mul_hi_u32(a: U32, b: U32) -> U32:
    return U32(U64(a) * U64(b) >> 32)


@vop3(0x16C, QUARTER)
def v_mul_hi_i32(a: I32, b: I32) -> I32:
    return I32(I64(a) * I64(b) >> 32)


@vop2(0x09)
def v_mul_i32_i24(a: I32, b: I32) -> I32:
    return (a << 8 >> 8) * (b << 8 >> 8)


@vop2(0x0A)
def v_mul_hi_i32_i24(a: I32, b: I32) -> I32:
    return v_mul_hi_i32(a << 8 >> 8, b << 8 >> 8)


@vop2(0x0B)
def v_mul_u32_u24(a: U32, b: U32) -> U32:
    return (a & 0xFFFFFF) * (b & 0xFFFFFF)


@vop2(0x0C)
def v_mul_hi_u32_u24(a: U32, b: U32) -> U32:
    return v_mul_hi_u32(a & 0xFFFFFF, b & 0xFFFFFF)


@vop3(0x142)
def v_mad_i32_i24(a: I32, b: I32, c: I32) -> I32:
    return v_mul_i32_i24(a, b) + c


@vop3(0x143)
def v_mad_u32_u24(a: U32, b: U32, c: U32) -> U32:
    return v_mul_u32_u24(a, b) + c


def median(a: N, b: N, c: N) -> N:
    return maximum(minimum(a, b), minimum(maximum(a, b), c))


for number, suffix, kind in ((0, "i32", I32), (1, "u32", U32)):
    vop2.add(0x11 + 2 * number, f"v_min_{suffix}", typed(minimum, kind, kind, returns=kind))
    vop2.add(0x12 + 2 * number, f"v_max_{suffix}", typed(maximum, kind, kind, returns=kind))
    three = (kind, kind, kind)
    vop3.add(0x152 + number, f"v_min3_{suffix}", typed(lambda a, b, c: minimum(minimum(a, b), c), *three, returns=kind))
    vop3.add(0x155 + number, f"v_max3_{suffix}", typed(lambda a, b, c: maximum(maximum(a, b), c), *three, returns=kind))
    vop3.add(0x158 + number, f"v_med3_{suffix}", typed(median, *three, returns=kind))

for number, name in enumerate(("and", "or", "xor"), 0x1B):
    vop2.add(number, f"v_{name}_b32", typed(LOGIC[name], U32, U32, returns=U32))

vop2.add(0x15, "v_lshr_b32", typed(lambda a, count: a >> count, U32, U32, returns=U32))
vop2.add(0x16, "v_lshrrev_b32", typed(lambda count, a: a >> count, U32, U32, returns=U32))
vop2.add(0x17, "v_ashr_i32", typed(lambda a, count: a >> count, I32, U32, returns=I32))
vop2.add(0x18, "v_ashrrev_i32", typed(lambda count, a: a >> count, U32, I32, returns=I32))
vop2.add(0x19, "v_lshl_b32", typed(lambda a, count: a << count, U32, U32, returns=U32))
vop2.add(0x1A, "v_lshlrev_b32", typed(lambda count, a: a << count, U32, U32, returns=U32))
vop3.add(0x161, "v_lshl_b64", typed(lambda a, count: a << count, U64, U32, returns=U64), HALF)
vop3.add(0x162, "v_lshr_b64", typed(lambda a, count: a >> count, U64, U32, returns=U64), HALF)
vop3.add(0x163, "v_ashr_i64", typed(lambda a, count: a >> count, I64, U32, returns=I64), HALF)
vop1.add(0x37, "v_not_b32", typed(lambda a: ~a, U32, returns=U32))
vop1.add(0x38, "v_bfrev_b32", typed(U32.reversed, U32, returns=U32))
vop1.add(0x39, "v_ffbh_u32", typed(last_one, U32, returns=I32))
vop1.add(0x3A, "v_ffbl_b32", typed(first_one, U32, returns=I32))
vop1.add(0x3B, "v_ffbh_i32", typed(first_unlike_sign, I32, returns=I32))


@vop2(0x1E)
def v_bfm_b32(width: U32, low: U32) -> U32:
    return bit_mask(U32, width, low)


@vop3(0x148)
def v_bfe_u32(a: U32, low: U32, width: U32) -> U32:
    return bit_field(a, low, width & 31)


@vop3(0x149)
def v_bfe_i32(a: I32, low: U32, width: U32) -> I32:
    return bit_field(a, low, width & 31)


@vop3(0x14A)
def v_bfi_b32(mask: U32, a: U32, b: U32) -> U32:
    return mask & a | ~mask & b


@vop3(0x14E)
def v_alignbit_b32(high: U32, low: U32, count: U32) -> U32:
    return low >> count | high << 1 << ~count


@vop3(0x14F)
def v_alignbyte_b32(high: U32, low: U32, count: U32) -> U32:
    return v_alignbit_b32(high, low, count * 8)


@vop2(0x22)
def v_bcnt_u32_b32(a: U32, total: U32) -> U32:
    return a.count_ones() + total


@vop2(0x23)
def v_mbcnt_lo_u32_b32(mask: U32, total: U32) -> U32:
    return select(LANE < 32, mask & (U32(1) << LANE) - 1, mask).count_ones() + total


@vop2(0x24)
def v_mbcnt_hi_u32_b32(mask: U32, total: U32) -> U32:
    return select(LANE < 32, 0, mask & (U32(1) << LANE) - 1).count_ones() + total


def distance(a: U32, b: U32) -> U32:
    return maximum(a, b) - minimum(a, b)


def sum_over_parts(width: int, a: U32, b: U32, term: Callable[[U32, U32], U32] = distance) -> U32:
    return sum((term(a.field(low, width), b.field(low, width)) for low in range(0, 32, width)), U32(0))


@vop3(0x14D)
def v_lerp_u8(a: U32, b: U32, round_up: U32) -> U32:
    averages = ((a.field(low, 8) + b.field(low, 8) + round_up.field(low, 1)) >> 1 << low for low in range(0, 32, 8))
    return sum(averages, U32(0))


@vop3(0x15A)
def v_sad_u8(a: U32, b: U32, total: U32) -> U32:
    return sum_over_parts(8, a, b) + total


@vop3(0x15B)
def v_sad_hi_u8(a: U32, b: U32, total: U32) -> U32:
    return (sum_over_parts(8, a, b) << 16) + total


@vop3(0x15C)
def v_sad_u16(a: U32, b: U32, total: U32) -> U32:
    return sum_over_parts(16, a, b) + total


@vop3(0x15D)
def v_sad_u32(a: U32, b: U32, total: U32) -> U32:
    return distance(a, b) + total


@vop3(0x171)
def v_msad_u8(a: U32, reference: U32, total: U32) -> U32:
    return sum_over_parts(8, a, reference, lambda x, y: select(y == 0, 0, distance(x, y))) + total


@vop3(0x173, QUARTER)
def v_mqsad_pk_u16_u8(a: U64, reference: U32, totals: U64) -> U64:
    sums = [v_msad_u8(U32(a >> 8 * n), reference, U32(totals >> 16 * n)) & 0xFFFF for n in range(4)]
    return join(sums[0] | sums[1] << 16, sums[2] | sums[3] << 16)
