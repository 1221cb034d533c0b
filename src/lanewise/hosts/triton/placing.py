"""Gives a launch's tensors their allocations."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Protocol

import numpy as np

from lanewise.hosts.triton.messages import Launch, Storage, Tensor
from lanewise.memory.host import CACHE_LINE, Bytes, allocate, reserve
from lanewise.memory.space import DeviceMemory, overlapping
from lanewise.model.launch import Argument, Pointer

Span = tuple[int, int]  # a start and a stop in the script's memory
_WORD = 8


class ScriptMemory(Protocol):
    def read_rows(self, address: int, into: memoryview) -> None: ...

    def write(self, address: int, content: memoryview) -> None: ...


def _span(tensor: Tensor) -> Span:
    return tensor.start, tensor.start + tensor.size


class Copies:
    """Of the script's bytes, for one launch. They overlap as the tensors do, and no overrun reaches the script."""

    def __init__(self, launch: Launch, script: ScriptMemory) -> None:
        self._script = script
        self.tensors = [each for each in (*launch.arguments, *launch.stored.values()) if isinstance(each, Tensor)]
        self._bytes: dict[Span, Bytes] = {}
        words = {(place, place + _WORD) for place in launch.stored}
        for group in overlapping({*map(_span, self.tensors), *words}, lambda span: span):
            start, stop = group[0][0], max(stop for _, stop in group)
            first = start - start % CACHE_LINE * (len(group) > 1)  # Those that overlap keep their alignments.
            block = allocate(stop - first)
            if stop > start:
                script.read_rows(start, block[start - first :].data)
            self._bytes |= {span: block[span[0] - first : span[1] - first] for span in group}
        self._before = {span: self[span].copy() for span in {_span(each) for each in self.tensors if each.is_writable}}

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


class Placer:
    """A tensor has an allocation for one launch. The caches know it by its place in its storage, which lasts."""

    def __init__(self, memory: DeviceMemory) -> None:
        self._memory = memory
        self._homes: dict[int, tuple[int, int]] = {}  # the address and the size of each storage, by its number

    def drop(self, storages: list[int]) -> None:
        for number in storages:
            if home := self._homes.pop(number, None):
                self._memory.free(home[0])

    def drop_all(self) -> None:
        """When they are next used, they get addresses that no cache has seen."""
        self.drop(list(self._homes))

    @contextmanager
    def placed(self, launch: Launch, copies: Copies) -> Iterator[list[Argument]]:
        with ExitStack() as until_finished:
            starts: dict[tuple[Span, bool], int] = {}

            def pointer(tensor: Tensor) -> Pointer:
                if (key := (_span(tensor), tensor.is_writable)) not in starts:
                    starts[key] = address = self._memory.map(copies[key[0]], "a tensor", tensor.is_writable)
                    until_finished.callback(self._memory.free, address)
                    if self._memory.joins_parts:
                        self._memory.join(address, self._home(tensor.storage) + tensor.start - tensor.storage.start)
                return Pointer(starts[key] + tensor.pointer - tensor.start)

            arguments: list[Argument] = [
                pointer(each) if isinstance(each, Tensor) else each for each in launch.arguments
            ]
            for place, tensor in launch.stored.items():
                until_finished.enter_context(_holding(copies[place, place + _WORD], pointer(tensor).address))
            yield arguments

    def _home(self, storage: Storage) -> int:
        if storage.number in self._homes and self._homes[storage.number][1] != storage.size:
            self.drop([storage.number])
        if storage.number not in self._homes:
            address = self._memory.map(reserve(storage.size), "a tensor's storage", writable=False)
            self._homes[storage.number] = address, storage.size
        return self._homes[storage.number][0]


@contextmanager
def _holding(word: Bytes, address: int) -> Iterator[None]:
    """The device's address stands in for the script's, which comes back unless the kernel has changed the word."""
    before, lent = word.tobytes(), address.to_bytes(_WORD, "little")
    word.data[:] = lent
    try:
        yield
    finally:
        if word.tobytes() == lent:
            word.data[:] = before
