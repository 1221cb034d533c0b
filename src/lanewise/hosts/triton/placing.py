"""Gives a launch's tensors their allocations."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Protocol

import numpy as np

from lanewise.hosts.triton.messages import Launch, Storage, Tensor
from lanewise.memory.host import CACHE_LINE, Bytes, allocate, reserve, round_up
from lanewise.memory.layout import PAGE
from lanewise.memory.space import DeviceMemory, overlapping
from lanewise.model.launch import Argument, Pointer

Span = tuple[int, int]  # a start and a stop in the script's memory


class ScriptMemory(Protocol):
    def read_rows(self, address: int, into: memoryview) -> None: ...

    def write(self, address: int, content: memoryview) -> None: ...


def _span(each: Tensor | Storage) -> Span:
    return each.start, each.start + each.size


def _pages(each: Storage) -> Span:
    return each.start - each.start % PAGE, round_up(each.start + each.size, PAGE)


class Copies:
    """Of the script's bytes, for one launch. They overlap as the tensors do, and no overrun reaches the script."""

    def __init__(self, launch: Launch, script: ScriptMemory) -> None:
        self._script = script
        self.tensors = [each for each in launch.arguments if isinstance(each, Tensor)]
        # The device tells allocations at chosen addresses apart by their pages, so those that share one become one.
        self.exposed = {
            (group[0].start, max(_span(each)[1] for each in group)): group[0]
            for group in map(_by_address, overlapping(launch.exposed, _pages))
        }
        spans = {*map(_span, self.tensors), *map(_span, launch.exposed)}
        self._bytes: dict[Span, Bytes] = {}
        for group in overlapping({*spans, *self.exposed}, lambda span: span):
            first = group[0][0] - group[0][0] % CACHE_LINE  # Each keeps its alignment.
            block = allocate(max(stop for _, stop in group) - first)
            self._bytes |= {(start, stop): block[start - first : stop - first] for start, stop in group}
        for start, stop in spans:
            if stop > start:
                script.read_rows(start, self._bytes[start, stop].data)
        writable = {*(_span(each) for each in self.tensors if each.is_writable), *map(_span, launch.exposed)}
        self._before = {span: self._bytes[span].copy() for span in writable}

    def __getitem__(self, span: Span) -> Bytes:
        return self._bytes[span]

    def undo(self) -> None:
        for span, before in self._before.items():
            self._bytes[span][:] = before

    def write_back(self) -> None:
        """Only what has changed, since torch does not know when a tensor's memory is read-only."""
        for span, before in self._before.items():
            if not np.array_equal(self._bytes[span], before):
                self._script.write(span[0], self._bytes[span].data)


def _by_address(storages: list[Storage]) -> list[Storage]:
    return sorted(storages, key=_span)


class Placer:
    """A tensor has an allocation for one launch. The caches know it by its place in its storage, which lasts."""

    def __init__(self, memory: DeviceMemory) -> None:
        self._memory = memory
        self._homes: dict[int, tuple[int, int]] = {}  # the address and the size of each storage, by its number

    def drop(self, storages: list[int]) -> None:
        for number in storages:
            if home := self._homes.pop(number, None):
                self._memory.free(home[0])

    def move_all(self) -> None:
        """To addresses that no cache has seen."""
        self.drop(list(self._homes))

    @contextmanager
    def placed(self, launch: Launch, copies: Copies) -> Iterator[list[Argument]]:
        with ExitStack() as until_finished:

            def place(span: Span, storage: Storage, is_writable: bool, at: int | None = None) -> int:
                address = self._memory.map(copies[span], "a tensor", is_writable, at=at)
                until_finished.callback(self._memory.free, address)
                if self._memory.joins_parts:
                    self._memory.join(address, self._home(storage) + span[0] - storage.start)
                return address

            addresses: dict[Tensor, Pointer] = {}
            for each in dict.fromkeys(copies.tensors):
                addresses[each] = Pointer(
                    place(_span(each), each.storage, each.is_writable) + each.pointer - each.start
                )
            others = [Pointer(place(span, first, True, at=span[0])) for span, first in copies.exposed.items()]
            yield [*(addresses[each] if isinstance(each, Tensor) else each for each in launch.arguments), *others]

    def _home(self, storage: Storage) -> int:
        if storage.number in self._homes and self._homes[storage.number][1] != storage.size:
            self.drop([storage.number])
        if storage.number not in self._homes:
            address = self._memory.map(reserve(storage.size), "a tensor's storage", writable=False)
            self._homes[storage.number] = address, storage.size
        return self._homes[storage.number][0]
