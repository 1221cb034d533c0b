"""Vector integer arithmetic. Inactive lanes keep their registers, and their bits of a mask become zero."""

import numpy as np

from tests.gpus.amd.si.harness import LANE, State, assert_same, each, execute
from tests.gpus.amd.si.integers import (
    field,
    leading_signs,
    leading_zeros,
    lowest_one,
    ones,
    packed,
    reversed_bits,
    signed_field,
    with_carry,
)
from tests.gpus.amd.si.operands import signed
from tests.gpus.amd.si.specification import in_both_encodings, table


def median(*three):
    return np.sort(three, axis=0)[1]


def parts(value, bits, count):
    return np.array([field(value, bits * part, bits) for part in range(count)])


def differences(a, b, bits):
    return abs(parts(a, bits, 32 // bits) - parts(b, bits, 32 // bits))


def masked_differences(a, reference):
    return np.where(parts(reference, 8, 4) != 0, differences(a, reference, 8), 0)


ARITHMETIC = {
    "v_add_i32 u32, vcc = u32, u32": lambda a, b: with_carry(a + b),
    "v_sub_i32 u32, vcc = u32, u32": lambda a, b: with_carry(a - b),
    "v_subrev_i32 u32, vcc = u32, u32": lambda a, b: with_carry(b - a),
    "v_addc_u32 u32, vcc = u32, u32, vcc": lambda a, b, carry: with_carry(a + b + carry),
    "v_subb_u32 u32, vcc = u32, u32, vcc": lambda a, b, borrow: with_carry(a - b - borrow),
    "v_subbrev_u32 u32, vcc = u32, u32, vcc": lambda a, b, borrow: with_carry(b - a - borrow),
    "v_mul_lo_u32 u32 = u32, u32": lambda a, b: a * b,
    "v_mul_lo_i32 i32 = i32, i32": lambda a, b: a * b,
    "v_mul_hi_u32 u32 = u32, u32": lambda a, b: a * b >> 32,
    "v_mul_hi_i32 i32 = i32, i32": lambda a, b: a * b >> 32,
    "v_mul_u32_u24 u32 = u32, u32": lambda a, b: (a % 2**24) * (b % 2**24),
    "v_mul_i32_i24 i32 = i32, i32": lambda a, b: signed(a, 24) * signed(b, 24),
    "v_mul_hi_u32_u24 u32 = u32, u32": lambda a, b: (a % 2**24) * (b % 2**24) >> 32,
    "v_mul_hi_i32_i24 i32 = i32, i32": lambda a, b: signed(a, 24) * signed(b, 24) >> 32,
    "v_mad_u32_u24 u32 = u32, u32, u32": lambda a, b, c: (a % 2**24) * (b % 2**24) + c,
    "v_mad_i32_i24 i32 = i32, i32, i32": lambda a, b, c: signed(a, 24) * signed(b, 24) + c,
    "v_min_i32 i32 = i32, i32": np.minimum,
    "v_min_u32 u32 = u32, u32": np.minimum,
    "v_max_i32 i32 = i32, i32": np.maximum,
    "v_max_u32 u32 = u32, u32": np.maximum,
    "v_min3_i32 i32 = i32, i32, i32": lambda *three: np.min(three, axis=0),
    "v_min3_u32 u32 = u32, u32, u32": lambda *three: np.min(three, axis=0),
    "v_max3_i32 i32 = i32, i32, i32": lambda *three: np.max(three, axis=0),
    "v_max3_u32 u32 = u32, u32, u32": lambda *three: np.max(three, axis=0),
    "v_med3_i32 i32 = i32, i32, i32": median,
    "v_med3_u32 u32 = u32, u32, u32": median,
}

BITS = {
    "v_mov_b32 u32 = u32": lambda a: a,
    "v_cndmask_b32 u32 = u32, u32, vcc": lambda a, b, chosen: np.where(chosen, b, a),
    "v_not_b32 u32 = u32": lambda a: ~a,
    "v_and_b32 u32 = u32, u32": lambda a, b: a & b,
    "v_or_b32 u32 = u32, u32": lambda a, b: a | b,
    "v_xor_b32 u32 = u32, u32": lambda a, b: a ^ b,
    "v_lshl_b32 u32 = u32, u32": lambda a, b: a << b % 32,
    "v_lshr_b32 u32 = u32, u32": lambda a, b: a >> b % 32,
    "v_ashr_i32 i32 = i32, u32": lambda a, b: a >> b % 32,
    "v_lshlrev_b32 u32 = u32, u32": lambda a, b: b << a % 32,
    "v_lshrrev_b32 u32 = u32, u32": lambda a, b: b >> a % 32,
    "v_ashrrev_i32 i32 = u32, i32": lambda a, b: b >> a % 32,
    "v_lshl_b64 u64 = u64, u32": lambda a, b: a << b % 64,
    "v_lshr_b64 u64 = u64, u32": lambda a, b: a >> b % 64,
    "v_ashr_i64 i64 = i64, u32": lambda a, b: a >> b % 64,
    "v_bfrev_b32 u32 = u32": lambda a: reversed_bits(a, 32),
    "v_ffbh_u32 i32 = u32": lambda a: leading_zeros(a, 32),
    "v_ffbh_i32 i32 = i32": lambda a: leading_signs(a, 32),
    "v_ffbl_b32 i32 = u32": lowest_one,
    "v_bfm_b32 u32 = u32, u32": lambda a, b: (1 << a % 32) - 1 << b % 32,
    "v_bfe_u32 u32 = u32, u32, u32": lambda a, b, c: field(a, b % 32, c % 32),
    "v_bfe_i32 i32 = i32, u32, u32": lambda a, b, c: signed_field(a, b % 32, c % 32),
    "v_bfi_b32 u32 = u32, u32, u32": lambda a, b, c: a & b | ~a & c,
    "v_alignbit_b32 u32 = u32, u32, u32": lambda a, b, c: (a << 32 | b) >> c % 32,
    "v_alignbyte_b32 u32 = u32, u32, u32": lambda a, b, c: (a << 32 | b) >> c % 4 * 8,
    "v_bcnt_u32_b32 u32 = u32, u32": lambda a, b: ones(a) + b,
    "v_mbcnt_lo_u32_b32 u32 = u32, u32 [lane]": lambda a, b, lane: ones(a % (1 << lane)) + b,
    "v_mbcnt_hi_u32_b32 u32 = u32, u32 [lane]": lambda a, b, lane: ones((a << 32) % (1 << lane)) + b,
}

PACKED = {
    "v_lerp_u8 u32 = u32, u32, u32": lambda a, b, c: packed(
        parts(a, 8, 4) + parts(b, 8, 4) + parts(c, 8, 4) % 2 >> 1, 8
    ),
    "v_sad_u8 u32 = u32, u32, u32": lambda a, b, c: sum(differences(a, b, 8)) + c,
    "v_sad_hi_u8 u32 = u32, u32, u32": lambda a, b, c: (sum(differences(a, b, 8)) << 16) + c,
    "v_sad_u16 u32 = u32, u32, u32": lambda a, b, c: sum(differences(a, b, 16)) + c,
    "v_sad_u32 u32 = u32, u32, u32": lambda a, b, c: abs(a - b) + c,
    "v_msad_u8 u32 = u32, u32, u32": lambda a, b, c: sum(masked_differences(a, b)) + c,
    "v_mqsad_pk_u16_u8 u64 = u64, u32, u64": lambda a, b, c: packed(
        [sum(masked_differences(a >> 8 * k, b)) + field(c, 16 * k, 16) for k in range(4)], 16
    ),
    "v_cvt_pk_u16_u32 u32 = u32, u32": lambda *pair: packed(np.minimum(pair, 0xFFFF), 16),
    "v_cvt_pk_i16_i32 u32 = i32, i32": lambda *pair: packed(np.clip(pair, -0x8000, 0x7FFF), 16),
}

OPERANDS = {
    "v_sub_i32 u32, vcc = s.u32, u32": lambda a, b: with_carry(a - b),
    "v_sub_i32 u32, vcc = -16, u32": lambda b: with_carry(2**32 - 16 - b),
    "v_sub_i32 u32, vcc = 0x12345678, u32": lambda b: with_carry(0x12345678 - b),
    "v_sub_i32 u32, vcc = vcc_lo.u32, u32": lambda a, b: with_carry(a - b),
    "v_sub_i32 u32, vcc = old, u32": lambda a, b: with_carry(a - b),
    "v_sub_i32_e64 u32, mask = u32, s.u32": lambda a, b: with_carry(a - b),
    "v_add_i32_e64 u32, mask = s.u32, 64": lambda a: with_carry(a + 64),
    "v_add_i32_e64 u32, exec = u32, u32": lambda a, b: with_carry(a + b),
    "v_addc_u32_e64 u32, mask = 0, u32, mask": lambda b, carry: with_carry(b + carry),
    "v_subb_u32_e64 u32, mask = 0, 0, vcc": lambda borrow: with_carry(-borrow),
    "v_cndmask_b32_e64 u32 = 0, 1, mask": lambda chosen: chosen,
    "v_cndmask_b32_e64 u32 = -u32, |u32|, mask": lambda a, b, chosen: np.where(chosen, b % 2**31, a ^ 2**31),
    "v_mov_b32 u32 = m0.u32": lambda a: a,
    "v_mov_b32 u32 = exec_hi [exec_hi.u32]": lambda a: a,
    "v_mov_b32 u32 = 0.5": lambda: np.float32(0.5),
    "v_mov_b32 u32 = src_scc [scc]": lambda scc: scc,
    "v_not_b32_e64 u32 = s.u32": lambda a: ~a,
    "v_bfe_u32 u32 = u32, 8, s.u32": lambda a, c: field(a, 8, c % 32),
    "v_lshl_b64 u64 = s.u64, u32": lambda a, b: a << b % 64,
    "v_lshl_b64 u64 = old, 3": lambda a: a << 3,
    "v_lshr_b64 u64 = -2, u32": lambda b: 2**64 - 2 >> b % 64,
}


@table(in_both_encodings(ARITHMETIC | BITS | PACKED) | OPERANDS)
def test_value(code, row):
    row.check()


@each("v_lshl_b64 v[1:2], v[0:1], v2")
def test_sources_are_read_before_an_overlapping_destination_is_written(code):
    before = State()
    assert_same(execute(code, before), before.copy().write("v[1:2]", before["v[0:1]"] << before["v2"] % 64))


@each("v_readlane_b32 s0, v1, s2")
def test_readlane_ignores_the_mask(code):
    before = State()
    assert_same(execute(code, before), before.but(s0=np.take_along_axis(before["v1"], before["s2"] % 64, axis=1)))


@each("v_writelane_b32 v1, s0, m0")
def test_writelane_ignores_the_mask(code):
    before = State()
    before["m0"] = before["s2"]
    assert_same(execute(code, before), before.but(v1=np.where(before["m0"] % 64 == LANE, before["s0"], before["v1"])))


@each("v_readfirstlane_b32 s0, v1")
def test_readfirstlane_reads_the_first_active_lane_or_else_lane_0(code):
    before = State(65, exec=np.array([[-1 << lane] for lane in range(65)], object))
    assert_same(execute(code, before), before.but(s0=before["v1"][range(65), [*LANE, 0], None]))


@each(
    {
        "v_movrels_b32 v1, v2": ("v1", "v7"),
        "v_movreld_b32_e64 v1, v3": ("v6", "v3"),
        "v_movreld_b32 v1, v2": ("v6", "v2"),
        "v_movrelsd_b32 v1, v2": ("v6", "v7"),
    },
    "code, move",
)
def test_m0_offsets_the_register_number(code, move):
    before, (destination, source) = State(m0=5), move
    assert_same(execute(code, before), before.copy().write(destination, before[source]))


@each("v_movrels_b32 v1, v3; v_movreld_b32 v2, v3")
def test_a_register_out_of_range_reads_as_v0_and_is_not_written(code):
    before = State(m0=200)
    assert_same(execute(code, before), before.copy().write("v1", before["v0"]))
