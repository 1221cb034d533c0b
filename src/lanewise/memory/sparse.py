"""Works on large blocks of the host's memory without touching the pages that nothing has used."""

import ctypes
import mmap
import os
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from lanewise.memory.host import LARGE_BYTES, Bytes, ZeroPages, address_of, allocate, reserve, round_up

PART_BYTES = 1 << 17  # which keeps a comparison in the host's cache
NEVER_WRITTEN = 0xFF  # a shadow has a 1 for each undefined bit
_SMALLEST_TILE, _MOST_TILES = 1 << 20, 1024
_MAP_FIXED = 0x10
_PAGES_AT_ONCE = 1 << 18


def never_written(size: int) -> Bytes:
    """A new shadow. A large one maps one small file over and over, and the host copies a page when it is written."""
    if size < 16 * _SMALLEST_TILE or not hasattr(os, "memfd_create"):
        (shadow := allocate(size))[:] = NEVER_WRITTEN
        return shadow
    tile = round_up(-(-size // _MOST_TILES), _SMALLEST_TILE)
    shadow, map_file = reserve(round_up(size, tile), mmap.mmap), ctypes.CDLL(None).mmap
    map_file.restype = ctypes.c_void_p
    map_file.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
    with open(os.memfd_create("never written"), "wb") as file:  # noqa: PTH123
        file.write(bytes([NEVER_WRITTEN]) * tile)
        file.flush()
        how = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _MAP_FIXED, file.fileno(), 0
        for start in range(address_of(shadow), address_of(shadow) + len(shadow), tile):
            if map_file(start, tile, *how) != start:
                raise MemoryError(f"The host has no room for a shadow of {size:,} bytes.")
    return shadow[:size]


def used_parts(block: Bytes) -> Sequence[int]:
    """The offsets of parts of `PART_BYTES`, in ascending order. Those that are left out hold only zeros."""
    starts: Sequence[int] = range(0, len(block), PART_BYTES)
    if len(starts) > 1 and _is_reserved(block) and _can_see_pages():
        pages = _used_pages(block) * mmap.PAGESIZE - address_of(block) % mmap.PAGESIZE
        ends = np.concatenate([pages, pages + mmap.PAGESIZE - 1]).clip(0, len(block) - 1)
        starts = (np.unique(ends // PART_BYTES) * PART_BYTES).tolist()
    elif len(block) < LARGE_BYTES:
        return starts
    return [start for start in starts if np.count_nonzero(block[start : start + PART_BYTES])]


def copy_used(target: Bytes, source: Bytes) -> None:
    """Of two blocks of one size."""
    for start in {*used_parts(source), *used_parts(target)}:
        target[start : start + PART_BYTES] = source[start : start + PART_BYTES]


def _is_reserved(block: object) -> bool:
    return _is_reserved(block.base) if isinstance(block, np.ndarray) else isinstance(block, ZeroPages)


def _used_pages(block: Bytes) -> NDArray[np.intp]:
    """Those that are in memory or in swap, which are the two highest bits of an entry in Linux's page map."""
    first, last = ((address_of(block) + offset) // mmap.PAGESIZE for offset in (0, len(block) - 1))
    used = []
    with open("/proc/self/pagemap", "rb") as entries:  # noqa: PTH123
        entries.seek(8 * first)
        for page in range(first, last + 1, _PAGES_AT_ONCE):
            words = np.frombuffer(entries.read(8 * min(_PAGES_AT_ONCE, last + 1 - page)), np.uint64)
            used.append(np.flatnonzero(words >= 1 << 62) + (page - first))
    return np.concatenate(used)


@cache
def _can_see_pages() -> bool:
    (page := reserve(1))[0] = 1
    try:
        return len(_used_pages(page)) == 1
    except OSError:
        return False
