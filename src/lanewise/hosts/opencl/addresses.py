"""Where the bytes of memory objects are: in this process, and in the device's address space."""

from collections.abc import Callable, Hashable, Mapping

import numpy as np
from numpy.typing import NDArray

from lanewise.memory.host import HOST_ALIGNMENT, address_of, allocate
from lanewise.memory.space import DeviceMemory
from lanewise.model.launch import Buffer


class Storage:
    """The bytes of an object, or those of its parent that a sub-buffer has."""

    def __init__(self, size: int, whole: "Storage | None" = None, offset: int = 0) -> None:
        self.size = size
        self.whole = whole
        self.offset = offset
        self.name = "a sub-buffer" if whole else "a buffer"
        self.address = 0  # from its first use by a kernel on
        self.is_alone = False  # whether it shares no window. The checks keep some state for each image's.
        self.describe: Callable[[], Buffer] | None = None  # for the checks
        self.block = allocate(0 if whole else size)
        self.mapped_block = self.block  # the one, of its own or of the whole's, that the address leads to

    @property
    def data(self) -> NDArray[np.uint8]:
        return self.whole.data[self.offset : self.offset + self.size] if self.whole else self.block


def overlay(starts: Mapping[Storage, int]) -> None:
    """Makes them overlap as they would if they started at these addresses. Their contents are lost."""
    if len({address_of(storage.block) - start for storage, start in starts.items()}) > 1:
        first = min(starts.values()) // HOST_ALIGNMENT * HOST_ALIGNMENT
        block = allocate(max(start + storage.size for storage, start in starts.items()) - first)
        for storage, start in starts.items():
            storage.block = block[start - first :][: storage.size]


class Addresses:
    """Storage keeps its address until it is forgotten. So pointers to it can be stored, and it stays in the caches."""

    def __init__(self, memory: DeviceMemory) -> None:
        self._memory = memory
        self._forgotten: list[int] = []

    def of(self, storage: Storage, at: int | None = None) -> int:
        memory, block = self._memory, (storage.whole or storage).block
        if not storage.address:
            storage.address = memory.map(
                storage.data, storage.name, True, at=at, alone=storage.is_alone, describe=storage.describe
            )
            if (whole := storage.whole) and not storage.describe:
                # Hardware lets an overrun pass within the parent.
                memory.join(storage.address, memory.traced(self.of(whole)) + storage.offset, margin=whole.size)
        elif storage.mapped_block is not block:
            memory.move(storage.address, storage.data)
        storage.mapped_block = block
        return storage.address

    def forget(self, storage: Storage) -> bool:
        """Returns whether it had an address. A launch may be running, so that stays mapped for now."""
        address, storage.address = storage.address, 0
        self._forgotten += [address] * bool(address)
        return bool(address)

    def forget_variables(self, program: Hashable) -> None:
        self._forgotten += self._memory.variables.pop(program, {}).values()

    def unmap_forgotten(self) -> None:
        while self._forgotten:
            self._memory.free(self._forgotten.pop())
