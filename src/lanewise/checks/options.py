"""What to look for. Bad accesses, divergence and the misuse of async copies are always looked for."""

from msgspec import Struct


class Checks(Struct, frozen=True, kw_only=True):
    races: bool = True
    uniform_writes: bool = False  # writes of equal values race too
    uninitialized: bool = True
    division: bool = True
    overflow: bool = False
    quick: bool = False  # runs only the first and the last work-group
    unfolded: int = 0  # if not 0, each of the first so many occurrences is a finding of its own, and the rest go unsaid
