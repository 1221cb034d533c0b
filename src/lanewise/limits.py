"""Where a simulation is told to give up."""

from numbers import Integral, Real

from msgspec import Struct
from msgspec.structs import force_setattr

from lanewise.errors import InputError


class Limits(Struct, frozen=True):
    """Each bounds one launch. None means no bound."""

    instructions: int | None = None
    cycles: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            if (limit := getattr(self, name)) is not None:
                whole = name != "seconds"
                if not isinstance(limit, Integral if whole else Real) or not 0 < float(limit) < 2**62:
                    words = "whole number" if whole else "number"
                    raise InputError(f"The limit on {name} must be a {words} above 0 and below 2^62, not {limit!r}.")
                # NumPy's numbers would wrap.
                force_setattr(self, name, int(limit) if isinstance(limit, Integral) else float(limit))
