"""Making, copying and controlling descriptors."""

import errno
import fcntl as host
import os
import stat
import struct
import termios
from collections.abc import Callable
from contextlib import suppress

from lanewise.guest.linux.calls.table import Int, OpenFlags, call
from lanewise.guest.linux.files import (
    APPEND,
    CLOSE_ON_EXEC,
    MAX_DESCRIPTORS,
    NONBLOCK,
    READ_ONLY,
    READ_WRITE,
    WRITE_ONLY,
    File,
    HostFile,
    fail,
    memory_file,
    on_host,
    require,
)
from lanewise.guest.linux.pipes import CAPACITY, EventCounter, PipeEnd
from lanewise.guest.linux.tasks import Thread
from lanewise.guest.linux.waiting import Blocking, wait_until
from lanewise.isa.words import signed

_DUPLICATE, _GET_CLOSING, _SET_CLOSING, _GET_FLAGS, _SET_FLAGS = range(5)
_DUPLICATE_CLOSING, _SET_PIPE_SIZE, _GET_PIPE_SIZE = 1030, 1031, 1032
_LOCKS, _LOCKS_64, _LOCKS_OF_FILE = range(5, 8), range(12, 15), range(36, 39)  # each is get, set, and set or wait
_HOST_LOCK = struct.Struct("hhqqi4x")
_RETRY_NS = 1_000_000
_LOCAL_FAMILY, _PAIR = 1, 8
_GET_TERMINAL, _SET_TERMINAL, _GET_GROUP, _SET_GROUP, _GET_WINDOW = (
    0x5401,
    range(0x5402, 0x5405),
    0x540F,
    0x5410,
    0x5413,
)
_UNREAD, _SET_NONBLOCK, _KEEP_ON_EXEC, _CLOSE_ON_EXEC = 0x541B, 0x5421, 0x5450, 0x5451


@call()
def close(thread: Thread, number: Int) -> None:
    thread.process.descriptors.close(number)


@call()
def close_range(thread: Thread, first: int, last: int, flags: Int) -> None:
    descriptors = thread.process.descriptors
    for number in [number for number in descriptors.files if first <= number <= last]:
        (descriptors.closed_on_exec.add if flags & 4 else descriptors.close)(number)


@call()
def dup(thread: Thread, file: File) -> int:
    return thread.process.descriptors.add(file)


@call("dup2", flags=0)
@call("dup3")
def dup2(thread: Thread, old: Int, new: Int, flags: OpenFlags) -> int:
    descriptors = thread.process.descriptors
    require(old in descriptors.files and 0 <= new < MAX_DESCRIPTORS, errno.EBADF)
    require(old != new or thread.call_name == "dup2")
    return new if old == new else descriptors.put(new, descriptors[old], flags)


def _add_pair(thread: Thread, address: int, ends: tuple[File, File], flags: int) -> int:
    first, second = (thread.process.descriptors.add(end, flags) for end in ends)
    if thread.call_name == "pipe" and thread.abi.second_result:
        thread.context[thread.abi.second_result] = second
        return first
    thread.store("int", address, value=first)
    thread.store("int", address + 4, value=second)
    return 0


@call("pipe", flags=0)
@call("pipe2")
def pipe(thread: Thread, address: int, flags: OpenFlags) -> int:
    made = thread.linux.new_pipe()
    ends = PipeEnd(made, None, flags | READ_ONLY), PipeEnd(None, made, flags | WRITE_ONLY)
    return _add_pair(thread, address, ends, flags)


@call()
def socketpair(thread: Thread, family: Int, kind: OpenFlags, protocol: Int, address: int) -> int:
    require(family == _LOCAL_FAMILY, errno.EAFNOSUPPORT)
    flags, there, back = (
        kind & (NONBLOCK | CLOSE_ON_EXEC) | READ_WRITE,
        thread.linux.new_pipe(),
        thread.linux.new_pipe(),
    )
    return _add_pair(thread, address, (PipeEnd(back, there, flags), PipeEnd(there, back, flags)), flags)


@call()
def socket(thread: Thread, family: Int) -> None:
    if family != _LOCAL_FAMILY:  # glibc tries one of those whenever it looks up a user.
        thread.linux.warn(f"{thread.process.name} asked for a socket, but the simulated machine has no network.")
    fail(errno.EAFNOSUPPORT)


@call()
def shutdown(thread: Thread, file: File, how: Int) -> None:
    if not isinstance(file, PipeEnd) or not stat.S_ISSOCK(file.mode):
        fail(errno.ENOTSOCK)
    file.shut(reading=how != 1, writing=how != 0)


@call("getsockname", "getpeername", "getsockopt", "setsockopt")
def ask_socket(thread: Thread, file: File) -> None:
    fail(errno.EOPNOTSUPP if stat.S_ISSOCK(file.mode) else errno.ENOTSOCK)


@call()
def socketcall(thread: Thread, operation: Int, address: int) -> int | None:
    """How i386 makes sockets."""
    first, second, third, fourth = (each["value"] for each in thread.load_array("word", address, 4))
    if operation == _PAIR:
        return socketpair(thread, first, second, third, fourth)
    if operation == 1:
        socket(thread, first)
    return thread.lacks(f"socketcall {operation}")


@call("eventfd", flags=0)
@call("eventfd2")
def eventfd(thread: Thread, value: int, flags: OpenFlags) -> int:
    counter = EventCounter(value & 0xFFFF_FFFF, bool(flags & 1), flags & NONBLOCK, thread.abi.order)
    return thread.process.descriptors.add(counter, flags)


