"""Scalar arithmetic, logic and moves."""

import operator
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from lanewise.isa.instruction import Timing
from lanewise.isa.si.instructions.bits import bit_field, first_one, first_unlike_sign, last_one
from lanewise.isa.si.table import sop1, sop2, sopc, sopk, typed
from lanewise.isa.si.wave import Wave
from lanewise.isa.values import I8, I16, I32, I64, U32, U64, Bool, Int, Value, select

T = TypeVar("T", bound=Int)


def nonzero(result: T) -> tuple[T, Bool]:
    return result, result != 0


def setting_scc(meaning: Callable[..., Int]) -> Callable[..., object]:
    return lambda *sources: nonzero(meaning(*sources))


@sop2(0x00)
def s_add_u32(a: U32, b: U32) -> tuple[U32, Bool]:
    return a + b, a + b < a


@sop2(0x01)
def s_sub_u32(a: U32, b: U32) -> tuple[U32, Bool]:
    return a - b, a < b


@sop2(0x02)
def s_add_i32(a: I32, b: I32) -> tuple[I32, Bool]:
    return a + b, ~(a ^ b) & (a ^ (a + b)) < 0


@sop2(0x03)
def s_sub_i32(a: I32, b: I32) -> tuple[I32, Bool]:
    return a - b, (a ^ b) & (a ^ (a - b)) < 0


@sop2(0x04)
def s_addc_u32(a: U32, b: U32, carry: Bool) -> tuple[U32, Bool]:
    total = a + b + U32(carry)
    return total, (a + b < a) | (total < a + b)


@sop2(0x05)
def s_subb_u32(a: U32, b: U32, borrow: Bool) -> tuple[U32, Bool]:
    return a - b - U32(borrow), (a < b) | (a == b) & borrow


def chosen(prefers: Callable[[Int, Int], Bool], a: Int, b: Int) -> tuple[Int, Bool]:
    return select(prefers(a, b), a, b), prefers(a, b)


for number, name, prefers in ((0x06, "min", operator.lt), (0x08, "max", operator.gt)):
    sop2.add(number, f"s_{name}_i32", typed(partial(chosen, prefers), I32, I32, returns=tuple[I32, Bool]))
    sop2.add(number + 1, f"s_{name}_u32", typed(partial(chosen, prefers), U32, U32, returns=tuple[U32, Bool]))


@sop2(0x26)
def s_mul_i32(a: I32, b: I32) -> I32:
    return a * b


@sop2(0x2C)
def s_absdiff_i32(a: I32, b: I32) -> tuple[I32, Bool]:
    return nonzero(abs(a - b))


@sop1(0x34)
def s_abs_i32(a: I32) -> tuple[I32, Bool]:
    return nonzero(abs(a))


@sop1(0x19)
def s_sext_i32_i8(a: I32) -> I32:
    return I32(I8(a))


@sop1(0x1A)
def s_sext_i32_i16(a: I32) -> I32:
    return I32(I16(a))


@sopk(0x00)
def s_movk_i32(constant: I32) -> I32:
    return constant


@sopk(0x02)
def s_cmovk_i32(constant: I32, wave: Wave) -> I32:
    return select(wave.scc, constant, wave.previous(I32))


@sopk(0x0F)
def s_addk_i32(constant: I32, wave: Wave) -> tuple[I32, Bool]:
    return s_add_i32(wave.previous(I32), constant)


@sopk(0x10)
def s_mulk_i32(constant: I32, wave: Wave) -> I32:
    return wave.previous(I32) * constant


RELATIONS = {"eq": operator.eq, "lg": operator.ne, "gt": operator.gt, "ge": operator.ge, "lt": operator.lt, "le": operator.le}  # fmt: skip

for first, suffix, kind in ((0, "i32", I32), (6, "u32", U32)):
    for number, (name, relation) in enumerate(RELATIONS.items(), first):
        sopc.add(number, f"s_cmp_{name}_{suffix}", typed(relation, kind, kind, returns=Bool))
        sopk.add(number + 3, f"s_cmpk_{name}_{suffix}", typed(relation, kind, kind, returns=Bool))


LOGIC: dict[str, Callable[[Int, Int], Int]] = {
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "andn2": lambda a, b: a & ~b,
    "orn2": lambda a, b: a | ~b,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
}


def saving_exec(logic: Callable[[Int, Int], Int], a: U64, wave: Wave) -> tuple[U64, Bool]:
    mask = U64(logic(a, wave.exec))
    wave.set_exec(mask)
    return wave.exec, mask != 0


