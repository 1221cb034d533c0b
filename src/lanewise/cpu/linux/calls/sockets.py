"""Pairs of local sockets, which are the only kind."""

import errno
import stat

from lanewise.cpu.linux.calls.descriptors import add_pair
from lanewise.cpu.linux.calls.table import Int, OpenFlags, call, call_from_memory
from lanewise.cpu.linux.calls.transfers import (
    DONT_WAIT,
    NO_SIGNAL,
    Pieces,
    await_input,
    gather,
    load_pieces,
    scatter,
    send_all,
    size_of,
)
from lanewise.cpu.linux.files import CLOSE_ON_EXEC, NONBLOCK, READ_WRITE, File, fail, require
from lanewise.cpu.linux.pipes import DATAGRAMS, SEQUENCE, SOCKET_CAPACITY, STREAM, PipeEnd
from lanewise.cpu.linux.tasks import Thread
from lanewise.cpu.linux.waiting import Blocking, Outcome

_LOCAL_FAMILY, _KIND = 1, 0xF
_PEEK, _CONTROL_CUT, _CUT, _END_OF_RECORD, _WAIT_FOR_ALL, _MORE, _CLOSES_ON_EXEC = (
    2,
    8,
    0x20,
    0x80,
    0x100,
    0x8000,
    1 << 30,
)
_RIGHTS, _MOST_RIGHTS = 1, 253
_TYPE, _ERROR, _SEND_BUFFER, _RECEIVE_BUFFER = 3, 4, 7, 8


def _socket(file: File) -> PipeEnd:
    """One that the program has inherited from the host can only be read and written."""
    require(stat.S_ISSOCK(file.mode), errno.ENOTSOCK)
    return file if isinstance(file, PipeEnd) else fail(errno.EOPNOTSUPP)


@call()
def socket(thread: Thread, family: Int) -> None:
    if family != _LOCAL_FAMILY:  # glibc tries one of those whenever it looks up a user.
        thread.linux.warn(f"{thread.process.name} asked for a socket, but the simulated machine has no network.")
    fail(errno.EAFNOSUPPORT)


@call()
def socketpair(thread: Thread, family: Int, flags: OpenFlags, protocol: Int, address: int) -> int:
    require(family == _LOCAL_FAMILY, errno.EAFNOSUPPORT)
    require(protocol in (0, _LOCAL_FAMILY), errno.EPROTONOSUPPORT)
    require(not flags & ~(_KIND | NONBLOCK | CLOSE_ON_EXEC))
    require(
        (kind := thread.abi.socket_kinds.ours(flags & _KIND)) in (STREAM, DATAGRAMS, SEQUENCE), errno.ESOCKTNOSUPPORT
    )
    there, back = (thread.linux.new_pipe(kind, SOCKET_CAPACITY) for _ in range(2))
    flags = flags & ~_KIND | READ_WRITE
    return add_pair(thread, address, (PipeEnd(back, there, flags), PipeEnd(there, back, flags)), flags)


@call()
def shutdown(thread: Thread, file: File, how: Int) -> None:
    require(how in range(3))
    _socket(file).shut(reading=how != 1, writing=how != 0)


def _store_sized(thread: Thread, address: int, size_address: int, content: bytes) -> None:
    thread.write(address, content[: thread.load_value("int", size_address)])
    thread.store("int", size_address, value=len(content))


@call("getsockname", "getpeername")
def getsockname(thread: Thread, file: File, address: int, size_address: int) -> None:
    _socket(file)
    _store_sized(thread, address, size_address, _LOCAL_FAMILY.to_bytes(2, thread.abi.cpu.byte_order))


@call()
def getsockopt(thread: Thread, file: File, level: Int, option: Int, address: int, size_address: int) -> None:
    kind = thread.abi.socket_kinds.theirs(_socket(file).kind)
    values = {_TYPE: kind, _ERROR: 0, _SEND_BUFFER: SOCKET_CAPACITY, _RECEIVE_BUFFER: SOCKET_CAPACITY}
    option = thread.abi.socket_options.ours(option)
    require(level == thread.abi.socket_level and option in values, errno.ENOPROTOOPT)
    _store_sized(thread, address, size_address, thread.abi.layouts["int"].pack(value=values[option]))


@call()
def setsockopt(thread: Thread, file: File) -> None:
    _socket(file)
    fail(errno.ENOPROTOOPT)


def _send(thread: Thread, file: File, content: memoryview, flags: int, rights: list[File]) -> Blocking[int]:
    require(stat.S_ISSOCK(file.mode), errno.ENOTSOCK)
    require(not flags & ~(DONT_WAIT | NO_SIGNAL | _END_OF_RECORD | _MORE), errno.EOPNOTSUPP)
    return send_all(thread, _socket(file) if rights else file, content, flags, rights)


