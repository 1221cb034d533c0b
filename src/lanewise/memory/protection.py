"""Makes windows read-only for a while."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from lanewise.memory.table import RegionTable


def writable_windows(memory: RegionTable) -> NDArray[np.int64]:
    used = np.fromiter(memory.windows, np.int64)
    return used[memory.regions["writable_size"][used] > 0]


@contextmanager
def protected(memory: RegionTable, windows: NDArray[np.int64]) -> Iterator[None]:
    """Meanwhile, a write to them is a fault, and changes nothing."""
    sizes = memory.regions["writable_size"]
    before, sizes[windows] = sizes[windows], 0
    try:
        yield
    finally:
        sizes[windows] = before
