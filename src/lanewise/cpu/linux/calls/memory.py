"""The heap and mappings."""

import errno
import stat
from collections.abc import Iterable
from weakref import WeakValueDictionary

import numpy as np

from lanewise.cpu.engine.memory import INHERITED, OMITTED, PAGE, READ, WRITE, ZEROED, BadAddress, Region
from lanewise.cpu.linux.calls.table import Int, call
from lanewise.cpu.linux.files import ACCESS, READ_WRITE, WRITE_ONLY, HostFile, fail, on_host, require
from lanewise.cpu.linux.image import LOWEST, Image, whole_pages
from lanewise.cpu.linux.mappings import MappedFile
from lanewise.cpu.linux.proc_contents import MEMORY_BYTES
from lanewise.cpu.linux.resources import DATA_LIMIT, SPACE_LIMIT, UNLIMITED
from lanewise.cpu.linux.tasks import Thread

_SHARED, _PRIVATE, _FIXED, _ANONYMOUS, _LOW, _UNRESERVED, _ONLY_IF_FREE = 1, 2, 0x10, 0x20, 0x40, 0x4000, 0x10_0000
_PROTECTIONS, _PROTECTION_HINTS, _MAY_MOVE, _MOVE_TO = 7, 0x0300_0018, 1, 2
_DISCARDS, _FREE, _REMOVE = (4, 24), 8, 9  # pieces of advice, as are the next two
_IN_FORK = {10: OMITTED, 11: INHERITED, 18: ZEROED, 19: INHERITED}
_HINTS = (0, 1, 2, 3, *range(12, 18), *range(20, 24), 25)  # which change only speed, or a core dump
_SOON, _INVALIDATE, _NOW = 1, 2, 4  # for msync
_SOURCES = WeakValueDictionary[HostFile, MappedFile]()  # so that the mappings of one opening share a descriptor
_MOST_REGIONS = 65_530  # as in Linux


@call()
def brk(thread: Thread, end: int) -> int:
    image = thread.image
    old, new = whole_pages(image.heap_end), whole_pages(end)
    if image.heap_start <= end <= min(image.mappings_top, image.heap_start + MEMORY_BYTES):
        if new < old:
            image.space.unmap(new, old - new)
        elif new > old:
            if not (image.space.is_free(old, new - old) and _is_allowed(thread, new - old, is_data=True)):
                return image.heap_end
            image.space.map(old, new - old, READ | WRITE, name="[heap]")
        image.heap_end = end
    return image.heap_end


def _is_allowed(thread: Thread, more: int, is_data: bool) -> bool:
    """By the process's limits. Data is private memory that can be written, the stack apart."""

    def total(regions: Iterable[Region]) -> int:
        return sum(region.end - region.start for region in regions if region.name != "[stack]")

    regions, most, most_data = thread.image.space.regions, *map(thread.process.limit, (SPACE_LIMIT, DATA_LIMIT))
    data = (region for region in regions if region.protection & WRITE and not region.shared)
    return (most == UNLIMITED or total(regions) + more <= most) and (
        most_data == UNLIMITED or not is_data or total(data) + more <= most_data
    )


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
    is_data = bool(protection & WRITE) and not is_shared
    require(_is_allowed(thread, size * image.space.is_free(start, size), is_data), errno.ENOMEM)
    file = None if flags & _ANONYMOUS else on_host(thread.process.descriptors[number], errno.ENODEV)
    if file and file.name != b"/dev/zero":
        source, offset = _source(file, protection, is_shared), pages * PAGE
        data = source.view(offset, size, is_shared)
        image.space.map(start, size, protection, data, source.name, offset, is_shared, source)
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


def _source(file: HostFile, protection: int, is_shared: bool) -> MappedFile:
    access = file.flags & ACCESS
    require(stat.S_ISREG(file.mode), errno.ENODEV)
    require(access == READ_WRITE or not (access == WRITE_ONLY or (is_shared and protection & WRITE)), errno.EACCES)
    source = _SOURCES.get(file) or _SOURCES.setdefault(file, MappedFile(file))
    source.measure()
    return source


def _range(thread: Thread, start: int, size: int) -> int:
    """Returns the size in whole pages."""
    require(start % PAGE == 0 and start + size <= thread.abi.top)
    return whole_pages(size)


def _require_mapped(thread: Thread, start: int, size: int, error: int = errno.ENOMEM) -> None:
    try:
        thread.image.space.parts(start, size)
    except BadAddress:
        fail(error)


@call()
def munmap(thread: Thread, start: int, size: int) -> None:
    require(size)
    thread.image.space.unmap(start, _range(thread, start, size))


@call()
def mprotect(thread: Thread, start: int, size: int, protection: Int) -> None:
    require(not protection & ~(_PROTECTIONS | _PROTECTION_HINTS))
    _require_mapped(thread, start, size := _range(thread, start, size))
    try:
        thread.image.space.protect(start, size, protection & _PROTECTIONS)
    except BadAddress:
        fail(errno.EACCES)


@call()
def mremap(thread: Thread, start: int, old: int, new: int, flags: Int, target: int) -> int:
    space, old, new = thread.image.space, _range(thread, start, old), whole_pages(new)
    require(old and new and flags in (0, _MAY_MOVE, _MAY_MOVE | _MOVE_TO))
    _require_mapped(thread, start, old, errno.EFAULT)
    last = space.parts(start + old - PAGE, PAGE)[0]
    is_data = bool(last.protection & WRITE) and not last.shared
    require(new <= old or last.source or new <= MEMORY_BYTES, errno.ENOMEM)
    require(new <= old or _is_allowed(thread, new - old, is_data), errno.ENOMEM)
    if flags & _MOVE_TO:
        require(target + new <= start or start + old <= target)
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
        offset, source = last.offset + PAGE, last.source
        data = source.view(offset, new - old, last.shared) if source else None
        space.map(
            target + old, new - old, last.protection, data, last.name, offset * bool(last.name), last.shared, source
        )
        space.set_in_fork(target + old, new - old, last.in_fork)
    return target


@call()
def madvise(thread: Thread, start: int, size: int, advice: Int) -> None:
    require(advice in (*_DISCARDS, _FREE, _REMOVE, *_IN_FORK, *_HINTS))
    _require_mapped(thread, start, size := _range(thread, start, size))
    space = thread.image.space
    for part in space.parts(start, size):
        if advice == _FREE or _IN_FORK.get(advice) == ZEROED:
            require(not (part.shared or part.source))
        if advice in _DISCARDS and not part.shared:
            space.put(part.afresh())
        elif advice == _REMOVE:
            require(part.shared or part.source)
            require(part.shared and not part.data.readonly, errno.EACCES)
            np.frombuffer(part.data[: part.usable_end - part.start], np.uint8).fill(0)
        elif advice in _IN_FORK:
            space.set_in_fork(part.start, part.end - part.start, _IN_FORK[advice])


@call()
def msync(thread: Thread, start: int, size: int, flags: Int) -> None:
    """The host writes shared pages back."""
    require(flags & ~_INVALIDATE in (0, _SOON, _NOW))
    _require_mapped(thread, start, _range(thread, start, size))


@call("mlock", "munlock", "mlock2")
def keep_in_memory(thread: Thread, start: int, size: int) -> None:
    """Simulated pages are never swapped out."""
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
