"""The heap and mappings."""

import ctypes
import errno
import mmap as host
import os
import stat
import weakref

from lanewise.guest.engine.memory import PAGE, READ, WRITE, BadAddress, zeros
from lanewise.guest.linux.calls.table import Int, call
from lanewise.guest.linux.files import ACCESS, READ_WRITE, WRITE_ONLY, HostFile, fail, on_host, require
from lanewise.guest.linux.image import LOWEST, Image, whole_pages
from lanewise.guest.linux.procfs import MEMORY_BYTES
from lanewise.guest.linux.tasks import Thread

_SHARED, _PRIVATE, _FIXED, _ANONYMOUS, _LOW, _UNRESERVED, _ONLY_IF_FREE = 1, 2, 0x10, 0x20, 0x40, 0x4000, 0x10_0000
_PROTECTIONS, _MAY_MOVE, _MOVE_TO, _DISCARD = 7, 1, 2, 4
_MOST_REGIONS = 65_530  # as in Linux


@call()
def brk(thread: Thread, end: int) -> int:
    image = thread.image
    old, new = whole_pages(image.heap_end), whole_pages(end)
    if image.heap_start <= end <= min(image.mappings_top, image.heap_start + MEMORY_BYTES):
        if new < old:
            image.space.unmap(new, old - new)
        elif new > old:
            if not image.space.is_free(old, new - old):
                return image.heap_end
            image.space.map(old, new - old, READ | WRITE, name="[heap]")
        image.heap_end = end
    return image.heap_end


