"""Keeps several states of some buffers. States share the parts in which they are the same."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from lanewise.checks.buffers import Placed

Bytes = NDArray[np.uint8]
State = list[Bytes]
_PART_BYTES = 1 << 17  # which keeps a comparison in the host's cache


class Contents:
    def __init__(self, placed: Sequence[Placed]) -> None:
        writable = [each for each in placed if each.buffer.data.flags.writeable]
        self._places = [(each, at) for each in writable for at in range(0, each.buffer.data.nbytes, _PART_BYTES)]
        self._parts = [each.bytes[at : at + _PART_BYTES] for each, at in self._places]

    def save(self, like: State | None = None) -> State:
        if like is None:
            return [part.copy() for part in self._parts]
        return [old if (old == part).all() else part.copy() for old, part in zip(like, self._parts, strict=True)]

    def restore(self, state: State, present: State | None = None) -> None:
        """It is quicker if the `present` state is known."""
        for number, part in enumerate(self._parts):
            if present is None or present[number] is not state[number]:
                part[:] = state[number]

    def differences(self, one: State, other: State) -> Iterator[tuple[Placed, NDArray[np.intp]]]:
        """Buffers with the offsets of bytes that differ. A large buffer may come several times."""
        for (placed, start), a, b in zip(self._places, one, other, strict=True):
            if a is not b and len(offsets := np.flatnonzero(a != b)):
                yield placed, start + offsets

    def word(self, state: State, placed: Placed, offset: int) -> int:
        """The 32 bits at a multiple of four."""
        start, within = offset - offset % _PART_BYTES, offset % _PART_BYTES
        number = next(number for number, (each, at) in enumerate(self._places) if each is placed and at == start)
        return int.from_bytes(state[number][within : within + 4].tobytes(), "little")
