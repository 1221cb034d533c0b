"""Where a simulation is told to give up."""

from numbers import Integral, Real

from msgspec import Struct
from msgspec.structs import force_setattr

from lanewise.model.errors import InputError


class Limits(Struct, frozen=True):
    """Each bounds one launch. None means no bound."""

    instructions: int | None = None
    cycles: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            if (limit := getattr(self, name)) is not None:
                whole = name != "seconds"
                # NumPy's numbers would wrap.
                number = int(limit) if isinstance(limit, Integral) else float(limit) if isinstance(limit, Real) else 0
                if not 0 < number < 2**62 or (whole and not isinstance(number, int)):
                    words = "whole number" if whole else "number"
                    raise InputError(f"The limit on {name} must be a {words} above 0 and below 2^62, not {limit!r}.")
                force_setattr(self, name, number)
