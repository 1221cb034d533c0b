"""What a build with sampling on shares with the launch that uses it."""

from typing import Final, Literal

from msgspec import Struct

PREFIX: Final = "__lanewise_"  # of everything that lanewise.h declares

Purpose = Literal["timing", "counting"]
"""Both builds can cut a marked loop short. Only the one that is never timed counts iterations."""

SETTINGS_SYMBOL: Final = f"{PREFIX}settings"
# It is an array of 32-bit words, which a launch fills in. These are places in it.
TALLIES: Final = 0  # an address
LEVEL: Final = 2
NUM: Final = 3
LIMITS: Final = 4  # for each mark, the iterations after which its loop is cut short

# The tallies are doubles, with a row for each work-item of the one work-group that runs at a time.
# A row has the weight that a caller passes on, and then these for each mark.
ENTRIES: Final = 0  # how often a wavefront began the loop's first iteration
ITERATIONS: Final = 1
WEIGHTS: Final = 2  # the iterations that those stand for
FACTORS: Final = 3  # the same, if no other loop were marked
OWN_ITERATIONS: Final = 4  # This and the next are of one work-item, and start again with each work-group.
OWN_WEIGHTS: Final = 5
MOST_ITERATIONS: Final = 6  # the greatest values that those two have had
MOST_WEIGHTS: Final = 7
BAD_FACTOR: Final = 8  # or 1, which a launch puts there
TALLY_FIELDS: Final = 9


class Mark(Struct, frozen=True):
    label: str
    file: str
    line: int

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
