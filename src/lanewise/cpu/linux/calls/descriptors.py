"""Making, copying and controlling descriptors."""

import errno
import fcntl as host
import os
import struct
import termios

from lanewise.cpu.engine.memory import PAGE
from lanewise.cpu.linux.calls.locking import lock_range
from lanewise.cpu.linux.calls.table import Int, OpenFlags, call
from lanewise.cpu.linux.files import (
    APPEND,
    CLOSE_ON_EXEC,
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
from lanewise.cpu.linux.pipes import PACKETS, STREAM, EventCounter, PipeEnd
from lanewise.cpu.linux.tasks import Thread
from lanewise.cpu.linux.waiting import Blocking
from lanewise.model.words import signed

_DUPLICATE, _GET_CLOSING, _SET_CLOSING, _GET_FLAGS, _SET_FLAGS = range(5)
_DUPLICATE_CLOSING, _SET_PIPE_SIZE, _GET_PIPE_SIZE = 1030, 1031, 1032
_ADD_SEALS, _GET_SEALS = 1033, 1034
_LARGEST_PIPE, _DIRECT = 1 << 20, 0x4000
_UNSHARE, _ONLY_MARK = 2, 4  # for close_range
_SEMAPHORE = 1
_CLOSES, _SEALABLE, _EXECUTABLE_OR_NOT = 1, 2, 0x18  # for memfd_create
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
    require(first <= last and not flags & ~(_UNSHARE | _ONLY_MARK))
    for number in [number for number in descriptors.files if first <= number <= last]:
        (descriptors.closed_on_exec.add if flags & _ONLY_MARK else descriptors.close)(number)


@call()
def dup(thread: Thread, file: File) -> int:
    return thread.process.descriptors.add(file)


@call("dup2", flags=0)
@call("dup3")
def dup2(thread: Thread, old: Int, new: Int, flags: OpenFlags) -> int:
    descriptors = thread.process.descriptors
    require(old in descriptors.files and 0 <= new < descriptors.limit, errno.EBADF)
    require(not flags & ~CLOSE_ON_EXEC)
    require(old != new or thread.call_name == "dup2")
    return new if old == new else descriptors.put(new, descriptors[old], flags)


def add_pair(thread: Thread, address: int, ends: tuple[File, File], flags: int) -> int:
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
    require(not flags & ~(NONBLOCK | CLOSE_ON_EXEC | _DIRECT))
    made = thread.linux.new_pipe(PACKETS if flags & _DIRECT else STREAM)
    ends = PipeEnd(made, None, flags | READ_ONLY), PipeEnd(None, made, flags | WRITE_ONLY)
    return add_pair(thread, address, ends, flags)


@call("eventfd", flags=0)
@call("eventfd2")
def eventfd(thread: Thread, value: int, flags: OpenFlags) -> int:
    require(not flags & ~(_SEMAPHORE | NONBLOCK | CLOSE_ON_EXEC))
    counter = EventCounter(value & 0xFFFF_FFFF, bool(flags & _SEMAPHORE), flags & NONBLOCK, thread.abi.order)
    return thread.process.descriptors.add(counter, flags)


@call()
def memfd_create(thread: Thread, name: bytes, flags: Int) -> int:
    require(not flags & ~(_CLOSES | _SEALABLE | _EXECUTABLE_OR_NOT))
    file = memory_file(b"memfd:" + name, READ_WRITE, is_sealable=bool(flags & _SEALABLE))
    return thread.process.descriptors.add(file, CLOSE_ON_EXEC * (flags & _CLOSES))


def _set_closing(thread: Thread, number: int, closes: bool) -> None:
    marked = thread.process.descriptors.closed_on_exec
    (marked.add if closes else marked.discard)(number)


@call("fcntl", "fcntl64")
def fcntl(thread: Thread, number: Int, command: Int, argument: int) -> Blocking[int]:
    abi, descriptors = thread.abi, thread.process.descriptors
    file, command = descriptors[number], abi.fcntls.ours(command)
    if command in (_DUPLICATE, _DUPLICATE_CLOSING):
        require(argument & 0xFFFF_FFFF < descriptors.limit)
        return descriptors.add(file, CLOSE_ON_EXEC * (command == _DUPLICATE_CLOSING), argument & 0xFFFF_FFFF)
    if command == _GET_CLOSING:
        return number in descriptors.closed_on_exec
    if command == _GET_FLAGS:
        return abi.open_flags.their_bits(file.flags)
    if command in (_GET_PIPE_SIZE, _SET_PIPE_SIZE):
        return _pipe_size(file, argument & 0xFFFF_FFFF if command == _SET_PIPE_SIZE else None)
    if command in (_ADD_SEALS, _GET_SEALS):
        return host.fcntl(on_host(file).descriptor, command, signed(argument, 32))
    if command == _SET_CLOSING:
        _set_closing(thread, number, bool(argument & 1))
    elif command == _SET_FLAGS:
        changed = (file.flags ^ abi.open_flags.our_bits(argument)) & (APPEND | NONBLOCK)
        file.flags ^= changed
        if changed & APPEND and isinstance(file, HostFile):
            host.fcntl(file.descriptor, host.F_SETFL, host.fcntl(file.descriptor, host.F_GETFL) ^ os.O_APPEND)
    else:
        yield from lock_range(thread, on_host(file), command, argument)
    return 0


def _pipe_size(file: File, wanted: int | None) -> int:
    if not isinstance(file, PipeEnd) or file.is_socket:
        command = _GET_PIPE_SIZE if wanted is None else _SET_PIPE_SIZE
        return host.fcntl(on_host(file, errno.EBADF).descriptor, command, signed(wanted or 0, 32))
    pipe = file.pipes[0]
    if wanted is not None:
        require(wanted <= _LARGEST_PIPE, errno.EPERM)
        require((capacity := 1 << (max(wanted, PAGE) - 1).bit_length()) >= pipe.size, errno.EBUSY)
        pipe.capacity = capacity
        pipe.changed.wake_all()
    return pipe.capacity


@call()
def ioctl(thread: Thread, number: Int, request: int, address: int) -> None:
    file, request = thread.process.descriptors[number], thread.abi.ioctls.ours(request & 0xFFFF_FFFF)
    if request in (_KEEP_ON_EXEC, _CLOSE_ON_EXEC):
        _set_closing(thread, number, request == _CLOSE_ON_EXEC)
    elif request == _SET_NONBLOCK:
        file.flags = file.flags & ~NONBLOCK | NONBLOCK * bool(thread.load_value("int", address))
    elif request == _UNREAD and isinstance(file, PipeEnd):
        thread.store("int", address, value=file.unread)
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