@call("mmap")
def mmap_in_bytes(thread: Thread, hint: int, size: int, protection: Int, flags: Int, number: Int, offset: int) -> int:
    if thread.abi.machine == "i686":  # Its first mmap takes the arguments from memory.
        hint, size, protection, flags, number, offset = (each["value"] for each in thread.load_array("word", hint, 6))
    require(offset % PAGE == 0)
    return mmap2(thread, hint, size, protection, flags, number, offset // PAGE)


@call()
def mmap2(thread: Thread, hint: int, size: int, protection: Int, flags: Int, number: Int, pages: int) -> int:
    image, flags, size = thread.image, thread.abi.map_flags.our_bits(flags), whole_pages(size)
    require(size and flags & (_SHARED | _PRIVATE))
    require(len(image.space.regions) < _MOST_REGIONS, errno.ENOMEM)
    start, protection, is_shared = (
        _choose_address(image, hint, size, flags),
        protection & _PROTECTIONS,
        bool(flags & _SHARED),
    )
    file = None if flags & _ANONYMOUS else on_host(thread.process.descriptors[number], errno.ENODEV)
    if file and file.name != b"/dev/zero":
        data = _map_file(file, size, pages * PAGE, protection, is_shared)
        image.space.map(start, size, protection, data, os.fsdecode(os.readlink(file.path)), pages * PAGE, is_shared)
    else:
        require(size <= MEMORY_BYTES or flags & _UNRESERVED or not protection & WRITE, errno.ENOMEM)
        name = f"[shared {thread.linux.new_image_id()}]" if is_shared else ""
        image.space.map(start, size, protection, name=name, shared=is_shared)
    return start


def _choose_address(image: Image, hint: int, size: int, flags: int) -> int:
    space = image.space
    if flags & (_FIXED | _ONLY_IF_FREE):
        require(hint % PAGE == 0)
        require(PAGE <= hint <= image.abi.top - size, errno.ENOMEM)
        require(not flags & _ONLY_IF_FREE or space.is_free(hint, size), errno.EEXIST)
        return hint
    if LOWEST <= (hint := whole_pages(hint)) <= image.mappings_top - size and space.is_free(hint, size):
        return hint
    if flags & _LOW and image.abi.word == 8:
        return space.find_free(size, LOWEST, 1 << 31) or fail(errno.ENOMEM)
    return image.find_room(size)


def _map_file(file: HostFile, size: int, offset: int, protection: int, is_shared: bool) -> memoryview:
    access = file.flags & ACCESS
    require(stat.S_ISREG(file.mode), errno.ENODEV)
    require(access == READ_WRITE or not (access == WRITE_ONLY or (is_shared and protection & WRITE)), errno.EACCES)
    if not is_shared:
        data, done = zeros(size), 0
        while done < size and (count := os.preadv(file.descriptor, [data[done:]], offset + done)):
            done += count
        return data
    # Python's own mmap refuses the part of the last page that is past the file's end.
    libc = ctypes.CDLL(None, use_errno=True)
    libc.mmap.restype, length = ctypes.c_ssize_t, ctypes.c_size_t(size)
    rights = host.PROT_READ | host.PROT_WRITE * (access == READ_WRITE)
    address = libc.mmap(None, length, rights, host.MAP_SHARED, file.descriptor, ctypes.c_int64(offset))
    require(address != -1, ctypes.get_errno())
    content = (ctypes.c_ubyte * size).from_address(address)
    weakref.finalize(content, libc.munmap, ctypes.c_void_p(address), length)
    return memoryview(content) if access == READ_WRITE else memoryview(content).toreadonly()


def _range(thread: Thread, start: int, size: int) -> int:
    """Returns the size in whole pages."""
    require(start % PAGE == 0 and start + size <= thread.abi.top)
    return whole_pages(size)


def _require_mapped(thread: Thread, start: int, size: int, error: int = errno.ENOMEM) -> None:
    try:
        thread.image.space.views(start, size, need=0)
    except BadAddress:
        fail(error)


@call()
def munmap(thread: Thread, start: int, size: int) -> None:
    require(size)
    thread.image.space.unmap(start, _range(thread, start, size))


@call()
def mprotect(thread: Thread, start: int, size: int, protection: Int) -> None:
    _require_mapped(thread, start, size := _range(thread, start, size))
    try:
        thread.image.space.protect(start, size, protection & _PROTECTIONS)
    except BadAddress:
        fail(errno.EACCES)


@call()
def mremap(thread: Thread, start: int, old: int, new: int, flags: Int, target: int) -> int:
    space, old, new = thread.image.space, _range(thread, start, old), whole_pages(new)
    require(old and new and not flags & ~(_MAY_MOVE | _MOVE_TO))
    _require_mapped(thread, start, old, errno.EFAULT)
    last = space.region_at(start + old - 1)
    assert last
    require(new <= old or (not last.name and new <= MEMORY_BYTES), errno.ENOMEM)  # A file's mapping cannot grow.
    if flags & _MOVE_TO:
        target = _choose_address(thread.image, target, new, _FIXED)
    elif new <= old or (start + new <= thread.image.mappings_top and space.is_free(start + old, new - old)):
        target = start
    else:
        require(flags & _MAY_MOVE, errno.ENOMEM)
        target = thread.image.find_room(new)
    if new < old:
        space.unmap(start + new, old - new)
    if target != start:
        space.move(start, min(old, new), target)
    if new > old:
        space.map(target + old, new - old, last.protection)
    return target


@call()
def madvise(thread: Thread, start: int, size: int, advice: Int) -> None:
    space, end = thread.image.space, start + _range(thread, start, size)
    _require_mapped(thread, start, end - start)
    while advice == _DISCARD and start < end and (region := space.region_at(start)):
        if not region.shared and not region.name.startswith("/"):
            space.map(start, min(end, region.end) - start, region.protection, name=region.name)
        start = region.end


@call("msync", "mlock", "munlock", "mlock2")
def keep_in_memory(thread: Thread, start: int, size: int) -> None:
    """Simulated pages are never swapped out, and the host writes shared ones back."""
    _require_mapped(thread, start, size)


@call("mlockall", "munlockall", "cacheflush")
def no_effect(thread: Thread) -> None:
    """The emulator notices by itself when code is rewritten."""


@call()
def mincore(thread: Thread, start: int, size: int, address: int) -> None:
    _require_mapped(thread, start, size := _range(thread, start, size))
    thread.write(address, b"\1" * (size // PAGE))


@call("get_mempolicy", "set_mempolicy", "mbind", "rseq", "membarrier")
def left_out(thread: Thread) -> None:
    """Libraries try these and do without, as on a kernel that was built without them. That deserves no warning."""
    fail(errno.ENOSYS)
