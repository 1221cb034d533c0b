"""The geometry of rings, meshes and tori. Switches are numbered row by row."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from math import isqrt, prod

_GOLDEN_RATIO = (5**0.5 - 1) / 2


def size_for(kind: str, names: Sequence[str]) -> tuple[int, ...]:
    """A switch for each end node of the commonest sort, in a rectangle that is at most twice as wide as high."""
    count = max(map(len, _sorts(names)))
    if kind == "ring":
        return (count,)
    height = next(rows for rows in range(isqrt(count), 0, -1) if count % rows == 0)
    if count > 2 * height * height:
        height = isqrt(count)
    return -(-count // height), height


def positions(size: tuple[int, ...]) -> list[tuple[int, ...]]:
    return [position[::-1] for position in product(*map(range, size[::-1]))]


def neighbours(size: tuple[int, ...], wraps: bool) -> Iterator[tuple[int, int, int]]:
    """Each switch with a neighbour and their dimension. Preferring the earlier gives dimension-order routes."""
    for switch, position in enumerate(positions(size)):
        for dimension, (here, length) in enumerate(zip(position, size, strict=True)):
            # Half of the switches go each way to the far side of a ring, so that both directions carry the same.
            for there in (here - 1, here + 1) if here % 2 else (here + 1, here - 1):
                if 0 <= there < length or (wraps and length > 2):
                    yield switch, switch + (there % length - here) * prod(size[:dimension]), dimension


def spread(size: tuple[int, ...], names: Sequence[str]) -> list[int]:
    """The switch of each end node. Each sort is dealt evenly to the rows, staggered so as not to crowd a column."""
    width, rows = size[0], prod(size[1:])
    switches = [0] * len(names)
    for members in _sorts(names):
        for row in range(rows):
            first, last = ((edge * len(members) + rows // 2) // rows for edge in (row, row + 1))
            stagger = (0.5 + row * _GOLDEN_RATIO) % 1
            for place, member in enumerate(members[first:last]):
                switches[member] = row * width + int((place + stagger) * width / (last - first))
    return switches


def _sorts(names: Sequence[str]) -> list[list[int]]:
    """Nodes whose names differ only in their last number are of one sort. Those that are alone make up another."""
    sorts: dict[str, list[int]] = {}
    for number, name in enumerate(names):
        sorts.setdefault(re.sub(r"\d+(?=\D*$)", "", name), []).append(number)
    alone = [members[0] for members in sorts.values() if len(members) == 1]
    return [alone, *(members for members in sorts.values() if len(members) > 1)]
