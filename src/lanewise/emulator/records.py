"""Decodes a batch of the trace, for the readers that are plain Python."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.trace import ACCESS_HEADER_WORDS, RECORD_WORDS, SCATTERED
from lanewise.memory.layout import LOW_HALF, window_of

_WORD = 2**64 - 1


@lru_cache(maxsize=1024)
def lanes_in(mask: int) -> tuple[int, ...]:
    return tuple(lane for lane in range(mask.bit_length()) if mask >> lane & 1)


class Traced(NamedTuple):
    """One access of a record."""

    mask: int
    stride: int
    words: Sequence[int]  # lane 0's address or, if the stride is SCATTERED, every lane's

    def addresses(self) -> Sequence[int]:
        """Of the lanes in the mask."""
        mask, stride, words = self
        lanes = lanes_in(mask)
        if stride == SCATTERED or not lanes:
            return [words[lane] & _WORD for lane in lanes]
        # Evenly spaced addresses share their high half, even where the low one wraps around.
        start = words[0]
        first, last = start + lanes[0] * stride & _WORD, start + lanes[-1] * stride & _WORD
        if not stride:
            return [first] * len(lanes)
        if window_of(first) == window_of(last) and lanes[-1] - lanes[0] + 1 == len(lanes):
            return range(first, last + stride, stride)
        return [first & ~LOW_HALF | start + lane * stride & LOW_HALF for lane in lanes]


def records(dispatch: Dispatch, batch: Sequence[int]) -> Iterator[tuple[int, int, list[Traced]]]:
    """For each instruction: its index, the execution mask, and its accesses."""
    instructions, at = dispatch.instructions, 0
    while (index := batch[at]) >= 0:
        mask, accesses = batch[at + 1] & _WORD, []
        at += RECORD_WORDS
        for _ in range(instructions[index].accesses):
            first = at + ACCESS_HEADER_WORDS
            end = first + (dispatch.lanes if batch[at + 1] == SCATTERED else 1)
            accesses.append(Traced(batch[at] & _WORD, batch[at + 1], batch[first:end]))
            at = end
        yield index, mask, accesses
