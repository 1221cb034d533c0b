"""Files that are mapped into memory."""

import ctypes
import mmap
import os
import weakref

from lanewise.cpu.linux.files import ACCESS, READ_WRITE, HostFile, require
from lanewise.cpu.linux.image import whole_pages

_UNRESERVED = 0x4000

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_ssize_t


class MappedFile:
    """It outlasts the program's descriptor, since a mapping may yet grow, be forked or be read afresh."""

    def __init__(self, file: HostFile) -> None:
        self.identity, self.name = file.identity, os.fsdecode(os.readlink(file.path))
        self._descriptor, self._is_writable = os.dup(file.descriptor), file.flags & ACCESS == READ_WRITE
        weakref.finalize(self, os.close, self._descriptor)
        self.size = 0
        self.measure()

    def measure(self) -> None:
        self.size = whole_pages(os.fstat(self._descriptor).st_size)

    def view(self, offset: int, size: int, shared: bool) -> memoryview:
        """Python's own mmap refuses to go past the file's end."""
        is_writable, length = self._is_writable or not shared, ctypes.c_size_t(size)
        rights = mmap.PROT_READ | mmap.PROT_WRITE * is_writable
        flags = mmap.MAP_SHARED if shared else mmap.MAP_PRIVATE | _UNRESERVED
        address = _libc.mmap(None, length, rights, flags, self._descriptor, ctypes.c_int64(offset))
        require(address != -1, ctypes.get_errno())
        content = (ctypes.c_ubyte * size).from_address(address)
        weakref.finalize(content, _libc.munmap, ctypes.c_void_p(address), length)
        data = memoryview(content).cast("B")
        return data if is_writable else data.toreadonly()
