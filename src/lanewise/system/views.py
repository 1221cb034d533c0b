"""Arrays that are views of the same memory. A kernel must see through each what it writes through the others."""

import io
import pickle
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from lanewise.memory.host import address_of
from lanewise.memory.space import overlapping

Array = NDArray[Any]


def sharing(arrays: Iterable[Array]) -> list[list[Array]]:
    """Each array once, grouped with those that it shares bytes with. Each shares some with one before it."""
    groups = []
    for rest in overlapping({id(array): array for array in arrays}.values(), byte_bounds):
        while rest:
            group = [rest.pop(0)]
            for member in group:
                shares = [np.shares_memory(member, other) for other in rest]
                group += [other for other, does in zip(rest, shares, strict=True) if does]
                rest[:] = [other for other, does in zip(rest, shares, strict=True) if not does]
            groups.append(group)
    return groups


def offsets_in_one_block(group: Sequence[Array]) -> list[int] | None:
    """Where each array would start if all were contiguous and still overlapped as they do, if that can be."""
    first = group[0]
    if len(group) == 1 or all(array.flags.c_contiguous and array.dtype.isnative for array in group):
        return [address_of(array) - address_of(first) for array in group]
    if any((array.itemsize, array.dtype.isnative) != (first.itemsize, first.dtype.isnative) for array in group):
        return None
    block, starts = _places(first), [0]
    for places in map(_places, group[1:]):
        _, in_block, own = np.intersect1d(block, places, return_indices=True)
        if not len(own):
            return None
        start = int(in_block[0] - own[0])
        before = max(-start, 0)
        block = np.concatenate([places[:before], block, places[len(block) - start :]])
        starts = [each + before for each in (*starts, start)]
        if not np.array_equal(block[starts[-1] :][: len(places)], places):
            return None
    return None if _repeats(block, first.itemsize) else [start * first.itemsize for start in starts]


def overlaps_itself(array: Array) -> bool:
    return not array.flags.forc and _repeats(_places(array), array.itemsize)


def _places(array: Array) -> NDArray[np.int64]:
    """The elements' addresses, in the kernel's order."""
    steps = (np.arange(length, dtype=np.int64) * step for length, step in zip(array.shape, array.strides, strict=True))
    return np.ravel(sum(np.ix_(*steps), np.int64(address_of(array))))


def _repeats(places: NDArray[np.int64], size: int) -> bool:
    return bool((np.diff(np.sort(places)) < size).any())


def pickled(value: object, arrays: Iterable[Array]) -> bytes:
    """Those of these arrays in it that overlap still do when it is loaded."""
    views = {}
    for group in (group for group in sharing(arrays) if len(group) > 1):
        starts, stops = zip(*map(byte_bounds, group), strict=True)
        lowest = group[starts.index(min(starts))]
        corner = lowest[(*(slice(-1, None) if step < 0 else slice(1) for step in lowest.strides), ...)]
        block = bytearray(as_strided(np.asarray(corner).reshape(1).view(np.uint8), (max(stops) - min(starts),), (1,)))
        for each in group:
            layout = each.shape, each.dtype, block, address_of(each) - min(starts), each.strides
            views[id(each)] = _view, (layout, each.flags.writeable)

    class Pickler(pickle.Pickler):
        def reducer_override(self, part: object) -> Any:
            return views.get(id(part), NotImplemented)

    Pickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()


def _view(layout: tuple[Any, ...], is_writable: bool) -> Array:
    array: Array = np.ndarray(*layout)
    array.flags.writeable = is_writable
    return array
