"""Bit searches and bit fields, which the scalar and the vector unit share."""

from typing import TypeVar

from lanewise.isa.values import I32, U32, Int, minimum, select

T = TypeVar("T", bound=Int)


def first_one(a: Int) -> I32:
    return select(a == 0, -1, I32(a.trailing_zeros()))


def last_one(a: Int) -> I32:
    """Counted from the top."""
    return select(a == 0, -1, I32(a.leading_zeros()))


def first_unlike_sign(a: Int) -> I32:
    return last_one(a ^ a >> a.bits - 1)


def bit_field(a: T, low: U32, width: U32) -> T:
    """Extended as the type's sign says."""
    unused = a.bits - minimum(width, a.bits)
    return select(width == 0, 0, a >> low << unused >> unused)
