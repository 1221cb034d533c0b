"""What the proofs for wavefronts and for the CPU's threads share."""

from collections.abc import Iterator
from math import inf
from typing import AnyStr

_SINGLE_CYCLES = 16


class Unproven(Exception):
    """It ends or faults, depends on what cannot be foreseen, or has used up the effort."""


class Effort:
    """It counts in the time that `run` takes for an instruction."""

    def __init__(self) -> None:
        self.left = 0  # for the loop at hand
        self.left_in_all = inf

    def spend(self, effort: int, is_promising: bool = False) -> None:
        """What a launch that is merely long would seldom come to is not held against the loop."""
        self.left -= effort * (not is_promising)
        self.left_in_all -= effort
        if self.left < 0 or self.left_in_all < 0:
            raise Unproven


def period_of(text: AnyStr) -> int:
    """The length of what fills it by repeating at least once, or 0."""
    size = text.find(text[: len(text) // 2], 1)
    return size if size > 0 and text[size:] == text[:-size] else 0


def strides() -> Iterator[int]:
    """How often to run a cycle before each look at the state. Powers of two are when narrow counters wrap."""
    done = 0
    while True:
        yield (more := 1 if done < _SINGLE_CYCLES else done)
        done += more
