"""Where a simulation is told to give up."""

from msgspec import Struct

from lanewise.errors import InputError


class Limits(Struct, frozen=True):
    """Each bounds one launch. None means no bound."""

    instructions: int | None = None
    cycles: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            limit = getattr(self, name)
            if limit is not None and not (
                isinstance(limit, float | int if name == "seconds" else int) and 0 < limit < 2**62
            ):
                whole = "" if name == "seconds" else "whole "
                raise InputError(f"The limit on {name} must be a {whole}number above 0 and below 2^62, not {limit!r}.")