@call("send", destination=0)
@call("sendto")
def sendto(thread: Thread, file: File, address: int, size: int, flags: Int, destination: int) -> Blocking[int]:
    require(not destination, errno.EISCONN)
    return _send(thread, file, gather(thread, [(address, size)]), flags, [])


@call()
def sendmsg(thread: Thread, file: File, address: int, flags: Int) -> Blocking[int]:
    message, header, rights = thread.load("msghdr", address), thread.abi.layouts["cmsghdr"], list[File]()
    require(not (message["name"] and message["name_size"]), errno.EISCONN)
    at, end = message["control"], message["control"] + message["control_size"]
    while at + header.size <= end:
        control = thread.load("cmsghdr", at)
        require(header.size <= control["size"] <= end - at)
        require((control["level"], control["kind"]) == (thread.abi.socket_level, _RIGHTS))
        require(len(rights) + (count := (control["size"] - header.size) // 4) <= _MOST_RIGHTS)
        rights += [
            thread.process.descriptors[each["value"]] for each in thread.load_array("int", at + header.size, count)
        ]
        at += control["size"] + -control["size"] % thread.abi.word
    return _send(thread, file, gather(thread, load_pieces(thread, message["pieces"], message["count"])), flags, rights)


def _receive(thread: Thread, file: File, pieces: Pieces, flags: int) -> Blocking[tuple[int, int, list[File]]]:
    """Returns the call's result, the message's flags, and the files that came with it, which are to be closed."""
    require(stat.S_ISSOCK(file.mode), errno.ENOTSOCK)
    require(not flags & ~(DONT_WAIT | NO_SIGNAL | _PEEK | _CUT | _WAIT_FOR_ALL | _CLOSES_ON_EXEC), errno.EOPNOTSUPP)
    room = size_of(pieces)
    if not isinstance(file, PipeEnd):
        require(not flags & (_PEEK | _WAIT_FOR_ALL), errno.EOPNOTSUPP)
        yield from await_input(thread, file, flags)
        return scatter(thread, pieces, file.read(room)), 0, []
    yield from await_input(thread, file, flags)
    content, size, rights = file.receive(room, peeks=bool(flags & _PEEK))
    waits_for_all = file.kind == STREAM and flags & (_WAIT_FOR_ALL | _PEEK) == _WAIT_FOR_ALL
    while waits_for_all and size and len(content) < room and not rights:
        try:
            yield from await_input(thread, file, flags)
        except OSError:
            break
        more, size, rights = file.receive(room - len(content))
        content += more
    scatter(thread, pieces, content)
    is_cut = file.kind != STREAM and size > room
    return size if is_cut and flags & _CUT else len(content), _CUT * is_cut, rights


@call("recv", sender=0, sender_size=0)
@call("recvfrom")
def recvfrom(
    thread: Thread, file: File, address: int, size: int, flags: Int, sender: int, sender_size: int
) -> Blocking[int]:
    result, _, rights = yield from _receive(thread, file, [(address, size)], flags)
    for each in rights:
        each.close()
    if sender:
        thread.store("int", sender_size, value=0)  # It has no name.
    return result


@call()
def recvmsg(thread: Thread, file: File, address: int, flags: Int) -> Blocking[int]:
    message, header = thread.load("msghdr", address), thread.abi.layouts["cmsghdr"]
    pieces = load_pieces(thread, message["pieces"], message["count"])
    result, notes, rights = yield from _receive(thread, file, pieces, flags)
    try:
        taken = rights[: max(message["control_size"] - header.size, 0) // 4]
        numbers = [
            thread.process.descriptors.add(each, CLOSE_ON_EXEC * bool(flags & _CLOSES_ON_EXEC)) for each in taken
        ]
    finally:
        for each in rights:
            each.close()
    size = (header.size + 4 * len(numbers)) * bool(numbers)
    if numbers:
        control = header.pack(size=size, level=thread.abi.socket_level, kind=_RIGHTS)
        thread.write(message["control"], control + b"".join(thread.abi.layouts["int"].pack(value=n) for n in numbers))
    notes |= _CONTROL_CUT * (len(taken) < len(rights)) | flags & _CLOSES_ON_EXEC
    size = min(size + -size % thread.abi.word, message["control_size"])
    thread.store("msghdr", address, **message | {"name_size": 0, "control_size": size, "flags": notes})
    return result


@call()
def socketcall(thread: Thread, operation: Int, address: int) -> Outcome:
    """How i386 makes these calls, with the arguments in memory."""
    names = {1: "socket", 6: "getsockname", 7: "getpeername", 8: "socketpair", 9: "send", 10: "recv", 11: "sendto"}
    names |= {12: "recvfrom", 13: "shutdown", 14: "setsockopt", 15: "getsockopt", 16: "sendmsg", 17: "recvmsg"}
    if operation not in names:
        thread.lacks(f"socketcall {operation}")
    return call_from_memory(thread, names[operation], address)
