"""Looks addresses up."""

from bisect import bisect_right, insort
from collections.abc import Iterator
from typing import Generic, TypeVar

Owner = TypeVar("Owner")


class Directory(Generic[Owner]):
    """Finds what an address is in, among ranges that do not overlap."""

    def __init__(self) -> None:
        self._starts: list[int] = []  # ascending
        self._entries: dict[int, tuple[int, Owner]] = {}

    def __iter__(self) -> Iterator[Owner]:
        return (owner for _, owner in self._entries.values())

    def add(self, start: int, size: int, owner: Owner) -> None:
        insort(self._starts, start)
        self._entries[start] = start + size, owner

    def remove(self, start: int) -> None:
        del self._entries[start], self._starts[bisect_right(self._starts, start) - 1]

    def find(self, address: int) -> Owner | None:
        if not (index := bisect_right(self._starts, address)):
            return None
        stop, owner = self._entries[self._starts[index - 1]]
        return owner if address < stop else None

    def overlaps(self, start: int, stop: int) -> bool:
        index = bisect_right(self._starts, stop - 1)
        return bool(index) and self._entries[self._starts[index - 1]][0] > start
