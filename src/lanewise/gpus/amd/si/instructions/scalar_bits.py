"""Scalar logic and moves. Nearly all come in two widths."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, get_args

from lanewise.semantics.instruction import Timing
from lanewise.gpus.amd.si.instructions.bits import LOGIC, bit_field, bit_mask, first_one, first_unlike_sign, last_one, nonzero
from lanewise.gpus.amd.si.table import Declarer, Meaning, sop1, sop2, sopc, typed
from lanewise.gpus.amd.si.wave import Wave
from lanewise.semantics.values import I32, I64, U32, U64, Bool, Int, select

Unsigned = TypeVar("Unsigned", U32, U64)
Signed = TypeVar("Signed", I32, I64)


def both_widths(declare: Declarer, narrow: int, wide: int, **traits: Any) -> Callable[[Meaning], Meaning]:
    """Declares two opcodes, whose mnemonics are the function's name followed by 32 and by 64."""

    def declare_both(meaning: Meaning) -> Meaning:
        *parameters, returned = meaning.__annotations__.values()
        for number, unsigned, signed in ((narrow, U32, I32), (wide, U64, I64)):
            actual: dict[object, type] = {Unsigned: unsigned, Signed: signed}
            sources = [actual.get(kind, kind) for kind in parameters]
            results = tuple(actual.get(kind, kind) for kind in get_args(returned) or [returned])
            declare.add(
                number, f"{meaning.__name__}{unsigned.bits}", typed(meaning, *sources, returns=results), **traits
            )
        return meaning

    return declare_both


def setting_scc(logic: Callable[[Int, Int], Int], a: Int, b: Int) -> tuple[Int, Bool]:
    return nonzero(logic(a, b))


def saving_exec(logic: Callable[[Int, Int], Int], a: U64, wave: Wave) -> tuple[U64, Bool]:
    mask = U64(logic(a, wave.exec))
    wave.set_exec(mask)
    return wave.exec, mask != 0


for index, (name, logic) in enumerate(LOGIC.items()):
    for number, kind in enumerate((U32, U64), 0x0E + 2 * index):
        sop2.add(number, f"s_{name}_b{kind.bits}", typed(partial(setting_scc, logic), kind, kind, returns=(kind, Bool)))
    meaning = typed(partial(saving_exec, logic), U64, Wave, returns=(U64, Bool))
    sop1.add(0x24 + index, f"s_{name}_saveexec_b64", meaning, Timing.SCALAR_SLOW)


@both_widths(sop1, 0x07, 0x08)
def s_not_b(a: Unsigned) -> tuple[Unsigned, Bool]:
    return nonzero(~a)


@both_widths(sop1, 0x03, 0x04)
def s_mov_b(a: Unsigned) -> Unsigned:
    return a


@both_widths(sop1, 0x2E, 0x2F, relative=(1,))
def s_movrels_b(a: Unsigned) -> Unsigned:
    return a


@both_widths(sop1, 0x30, 0x31, relative=(0,))
def s_movreld_b(a: Unsigned) -> Unsigned:
    return a


@both_widths(sop1, 0x05, 0x06)
def s_cmov_b(a: Unsigned, wave: Wave) -> Unsigned:
    return select(wave.scc, a, wave.previous(type(a)))


@both_widths(sop2, 0x0A, 0x0B)
def s_cselect_b(a: Unsigned, b: Unsigned, scc: Bool) -> Unsigned:
    return select(scc, a, b)


@both_widths(sop2, 0x1E, 0x1F)
def s_lshl_b(a: Unsigned, count: U32) -> tuple[Unsigned, Bool]:
    return nonzero(a << count)


@both_widths(sop2, 0x20, 0x21)
def s_lshr_b(a: Unsigned, count: U32) -> tuple[Unsigned, Bool]:
    return nonzero(a >> count)


@both_widths(sop2, 0x22, 0x23)
def s_ashr_i(a: Signed, count: U32) -> tuple[Signed, Bool]:
    return nonzero(a >> count)


@both_widths(sop2, 0x27, 0x29)
def s_bfe_u(a: Unsigned, low_and_width: U32) -> tuple[Unsigned, Bool]:
    return nonzero(bit_field(a, low_and_width, low_and_width.field(16, 7)))


@both_widths(sop2, 0x28, 0x2A)
def s_bfe_i(a: Signed, low_and_width: U32) -> tuple[Signed, Bool]:
    return nonzero(bit_field(a, low_and_width, low_and_width.field(16, 7)))


@both_widths(sop1, 0x0B, 0x0C)
def s_brev_b(a: Unsigned) -> Unsigned:
    return a.reversed()


@both_widths(sop1, 0x0D, 0x0E)
def s_bcnt0_i32_b(a: Unsigned) -> tuple[U32, Bool]:
    return nonzero(U32((~a).count_ones()))


@both_widths(sop1, 0x0F, 0x10)
def s_bcnt1_i32_b(a: Unsigned) -> tuple[U32, Bool]:
    return nonzero(U32(a.count_ones()))


@both_widths(sop1, 0x11, 0x12)
def s_ff0_i32_b(a: Unsigned) -> I32:
    return first_one(~a)


@both_widths(sop1, 0x13, 0x14)
def s_ff1_i32_b(a: Unsigned) -> I32:
    return first_one(a)


@both_widths(sop1, 0x15, 0x16)
def s_flbit_i32_b(a: Unsigned) -> I32:
    return last_one(a)


sop1.add(0x17, "s_flbit_i32", typed(first_unlike_sign, I32, returns=I32))
sop1.add(0x18, "s_flbit_i32_i64", typed(first_unlike_sign, I64, returns=I32))


@both_widths(sopc, 0x0C, 0x0E)
def s_bitcmp0_b(a: Unsigned, bit: U32) -> Bool:
    return ~a.bit(bit)


@both_widths(sopc, 0x0D, 0x0F)
def s_bitcmp1_b(a: Unsigned, bit: U32) -> Bool:
    return a.bit(bit)


def clear_bit(kind: type[Int], bit: U32, wave: Wave) -> Int:
    return wave.previous(kind) & ~(kind(1) << bit)


def set_bit(kind: type[Int], bit: U32, wave: Wave) -> Int:
    return wave.previous(kind) | kind(1) << bit


for wide, kind in enumerate((U32, U64)):
    sop2.add(0x24 + wide, f"s_bfm_b{kind.bits}", typed(partial(bit_mask, kind), U32, U32, returns=kind))
    sop1.add(0x1B + wide, f"s_bitset0_b{kind.bits}", typed(partial(clear_bit, kind), U32, Wave, returns=kind))
    sop1.add(0x1D + wide, f"s_bitset1_b{kind.bits}", typed(partial(set_bit, kind), U32, Wave, returns=kind))


def any_in_quad(a: Unsigned) -> Unsigned:
    """Bit 4n says whether any of the bits 4n to 4n + 3 is set."""
    return (a | a >> 1 | a >> 2 | a >> 3) & 0x1111111111111111


@both_widths(sop1, 0x09, 0x0A)
def s_wqm_b(a: Unsigned) -> tuple[Unsigned, Bool]:
    return nonzero(any_in_quad(a) * 15)


@both_widths(sop1, 0x2C, 0x2D)
def s_quadmask_b(a: Unsigned) -> tuple[Unsigned, Bool]:
    used = any_in_quad(a)
    return nonzero(sum((used.field(4 * quad, 1) << quad for quad in range(a.bits // 4)), type(a)(0)))
