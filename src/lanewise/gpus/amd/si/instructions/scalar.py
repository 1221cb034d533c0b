"""Scalar arithmetic and compares."""

import operator
from collections.abc import Callable
from functools import partial

from lanewise.gpus.amd.si.instructions.bits import nonzero
from lanewise.gpus.amd.si.table import sop1, sop2, sopc, sopk, typed
from lanewise.gpus.amd.si.wave import Wave
from lanewise.semantics.values import I8, I16, I32, U32, Bool, Int, select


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
    return total, (a & b | (a | b) & ~total).view(I32) < 0


@sop2(0x05)
def s_subb_u32(a: U32, b: U32, borrow: Bool) -> tuple[U32, Bool]:
    rest = a - b - U32(borrow)
    return rest, (~a & b | (~a | b) & rest).view(I32) < 0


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


RELATIONS = {
    "eq": operator.eq,
    "lg": operator.ne,
    "gt": operator.gt,
    "ge": operator.ge,
    "lt": operator.lt,
    "le": operator.le,
}

for first, suffix, kind in ((0, "i32", I32), (6, "u32", U32)):
    for number, (name, relation) in enumerate(RELATIONS.items(), first):
        sopc.add(number, f"s_cmp_{name}_{suffix}", typed(relation, kind, kind, returns=Bool))
        sopk.add(number + 3, f"s_cmpk_{name}_{suffix}", typed(relation, kind, kind, returns=Bool))
