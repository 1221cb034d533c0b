"""Where the bytes of a NumPy array or a torch tensor are."""

import ctypes
import itertools
import sys
import weakref
from collections import deque
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from lanewise.hosts.triton.messages import Storage, Tensor
from lanewise.model.errors import InputError

_VECTOR_BYTES = 16  # Triton compiles for a pointer that is a multiple of this, if it is given one.


class Array(np.ndarray[Any, Any]):
    """An array with those methods of a torch tensor that Triton calls."""

    def data_ptr(self) -> int:
        return self.ctypes.data

    def ptr_range(self) -> int:
        """For a short range Triton uses buffer instructions, which cannot reach below the pointer."""
        start, stop = byte_bounds(self)
        return stop - start if start == self.data_ptr() else sys.maxsize

    def zero_(self) -> None:
        self[...] = 0

    def clone(self) -> "Array":
        return self.copy()

    def copy_(self, other: "Array") -> None:
        self[...] = other


def own_memory(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_char * size).from_address(address)).cast("B")


def for_triton(value: Any) -> Any:
    """An argument of a kernel, in a form that Triton can compile for."""
    if isinstance(value, np.ndarray) and not isinstance(value, Array):
        if value.dtype.kind in "cOSUmM" or value.dtype.names or not value.dtype.isnative:
            raise InputError(f"Triton has no type for an array of {value.dtype}. Convert it with .astype() or .view().")
        return value.view(Array)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple):
        parts = [for_triton(part) for part in value]
        if any(new is not old for new, old in zip(parts, value, strict=True)):
            return getattr(value, "_make", tuple)(parts)
    return value


class Storages:
    """Numbers them, and notes when they go."""

    def __init__(self) -> None:
        self._numbers: dict[int, int] = {}  # by the identity of the owner
        self._next = itertools.count()
        self._dropped: deque[int] = deque()
        self._exposed: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()

    def tensor(self, value: Any, name: str) -> Tensor:
        if isinstance(value, np.ndarray):
            return self._of_array(value)
        if hasattr(value, "untyped_storage"):
            return self._of_torch(value, name)
        if hasattr(value, "base") and hasattr(value, "data_ptr"):  # as triton.reinterpret makes
            return self.tensor(value.base, name)
        raise InputError(f"{name} must be a NumPy array or a torch tensor, not {type(value).__name__}.")

    def expose(self, owner: Any) -> None:
        """The script has taken an address in a storage of torch's, and may pass it on as a number."""
        self._exposed[id(owner)] = owner

    def pointed_to(self, words: NDArray[np.uint64]) -> dict[int, Tensor]:
        """For each word that is an address in an exposed storage, by its index: all of that storage."""
        owners = [each for each in self._exposed.values() if each.device.type == "cpu"]
        found = {}
        for owner, start, size in ((each, each.data_ptr(), each.nbytes()) for each in owners):
            for index in np.flatnonzero(words - np.uint64(start) < size).tolist():
                found[index] = Tensor(int(words[index]), start, size, True, self._storage(owner, start, size))
        return found

    def dropped(self) -> list[int]:
        return [self._dropped.popleft() for _ in range(len(self._dropped))]

    def _of_array(self, array: np.ndarray[Any, Any]) -> Tensor:
        owner = array
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        pointer, (start, stop), (first, last) = array.ctypes.data, byte_bounds(array), byte_bounds(owner)
        if not array.size:
            start = stop = pointer
        elif pointer % _VECTOR_BYTES == 0:  # An allocation starts aligned, and the pointer into it must stay so.
            start = max(first, start - start % _VECTOR_BYTES)
        return Tensor(pointer, start, stop - start, array.flags.writeable, self._storage(owner, first, last - first))

    def _of_torch(self, tensor: Any, name: str) -> Tensor:
        if tensor.device.type != "cpu":
            raise InputError(f"{name} is a tensor on the device {tensor.device}. Move it to the CPU with .cpu().")
        owner = tensor.untyped_storage()
        last = sum((extent - 1) * stride for extent, stride in zip(tensor.shape, tensor.stride(), strict=True))
        size = (last + 1) * tensor.element_size() if tensor.numel() else 0
        pointer = owner.data_ptr() + tensor.storage_offset() * tensor.element_size()
        if size and pointer + size > owner.data_ptr() + owner.nbytes():
            raise InputError(f"{name} is a tensor whose storage has been shrunk, and no longer holds its elements.")
        return Tensor(pointer, pointer, size, True, self._storage(owner, owner.data_ptr(), owner.nbytes()))

    def _storage(self, owner: object, start: int, size: int) -> Storage:
        if id(owner) not in self._numbers:
            self._numbers[id(owner)] = next(self._next)
            weakref.finalize(owner, self._drop, id(owner))
        return Storage(self._numbers[id(owner)], start, size)

    def _drop(self, identity: int) -> None:
        self._dropped.append(self._numbers.pop(identity))
