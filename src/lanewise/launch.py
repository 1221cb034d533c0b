"""What a kernel is launched with."""

from math import prod

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Size = tuple[int, int, int]


class LocalMemory(Struct, frozen=True):
    """The argument for a `local` pointer: so many bytes for each work-group."""

    size: int


class Pointer(Struct, frozen=True):
    """An address in a buffer that stays in the device's memory from launch to launch."""

    address: int


Argument = NDArray[np.generic] | Pointer | LocalMemory | bytes | None
"""An array is a buffer for this launch, and is changed in place. Bytes are passed by value. None is a null pointer."""


class NDRange(Struct, frozen=True):
    global_size: Size
    local_size: Size
    offset: Size = (0, 0, 0)
    dimensions: int = 3

    @property
    def groups(self) -> Size:
        """Work-groups in each dimension, counting a smaller last one."""
        x, y, z = (-(-whole // part) for whole, part in zip(self.global_size, self.local_size, strict=True))
        return x, y, z

    @property
    def group_count(self) -> int:
        return prod(self.groups)

    @property
    def group_size(self) -> int:
        return prod(self.local_size)
