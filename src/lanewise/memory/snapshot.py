"""A copy of device memory, so that a launch can be undone and run again."""

from collections.abc import Collection
from contextlib import AbstractContextManager

import numpy as np

from lanewise.memory.protection import protected, writable_windows
from lanewise.memory.space import AddressSpace


class Snapshot:
    """Of all that a kernel can write, since a pointer that is stored in memory reaches beyond its arguments.

    A snapshot of only some `windows` is cheaper, and is as good for a launch that runs `confined` to them.
    """

    def __init__(self, memory: AddressSpace, windows: Collection[int] | None = None) -> None:
        self._memory = memory
        writable = writable_windows(memory)
        is_kept = np.isin(writable, writable if windows is None else list(windows))
        self.left_out = writable[~is_kept]
        self._arrays = [np.ravel(memory.mappings[window].array).view(np.uint8) for window in writable[is_kept].tolist()]
        self._copies = [array.copy() for array in self._arrays]

    def restore(self) -> None:
        for array, copy in zip(self._arrays, self._copies, strict=True):
            array[:] = copy

    def confined(self) -> AbstractContextManager[None]:
        """Meanwhile, a write to a window that was left out is a fault, and changes nothing."""
        return protected(self._memory, self.left_out)
