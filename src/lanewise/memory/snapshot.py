"""Copies of memory, so that a launch can be undone and run again. Pages that nothing has used are not copied."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanewise.memory.host import Bytes
from lanewise.memory.sparse import PART_BYTES, used_parts

State = list[dict[int, Bytes]]
"""For each block, its parts by their offsets. Those that are missing hold zeros."""


class Contents:
    """Keeps several states of some blocks, which may overlap. States share the parts in which they are the same."""

    def __init__(self, blocks: Sequence[Bytes]) -> None:
        self._blocks = blocks

    def save(self, like: State | None = None) -> State:
        state: State = [{} for _ in self._blocks]
        for block, parts, before in zip(self._blocks, state, like or state, strict=True):
            for start in used_parts(block):
                part, old = block[start : start + PART_BYTES], before.get(start)
                parts[start] = old if old is not None and (old == part).all() else part.copy()
        return state

    def restore(self, state: State, present: State | None = None) -> None:
        """It is quicker if the `present` state is known."""
        for number, (block, parts) in enumerate(zip(self._blocks, state, strict=True)):
            now = dict.fromkeys(used_parts(block)) if present is None else present[number]
            for start in now.keys() - parts.keys():
                block[start : start + PART_BYTES] = 0
            for start, part in parts.items():
                if now.get(start) is not part:
                    block[start : start + PART_BYTES] = part


def differences(one: State, other: State) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """The numbers of blocks, with the offsets of bytes that differ. A large block may come several times."""
    for number, (ours, theirs) in enumerate(zip(one, other, strict=True)):
        for start in sorted(ours.keys() | theirs.keys()):
            a, b = ours.get(start, 0), theirs.get(start, 0)
            if a is not b and len(offsets := np.flatnonzero(a != b)):
                yield number, start + offsets


def word_in(state: State, block: int, offset: int) -> int:
    """The 32 bits at a multiple of four."""
    part = state[block].get(offset - (within := offset % PART_BYTES))
    return 0 if part is None else int.from_bytes(part[within : within + 4].tobytes(), "little")


class Snapshot(NamedTuple):
    contents: Contents
    state: State
