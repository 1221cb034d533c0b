"""How much of a launch is timed. docs/reference/sampling.md is the manual."""

from numbers import Integral
from typing import TYPE_CHECKING, Final

from msgspec import Struct
from msgspec.structs import asdict, force_setattr

from lanewise.model.errors import InputError

if TYPE_CHECKING:
    from lanewise.model.counters import Counters
    from lanewise.model.result import TimedResult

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


def figures_of(launch: "Counters | TimedResult") -> dict[str, float]:
    """The counters that an estimate gives intervals for, by their paths in a result."""
    totals = "wavefront_instructions", "lane_instructions", "flops", "dram_read_bytes", "dram_written_bytes"
    return {
        **{name: getattr(launch, name) for name in totals},
        **{f"slots.{cause}": count for cause, count in launch.slots.items()},
        **{f"caches.{level}.{name}": n for level, cache in launch.caches.items() for name, n in asdict(cache).items()},
        **{f"busy.{name}.mean": busy.mean for name, busy in launch.busy.items()},
        "occupancy.achieved": launch.occupancy.achieved,
    }


def is_mean(path: str) -> bool:
    """Whether that figure is an average over the cycles, and no count."""
    return path.startswith(("busy.", "occupancy."))
