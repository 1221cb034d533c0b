"""Knows the blocks of the heap from which HIP's device code allocates, by the headers that hip/device/heap.h writes."""

import struct
from bisect import bisect_right

from lanewise.memory.host import Bytes

_HEADER = struct.Struct("<QII")  # the bytes asked for, the size class, and the state
_IN_USE, _FREED = 0x4C616E65, 1
_FIRST_HEADER = 14 * _HEADER.size


class HeapBlocks:
    def __init__(self, data: Bytes) -> None:
        self._data = data.data
        self._headers = [_FIRST_HEADER]  # A block never changes its size, so these only grow.

    def fault(self, offset: int, size: int, is_atomic: bool) -> list[int]:
        """Empty, or a wrong access's offset in the nearest block, that one's size, and whether it is free."""
        if offset < _FIRST_HEADER:
            return [] if is_atomic else [offset - _FIRST_HEADER - _HEADER.size, self._block(_FIRST_HEADER)[0], 0]
        while offset >= self._headers[-1] and (room := self._block(self._headers[-1])[1]):
            self._headers.append(self._headers[-1] + _HEADER.size + room)
        number = bisect_right(self._headers, offset) - 1
        within = offset - self._headers[number] - _HEADER.size
        is_last = number == len(self._headers) - 1
        if is_last and offset < _FIRST_HEADER + _HEADER.size * int.from_bytes(self._data[:8], "little"):
            return []  # It is past a block whose header another thread has yet to write.
        if is_atomic and (within < 0 or is_last):  # Only the allocator uses these parts, and only with atomics.
            return []
        if number and (is_last or within < -_HEADER.size // 2):
            number -= 1
        within, (wanted, room) = offset - self._headers[number] - _HEADER.size, self._block(self._headers[number])
        return [] if 0 <= within <= wanted - size else [within, wanted or room, not wanted]

    def _block(self, header: int) -> tuple[int, int]:
        """The bytes that are in use, and those that it has. Both are 0 past the last."""
        if header > len(self._data) - _HEADER.size:
            return 0, 0
        wanted, size_class, state = _HEADER.unpack_from(self._data, header)
        return wanted * (state == _IN_USE), (_HEADER.size << size_class % 32) * (state in (_IN_USE, _FREED))
