"""What a field of a machine means, and which values it takes."""

from msgspec import Struct

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


class Number(Struct, frozen=True):
    meaning: str
    least: float
    most: float
    power_of_two: bool = False


class Policy(Struct, frozen=True):
    """One of `names`, or the user's own class as FILE.py:CLASS or MODULE:CLASS."""

    meaning: str
    names: tuple[str, ...]
