"""Taking locks on files."""

import errno
import fcntl as host
import os
import struct
from collections.abc import Callable, Hashable
from contextlib import suppress

from lanewise.cpu.linux.calls.table import Int, call
from lanewise.cpu.linux.files import ACCESS, READ_ONLY, WRITE_ONLY, File, HostFile, fail, on_host, require
from lanewise.cpu.linux.locks import FOR_EVER, Lock, Locks
from lanewise.cpu.linux.tasks import Process, Thread
from lanewise.cpu.linux.waiting import Blocking, wait_until

_OF_PROCESS, _OF_PROCESS_64, _OF_FILE = range(5, 8), range(12, 15), range(36, 39)
_GET, _SET, _SET_OR_WAIT = range(3)  # the commands of each
_HOST_LOCK = struct.Struct("hhqqi4x")
_KINDS = {host.LOCK_SH: host.F_RDLCK, host.LOCK_EX: host.F_WRLCK, host.LOCK_UN: host.F_UNLCK}
_RETRY_NS = 1_000_000


def _locks_of(thread: Thread, file: HostFile, call_name: str) -> Locks:
    """They last as long as an open file that has asked for them."""
    locks = thread.linux.file_locks.setdefault((file.identity, call_name), Locks())
    file.locks.add(locks)
    return locks


def lock_range(thread: Thread, file: HostFile, command: int, address: int) -> Blocking[None]:
    """For `fcntl`."""
    family = next((each for each in (_OF_PROCESS, _OF_PROCESS_64, _OF_FILE) if command in each), None)
    if family is None:
        fail(errno.EINVAL)
    layout, operation = "flock" if family is _OF_PROCESS else "flock64", family.index(command)
    asked, descriptors, locks = (
        thread.load(layout, address),
        thread.process.descriptors,
        _locks_of(thread, file, "fcntl"),
    )
    wanted = _lock_from(file if family is _OF_FILE else descriptors, file, asked)
    holder = file.descriptor if family is _OF_FILE else descriptors.lock_holder(file, locks)
    size = wanted.end - wanted.start if wanted.end < FOR_EVER else 0
    request = _HOST_LOCK.pack(wanted.kind, os.SEEK_SET, wanted.start, size, 0)
    if operation != _GET:
        require(
            file.flags & ACCESS != {host.F_RDLCK: WRITE_ONLY, host.F_WRLCK: READ_ONLY}.get(wanted.kind), errno.EBADF
        )
        waits = operation == _SET_OR_WAIT
        yield from _take(thread, file, locks, wanted, lambda: host.fcntl(holder, host.F_OFD_SETLK, request), waits)
        return
    answer = _HOST_LOCK.unpack(host.fcntl(holder, host.F_OFD_GETLK, request))
    found = dict(zip(("kind", "whence", "start", "size", "pid"), answer, strict=True))
    if found["kind"] == host.F_UNLCK:
        found = asked | {"kind": host.F_UNLCK}
    for held in locks.against(wanted):
        if held.start == found["start"] and not isinstance(held.owner, File):
            found["pid"] = _holders(thread, held)[0].id
    thread.store(layout, address, **found)


def _lock_from(owner: Hashable, file: HostFile, asked: dict[str, int]) -> Lock:
    require(asked["kind"] in _KINDS.values() and asked["whence"] in (os.SEEK_SET, os.SEEK_CUR, os.SEEK_END))
    start, size = asked["start"], asked["size"]
    if asked["whence"] != os.SEEK_SET:
        is_from_end = asked["whence"] == os.SEEK_END
        start += file.status()["size"] if is_from_end else os.lseek(file.descriptor, 0, os.SEEK_CUR)
    start, end = sorted((start, start + size if size else FOR_EVER))
    require(start >= 0)
    return Lock(owner, asked["kind"], start, end)


@call()
def flock(thread: Thread, file: File, operation: Int) -> Blocking[None]:
    require((action := operation & ~host.LOCK_NB) in _KINDS)
    opened = on_host(file)
    locks, wanted = _locks_of(thread, opened, "flock"), Lock(file, _KINDS[action])
    if any(locks.against(wanted)):  # Linux gives up the old lock before it waits for the new.
        host.flock(opened.descriptor, host.LOCK_UN)
        locks.drop(file)
    waits = not operation & host.LOCK_NB
    return _take(thread, opened, locks, wanted, lambda: host.flock(opened.descriptor, action | host.LOCK_NB), waits)


def _take(
    thread: Thread, file: HostFile, locks: Locks, wanted: Lock, on_the_host: Callable[[], object], waits: bool
) -> Blocking[None]:
    def what() -> str:
        holders = dict.fromkeys(str(each) for held in locks.against(wanted) for each in _holders(thread, held))
        return f"a lock on {os.fsdecode(file.name)}" + f", held by {' and '.join(holders)}" * bool(holders)

    def is_free() -> bool:
        require(isinstance(wanted.owner, File) or not _would_deadlock(thread, locks, wanted), errno.EDEADLK)
        return not any(locks.against(wanted))

    while True:
        if waits:
            thread.linux.lock_requests[thread] = locks, wanted
            try:
                yield from wait_until(thread, is_free, what, [locks.changed])
            finally:
                del thread.linux.lock_requests[thread]
        with suppress(BlockingIOError):
            on_the_host()
            locks.set(wanted)
            return
        require(waits, errno.EAGAIN)
        # Its holder is outside the simulation, so nobody says when it is free.
        yield from wait_until(thread, bool, what, (), thread.linux.now + _RETRY_NS)


def _would_deadlock(thread: Thread, locks: Locks, wanted: Lock) -> bool:
    """Linux follows processes' locks, and not those of open files."""
    awaited, requests = set[Hashable](), [(locks, wanted)]
    while requests:
        locks, request = requests.pop()
        owners = {held.owner for held in locks.against(request) if not isinstance(held.owner, File)} - awaited
        awaited |= owners
        requests += [each for each in thread.linux.lock_requests.values() if each[1].owner in owners]
    return wanted.owner in awaited


def _holders(thread: Thread, lock: Lock) -> list[Process]:
    processes = thread.linux.processes.values()
    return [each for each in processes if lock.owner in (each.descriptors, *each.descriptors.files.values())]
