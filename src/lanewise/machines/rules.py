"""What a field of a machine means, and which values it takes."""

from collections.abc import Iterable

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


class Choice(Struct, frozen=True):
    meaning: str
    names: tuple[str, ...]


class Flag(Struct, frozen=True):
    meaning: str


class Reference(Struct, frozen=True):
    """The name of another table, or a list of them."""

    meaning: str


class Label(Struct, frozen=True):
    """A name whose letter case matters."""

    meaning: str


Rule = Number | Policy | Choice | Flag | Reference | Label


def nearest(word: str, choices: Iterable[str]) -> str:
    """The most similar choice. A key without its sections, such as `clock_mhz`, finds its full form."""
    from difflib import SequenceMatcher

    def similarity(choice: str) -> float:
        parts = choice.split(".")
        return max(SequenceMatcher(None, word[:100], ".".join(parts[first:])).ratio() for first in range(len(parts)))

    return max(choices, key=similarity)