for number, (name, logic) in enumerate(LOGIC.items()):
    meaning = typed(partial(saving_exec, logic), U64, Wave, returns=tuple[U64, Bool])
    sop1.add(0x24 + number, f"s_{name}_saveexec_b64", meaning, Timing.SCALAR_SLOW)


def any_in_quad(a: T) -> T:
    """Bit 4n says whether any of the bits 4n to 4n + 3 is set."""
    return (a | a >> 1 | a >> 2 | a >> 3) & 0x1111111111111111


def quad_mask(a: Int) -> Int:
    mask = type(a)(0)
    for quad in range(a.bits // 4):
        mask = mask | any_in_quad(a).field(4 * quad, 1) << quad
    return mask


def packed_field(a: Int, where: U32) -> Int:
    return bit_field(a, where, where.field(16, 7))


def declare_width(wide: int, bits: type[Int], signed: type[Int]) -> None:
    """The instructions that come for 32 and for 64 bits, with neighbouring opcodes."""
    b, u, i = f"b{bits.bits}", f"u{bits.bits}", f"i{bits.bits}"

    def add(
        declare: Callable[..., None],
        number: int,
        name: str,
        meaning: Callable[..., object],
        *sources: type,
        result: type[Value] = bits,
        scc: bool = False,
        **traits: object,
    ) -> None:
        returns = (result, Bool) if scc else result
        declare(
            number + wide, name, typed(setting_scc(meaning) if scc else meaning, *sources, returns=returns), **traits
        )  # type: ignore[arg-type]

    one, two, compare = partial(add, sop1.add), partial(add, sop2.add), partial(add, sopc.add)
    for number, (name, logic) in enumerate(LOGIC.items()):
        two(0x0E + 2 * number, f"s_{name}_{b}", logic, bits, bits, scc=True)
    two(0x0A, f"s_cselect_{b}", lambda a, b, scc: select(scc, a, b), bits, bits, Bool)
    two(0x1E, f"s_lshl_{b}", operator.lshift, bits, U32, scc=True)
    two(0x20, f"s_lshr_{b}", operator.rshift, bits, U32, scc=True)
    two(0x22, f"s_ashr_{i}", operator.rshift, signed, U32, result=signed, scc=True)
    two(0x24, f"s_bfm_{b}", lambda width, low: ((bits(1) << width) - 1) << low, U32, U32)
    two(0x27 + wide, f"s_bfe_{u}", packed_field, bits, U32, scc=True)
    two(0x28 + wide, f"s_bfe_{i}", packed_field, signed, U32, result=signed, scc=True)
    one(0x03, f"s_mov_{b}", lambda a: a, bits)
    one(0x05, f"s_cmov_{b}", lambda a, wave: select(wave.scc, a, wave.previous(bits)), bits, Wave)
    one(0x07, f"s_not_{b}", operator.invert, bits, scc=True)
    one(0x09, f"s_wqm_{b}", lambda a: any_in_quad(a) * 15, bits, scc=True)
    one(0x0B, f"s_brev_{b}", Int.reversed, bits)
    one(0x0D, f"s_bcnt0_i32_{b}", lambda a: U32((~a).count_ones()), bits, result=U32, scc=True)
    one(0x0F, f"s_bcnt1_i32_{b}", lambda a: U32(a.count_ones()), bits, result=U32, scc=True)
    one(0x11, f"s_ff0_i32_{b}", lambda a: first_one(~a), bits, result=I32)
    one(0x13, f"s_ff1_i32_{b}", first_one, bits, result=I32)
    one(0x15, f"s_flbit_i32_{b}", last_one, bits, result=I32)
    one(0x17, "s_flbit_i32_i64" if wide else "s_flbit_i32", first_unlike_sign, signed, result=I32)
    one(0x1B, f"s_bitset0_{b}", lambda bit, wave: wave.previous(bits) & ~(bits(1) << bit), U32, Wave)
    one(0x1D, f"s_bitset1_{b}", lambda bit, wave: wave.previous(bits) | bits(1) << bit, U32, Wave)
    one(0x2C, f"s_quadmask_{b}", quad_mask, bits, scc=True)
    one(0x2E, f"s_movrels_{b}", lambda a: a, bits, relative=(1,))
    one(0x30, f"s_movreld_{b}", lambda a: a, bits, relative=(0,))
    compare(0x0C + wide, f"s_bitcmp0_{b}", lambda a, bit: ~a.bit(bit), bits, U32, result=Bool)
    compare(0x0D + wide, f"s_bitcmp1_{b}", Int.bit, bits, U32, result=Bool)


declare_width(0, U32, I32)
declare_width(1, U64, I64)