@call()
def memfd_create(thread: Thread, name: bytes, flags: Int) -> int:
    return thread.process.descriptors.add(memory_file(b"memfd:" + name, READ_WRITE), CLOSE_ON_EXEC * (flags & 1))


def _set_closing(thread: Thread, number: int, closes: bool) -> None:
    marked = thread.process.descriptors.closed_on_exec
    (marked.add if closes else marked.discard)(number)


@call("fcntl", "fcntl64")
def fcntl(thread: Thread, number: Int, command: Int, argument: int) -> Blocking[int]:
    abi, descriptors = thread.abi, thread.process.descriptors
    file, command = descriptors[number], abi.fcntls.ours(command)
    if command in (_DUPLICATE, _DUPLICATE_CLOSING):
        require(argument & 0xFFFF_FFFF < MAX_DESCRIPTORS)
        return descriptors.add(file, CLOSE_ON_EXEC * (command == _DUPLICATE_CLOSING), argument & 0xFFFF_FFFF)
    if command == _GET_CLOSING:
        return number in descriptors.closed_on_exec
    if command == _GET_FLAGS:
        return abi.open_flags.their_bits(file.flags)
    if command in (_GET_PIPE_SIZE, _SET_PIPE_SIZE):
        return CAPACITY
    if command == _SET_CLOSING:
        _set_closing(thread, number, bool(argument & 1))
    elif command == _SET_FLAGS:
        changed = (file.flags ^ abi.open_flags.our_bits(argument)) & (APPEND | NONBLOCK)
        file.flags ^= changed
        if changed & APPEND and isinstance(file, HostFile):
            host.fcntl(file.descriptor, host.F_SETFL, host.fcntl(file.descriptor, host.F_GETFL) ^ os.O_APPEND)
    else:
        yield from _lock(thread, on_host(file), command, argument)
    return 0


def _lock(thread: Thread, file: HostFile, command: int, address: int) -> Blocking[None]:
    family = next((each for each in (_LOCKS, _LOCKS_64, _LOCKS_OF_FILE) if command in each), None) or fail(errno.EINVAL)
    layout, operation = "flock" if family is _LOCKS else "flock64", family.index(command)
    holder = file.descriptor if family is _LOCKS_OF_FILE else thread.process.descriptors.lock_holder(file)
    asked = thread.load(layout, address)
    if asked["whence"] == os.SEEK_CUR:
        asked |= {"whence": os.SEEK_SET, "start": asked["start"] + os.lseek(file.descriptor, 0, os.SEEK_CUR)}
    request = _HOST_LOCK.pack(asked["kind"], asked["whence"], asked["start"], asked["size"], 0)
    if operation:
        yield from _retry(thread, file, lambda: host.fcntl(holder, host.F_OFD_SETLK, request), waits=operation == 2)
    else:
        found = _HOST_LOCK.unpack(host.fcntl(holder, host.F_OFD_GETLK, request))
        thread.store(layout, address, **dict(zip(("kind", "whence", "start", "size", "pid"), found, strict=True)))


def _retry(thread: Thread, file: File, attempt: Callable[[], object], waits: bool) -> Blocking[None]:
    """A lock's holder may be outside the simulation, so nobody says when it is free."""
    while True:
        with suppress(BlockingIOError):
            attempt()
            return
        require(waits, errno.EAGAIN)
        yield from wait_until(thread, bool, f"a lock on {os.fsdecode(file.name)}", (), thread.linux.now + _RETRY_NS)


@call()
def flock(thread: Thread, file: File, operation: Int) -> Blocking[None]:
    descriptor = on_host(file).descriptor
    return _retry(thread, file, lambda: host.flock(descriptor, operation | host.LOCK_NB), not operation & host.LOCK_NB)


@call()
def ioctl(thread: Thread, number: Int, request: int, address: int) -> None:
    file, request = thread.process.descriptors[number], thread.abi.ioctls.ours(request & 0xFFFF_FFFF)
    if request in (_KEEP_ON_EXEC, _CLOSE_ON_EXEC):
        _set_closing(thread, number, request == _CLOSE_ON_EXEC)
    elif request == _SET_NONBLOCK:
        file.flags = file.flags & ~NONBLOCK | NONBLOCK * bool(thread.load_value("int", address))
    elif request == _UNREAD and isinstance(file, PipeEnd):
        thread.store("int", address, value=len(file.source.content) if file.source else 0)
    elif request == _UNREAD:
        unread = host.ioctl(on_host(file, errno.ENOTTY).descriptor, termios.FIONREAD, bytes(4))
        thread.store("int", address, value=struct.unpack("i", unread)[0])
    else:
        _control_terminal(thread, on_host(file, errno.ENOTTY).descriptor, request, address)


def _control_terminal(thread: Thread, descriptor: int, request: int, address: int) -> None:
    require(os.isatty(descriptor), errno.ENOTTY)
    size = thread.abi.layouts["termios"].size
    if request == _GET_TERMINAL:
        thread.write(address, host.ioctl(descriptor, request, bytes(size)))
    elif request in _SET_TERMINAL:
        host.ioctl(descriptor, request, thread.read(address, size))
    elif request == _GET_WINDOW:
        columns, rows = os.get_terminal_size(descriptor)
        thread.store("winsize", address, rows=rows, columns=columns)
    elif request == _GET_GROUP:
        thread.store("int", address, value=thread.linux.foreground or thread.process.group)
    elif request == _SET_GROUP:
        thread.linux.foreground = signed(thread.load_value("int", address), 32)
    else:
        fail(errno.ENOTTY)
