"""Makes buffers read-only for a while."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from lanewise.memory.space import AddressSpace


def writable_windows(memory: AddressSpace) -> NDArray[np.int64]:
    mapped = np.fromiter(memory.mappings, np.int64)
    return mapped[memory.regions["writable_size"][mapped] > 0]


@contextmanager
def protected(memory: AddressSpace, windows: NDArray[np.int64]) -> Iterator[None]:
    sizes = memory.regions["writable_size"]
    before, sizes[windows] = sizes[windows], 0
    try:
        yield
    finally:
        sizes[windows] = before
