"""Finds the operations that touch the same bytes with nothing ordering them. It knows no API.

For each byte it keeps the last write, and the reads since then that no later read follows. Runs of bytes share an
entry, and an access looks only at the pages that it touches.
"""

from collections.abc import Iterator
from itertools import count
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from lanewise.system.ordering import Chain, Operation

Ranges = NDArray[np.int64]
"""Rows of a start and a stop. They ascend and do not overlap."""

MOST_READERS = 32  # of one byte, with nothing ordering them. Each further one takes the place of the last.
_PAGE = 1 << 18

Label = TypeVar("Label")


class _Access(NamedTuple, Generic[Label]):
    serial: int
    chain: Chain
    number: int
    label: Label


class Hazard(NamedTuple, Generic[Label]):
    """An earlier access, and the span of the bytes that it has in common with the present one."""

    label: Label
    start: int
    stop: int


class _Layer(Generic[Label]):
    """At most one access for each byte of a page."""

    def __init__(self) -> None:
        self._edges = np.array([0, _PAGE])
        self._serials = np.zeros(2, np.int64)  # from each edge to the next; 0 for no access
        self._accesses: dict[int, _Access[Label]] = {}

    def __bool__(self) -> bool:
        return len(self._edges) > 2 or bool(self._serials[0])

    def unordered(self, ranges: Ranges, operation: Operation) -> Iterator[tuple[_Access[Label], Ranges]]:
        """The accesses in these ranges that the operation does not follow, with the bytes that each has there."""
        pieces, owners = self._pieces(ranges)
        return ((access, pieces[owners == access.serial]) for access in self._not_before(operation, owners))

    def replace_ordered(self, ranges: Ranges, access: _Access[Label], operation: Operation) -> Ranges:
        """Returns the ranges that it had to leave to others."""
        pieces, owners = self._pieces(ranges)
        if not (others := self._not_before(operation, owners)):
            self.paint(ranges, access)
            return ranges[:0]
        if not (is_taken := np.isin(owners, [other.serial for other in others])).all():
            self.paint(pieces[~is_taken], access)
        return pieces[is_taken]

    def paint(self, ranges: Ranges, access: _Access[Label] | None) -> None:
        bounds = ranges[0] if len(ranges) == 1 else np.unique(ranges)
        places = self._edges.searchsorted(bounds)
        places, bounds = places[is_new := self._edges[places] != bounds], bounds[is_new]
        if len(bounds):
            self._edges = np.insert(self._edges, places, bounds)
            self._serials = np.insert(self._serials, places, self._serials[places - 1])
        self._serials[self._runs(ranges)[0]] = access.serial if access else 0
        differs = np.concatenate([[True], self._serials[1:-1] != self._serials[:-2], [True]])
        self._edges, self._serials = self._edges[differs], self._serials[differs]
        if access:
            self._accesses[access.serial] = access
        if len(self._accesses) > 2 * len(self._edges):
            self._accesses = {serial: self._accesses[serial] for serial in self._serials.tolist() if serial}

    def _not_before(self, operation: Operation, serials: NDArray[np.int64]) -> list[_Access[Label]]:
        accesses = (self._accesses[serial] for serial in dict.fromkeys(serials.tolist()) if serial)
        return [access for access in accesses if not operation.follows(access.chain, access.number)]

    def _runs(self, ranges: Ranges) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The numbers of the runs that the ranges meet, and how many each meets."""
        firsts = self._edges.searchsorted(ranges[:, 0], "right") - 1
        counts = self._edges.searchsorted(ranges[:, 1]) - firsts
        ends = counts.cumsum()
        return (firsts - ends + counts).repeat(counts) + np.arange(ends[-1]), counts

    def _pieces(self, ranges: Ranges) -> tuple[Ranges, NDArray[np.int64]]:
        """The ranges, cut at the edges, and the serial that each piece has."""
        runs, counts = self._runs(ranges)
        return ranges.repeat(counts, 0).clip(self._edges[runs, None], self._edges[runs + 1, None]), self._serials[runs]


class History(Generic[Label]):
    """Of one range of addresses."""

    def __init__(self) -> None:
        self._pages: dict[int, list[_Layer[Label]]] = {}  # the writes, and then the layers of reads
        self._serials = count(1)

    def add(self, operation: Operation, ranges: Ranges, writes: bool, label: Label) -> list[Hazard[Label]]:
        """An access by an operation that has just finished. Returns those that it races with."""
        access = _Access(next(self._serials), operation.chain, operation.number, label)
        found: dict[int, Hazard[Label]] = {}
        for page, part in _by_page(ranges):
            layers = self._pages.get(page) or [_Layer()]
            for layer in filter(None, layers if writes else layers[:1]):
                for other, common in layer.unordered(part, operation):
                    start, stop = page + int(common[0, 0]), page + int(common[-1, 1])
                    first = found.get(other.serial) or Hazard(other.label, start, stop)
                    found[other.serial] = Hazard(other.label, min(first.start, start), max(first.stop, stop))
            if writes:
                for number, layer in enumerate(layers):
                    layer.paint(part, None if number else access)
                layers[1:] = filter(None, layers[1:])
            else:
                _add_read(layers, part, access, operation)
            self._pages[page] = layers
        return list(found.values())


def _add_read(layers: list[_Layer[Label]], ranges: Ranges, access: _Access[Label], operation: Operation) -> None:
    for layer in layers[1:MOST_READERS]:
        if not len(ranges := layer.replace_ordered(ranges, access, operation)):
            return
    if len(layers) <= MOST_READERS:
        layers.append(_Layer())
    layers[-1].paint(ranges, access)


def _by_page(ranges: Ranges) -> Iterator[tuple[int, Ranges]]:
    """Each page's start, and its ranges from there."""
    starts, stops = np.ascontiguousarray(ranges.T)
    first, page = 0, -_PAGE
    while first < len(ranges):
        page = max(page + _PAGE, int(starts[first]) // _PAGE * _PAGE)
        yield page, (ranges[first : starts.searchsorted(page + _PAGE)] - page).clip(0, _PAGE)
        first = int(stops.searchsorted(page + _PAGE, "right"))
