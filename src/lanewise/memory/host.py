"""The host's memory, which native code reads and writes. A record's field is 64 bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Records = NDArray[np.void]
CACHE_LINE = 64


def record(*fields: str | tuple[Any, ...]) -> np.dtype[np.void]:
    return np.dtype([(field, np.uint64) if isinstance(field, str) else field for field in fields])


def round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


def address_of(array: NDArray[Any]) -> int:
    return array.ctypes.data


def allocate(size: int) -> NDArray[np.uint8]:
    """Zeroed bytes that share no cache line with anything else."""
    block = np.zeros(size + 2 * CACHE_LINE, np.uint8)
    first = -address_of(block) % CACHE_LINE
    return block[first : first + size]


def allocate_records(layout: np.dtype[np.void], count: int = 1) -> Records:
    return np.ndarray(count, layout, allocate(layout.itemsize * count))
