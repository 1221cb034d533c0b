"""What to look for. Bad accesses, divergence and the misuse of async copies and images are always looked for."""

from msgspec import Struct


class Checks(Struct, frozen=True, kw_only=True):
    races: bool = True
    uniform_writes: bool = False  # writes of equal values race too
    uninitialized: bool = True
    arithmetic: bool = True  # divisions, conversions and the operands of builtins
    overflow: bool = False
    usual_build: bool = True  # runs that too, and leaves its values
    differences: bool = True  # between the two builds
    quick: bool = False  # runs only the first and the last work-group
    unfolded: int = 0  # if not 0, each of the first so many occurrences is a finding of its own, and the rest go unsaid
