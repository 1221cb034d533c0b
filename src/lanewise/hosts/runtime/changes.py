"""Finds what a kernel has changed in a copy of the program's memory.

Only that is written back. The rest may be read-only, or have been written meanwhile.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from lanewise.memory.host import Bytes

_COMPARED_BYTES = 1 << 18  # at once, which keeps the work in the host's cache
_UNCHANGED_PAGE = bytes(4096)


def changes(old: Bytes, new: Bytes) -> Iterator[tuple[int, NDArray[np.bool_]]]:
    """Where each run starts, and which of its bytes differ. No run has a whole page that does not."""
    for start in range(0, len(new), _COMPARED_BYTES):
        differs = new[start : start + _COMPARED_BYTES] != old[start : start + _COMPARED_BYTES]
        flags, end = differs.tobytes(), 0
        while (first := flags.find(True, end)) >= 0:
            gap = flags.find(_UNCHANGED_PAGE, first)
            end = flags.rfind(True, first, len(flags) if gap < 0 else gap) + 1
            yield start + first, differs[first:end]
