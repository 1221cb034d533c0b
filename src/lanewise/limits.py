"""Where a simulation is told to give up."""

from msgspec import Struct


class Limits(Struct, frozen=True):
    """Each bounds one launch. None means no bound."""

    instructions: int | None = None
    cycles: int | None = None
    seconds: float | None = None
