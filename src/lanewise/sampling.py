"""How much of a launch is timed. docs/sampling.md is the manual."""

from numbers import Integral
from typing import Final

from msgspec import Struct
from msgspec.structs import force_setattr

from lanewise.errors import InputError

LEVELS: Final = ("no", "low", "med", "high", "very_high")


class Sampling(Struct, frozen=True):
    """As it stands, everything is timed."""

    sample: bool = False  # time a part, and emulate the rest
    skip: bool = False  # time a part, and drop the rest
    level: str = "no"  # this and the next are hints to a kernel that marks its loops
    num: int = 1

    def __post_init__(self) -> None:
        for name in ("sample", "skip"):
            if not any(getattr(self, name) == truth for truth in (False, True)):
                raise InputError(f"Sampling is turned on with True and off with False, not {getattr(self, name)!r}.")
            force_setattr(self, name, bool(getattr(self, name)))
        if not isinstance(self.level, str) or self.level.lower() not in LEVELS:
            raise InputError(f"The sample level must be one of {', '.join(LEVELS)}, not {self.level!r}.")
        if not isinstance(self.num, Integral) or not 0 < self.num < 2**31:
            raise InputError(f"The sample number must be a whole number above 0 and below 2^31, not {self.num!r}.")
        force_setattr(self, "level", self.level.lower())
        force_setattr(self, "num", int(self.num))

    @property
    def is_automatic(self) -> bool:
        return self.sample or self.skip
