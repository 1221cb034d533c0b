"""What a build with sampling on shares with the launch that uses it."""

from typing import Final, NamedTuple

from msgspec import Struct

PREFIX: Final = "__lanewise_"  # of everything that lanewise.h declares


class Purpose(NamedTuple):
    """What a build can do. A loop that it does not name has its usual code."""

    has_hints: bool = True  # or else the level is SAMPLING_NO
    cut: tuple[int, ...] = ()  # the marks whose loops can end at a limit
    shaped: tuple[int, ...] = ()  # and those whose loops can end in proportion to their lengths
    counts: bool = False  # Every loop can do either, and is tallied.


SETTINGS_SYMBOL: Final = f"{PREFIX}settings"
# It is an array of 32-bit words, which a launch fills in. These are places in it.
TALLIES: Final = 0  # an address
LEVEL: Final = 2
NUM: Final = 3
CUTS: Final = 4  # and from here on, the fields of a `Cut` for each mark

# The tallies are doubles, with a row for each work-item of the one work-group that runs at a time.
# A row has the weight that a caller passes on, and then these for each mark.
ENTRIES: Final = 0  # how often a wavefront began the loop's first iteration
ITERATIONS: Final = 1
WEIGHTS: Final = 2  # the iterations that those stand for
FACTORS: Final = 3  # the same, if no other loop were marked
MOST_ITERATIONS: Final = 4  # for one entry
MOST_FACTOR: Final = 5
LANE_ENTRIES: Final = 6  # as ENTRIES and FACTORS, but of each work-item
LANE_FACTORS: Final = 7
BAD_FACTOR: Final = 8  # or 1, which a launch puts there
TALLY_FIELDS: Final = 9
MOSTS: Final = [MOST_ITERATIONS, MOST_FACTOR]


class Cut(NamedTuple):
    """A work-item leaves the loop after `limit` iterations, or else after `scale` times those that it stands for.

    Unless the loop is counted, its sample is taken to have `limit`. If it is, it begins `skip` iterations late.
    """

    limit: int = 2**32 - 1
    scale: float = 0.0
    skip: int = 0


def settings_words(marks: int) -> int:
    """Those before the cut of the next mark, if there is one."""
    return CUTS + len(Cut._fields) * marks


class Mark(Struct, frozen=True):
    label: str
    file: str
    line: int
    is_counted: bool = False  # Its iterations are known when it begins.

    def __str__(self) -> str:
        return f'{self.file}:{self.line}: setSamplingFactor("{self.label}", ...)'

    def bad_factor(self, factor: float) -> str:
        return (
            f"{self} is given the factor {factor:g}, but it must be finite and at least 1. "
            "Divide all the loop's iterations by those that it runs."
        )


class Marks(Struct, frozen=True):
    marks: list[Mark]
    kernels: list[str]  # and other functions that reach a mark or a hint
    settings_offset: int = 0  # in the code object's image
