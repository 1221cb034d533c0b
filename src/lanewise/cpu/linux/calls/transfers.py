"""Reading and writing."""

import errno
import os
import stat
from collections.abc import Sequence
from select import POLLERR, POLLHUP, POLLIN
from signal import SIGPIPE, SIGXFSZ

from lanewise.cpu.engine.memory import WRITE
from lanewise.cpu.linux.calls.polling import wait_for_files
from lanewise.cpu.linux.calls.table import Int, Int64, Long, call
from lanewise.cpu.linux.deadlock import describe_file
from lanewise.cpu.linux.files import ACCESS, APPEND, NONBLOCK, READ_ONLY, WRITE_ONLY, File, fail, on_host, require
from lanewise.cpu.linux.pipes import DATAGRAMS, SEQUENCE, PipeEnd
from lanewise.cpu.linux.resources import SIZE_LIMIT, UNLIMITED
from lanewise.cpu.linux.signals import FROM_USER, Pending
from lanewise.cpu.linux.tasks import Thread
from lanewise.cpu.linux.waiting import Blocking, wait_until

_MOST_BYTES, _MOST_PIECES = 0x7FFF_F000, 1024
DONT_WAIT, NO_SIGNAL = 0x40, 0x4000  # for sockets

Pieces = list[tuple[int, int]]  # addresses and sizes


def load_pieces(thread: Thread, address: int, count: int) -> Pieces:
    require(0 <= count <= _MOST_PIECES)
    return [(each["address"], each["size"]) for each in thread.load_array("iovec", address, count)]


def size_of(pieces: Pieces) -> int:
    return min(sum(size for _, size in pieces), _MOST_BYTES)


def scatter(thread: Thread, pieces: Pieces, content: bytes) -> int:
    rest = memoryview(content)
    for address, size in pieces:
        thread.write(address, rest[:size])
        rest = rest[size:]
    return len(content)


def gather(thread: Thread, pieces: Pieces) -> memoryview:
    return memoryview(b"".join(thread.read(address, size) for address, size in pieces))


def await_input(thread: Thread, file: File, flags: int = 0) -> Blocking[None]:
    deadline = thread.linux.now if file.flags & NONBLOCK or flags & DONT_WAIT else None

    def is_ready() -> int:
        return file.events() & (POLLIN | POLLHUP | POLLERR)

    require((yield from wait_for_files(thread, [file], is_ready, "input from", deadline)), errno.EAGAIN)


def _read(thread: Thread, file: File, pieces: Pieces) -> Blocking[int]:
    require(file.flags & ACCESS != WRITE_ONLY, errno.EBADF)
    if not (size := size_of(pieces)):
        return 0
    yield from await_input(thread, file)
    if file.events() & POLLIN:  # Input must not be lost to a buffer that cannot take any.
        thread.image.space.views(next(address for address, room in pieces if room), 1, WRITE)
    return scatter(thread, pieces, file.read(size))


def _within_limit(thread: Thread, file: File, content: memoryview, offset: int | None = None) -> memoryview:
    """What the process's limit on the size of files lets it write."""
    if (limit := thread.process.limit(SIZE_LIMIT)) == UNLIMITED or not (content and stat.S_ISREG(file.mode)):
        return content
    if file.flags & APPEND:
        offset = file.status()["size"]
    start = os.lseek(_seekable(file), 0, os.SEEK_CUR) if offset is None else offset
    require_size(thread, start + 1)
    return content[: limit - start]


def require_size(thread: Thread, size: int) -> None:
    if size > thread.process.limit(SIZE_LIMIT):
        thread.send(Pending(SIGXFSZ))
        fail(errno.EFBIG)


def send_all(
    thread: Thread, file: File, content: memoryview, flags: int = 0, rights: Sequence[File] = ()
) -> Blocking[int]:
    require(file.flags & ACCESS != READ_ONLY, errno.EBADF)
    deadline = thread.linux.now if file.flags & NONBLOCK or flags & DONT_WAIT else None
    content, written = _within_limit(thread, file, content), 0
    is_empty_message = not content and isinstance(file, PipeEnd) and file.kind in (DATAGRAMS, SEQUENCE)

    def has_room() -> bool:
        return file.has_room(len(content) - written)

    def what() -> str:
        return f"room in {describe_file(thread.linux, file)}"

    try:
        while written < len(content) or is_empty_message:
            require((yield from wait_until(thread, has_room, what, file.changes, deadline)), errno.EAGAIN)
            rest, is_empty_message = content[written:], False
            written += file.write(rest, rights) if isinstance(file, PipeEnd) and not written else file.write(rest)
    except OSError as error:
        if error.errno == errno.EPIPE and not flags & NO_SIGNAL:
            thread.send(Pending(SIGPIPE, FROM_USER, thread.process.id))
        if not written:
            raise
    return written


@call()
def read(thread: Thread, file: File, address: int, size: int) -> Blocking[int]:
    return _read(thread, file, [(address, size)])


@call()
def write(thread: Thread, file: File, address: int, size: int) -> Blocking[int]:
    return send_all(thread, file, memoryview(thread.read(address, min(size, _MOST_BYTES))))


@call()
def readv(thread: Thread, file: File, address: int, count: Int) -> Blocking[int]:
    return _read(thread, file, load_pieces(thread, address, count))


@call()
def writev(thread: Thread, file: File, address: int, count: Int) -> Blocking[int]:
    return send_all(thread, file, gather(thread, load_pieces(thread, address, count)))


def _seekable(file: File) -> int:
    return on_host(file, errno.ESPIPE).descriptor


def _write_at(thread: Thread, file: File, pieces: Pieces, offset: int) -> int:
    return os.pwrite(_seekable(file), _within_limit(thread, file, gather(thread, pieces), offset), offset)


def _joined(thread: Thread, low: int, high: int) -> int:
    return low if thread.abi.word == 8 else high << 32 | low


@call()
def pread64(thread: Thread, file: File, address: int, size: int, offset: Int64) -> int:
    return scatter(thread, [(address, size)], os.pread(_seekable(file), min(size, _MOST_BYTES), offset))


@call()
def pwrite64(thread: Thread, file: File, address: int, size: int, offset: Int64) -> int:
    return _write_at(thread, file, [(address, size)], offset)


@call()
def preadv(thread: Thread, file: File, address: int, count: Int, low: int, high: int) -> int:
    pieces = load_pieces(thread, address, count)
    return scatter(thread, pieces, os.pread(_seekable(file), size_of(pieces), _joined(thread, low, high)))


@call()
def pwritev(thread: Thread, file: File, address: int, count: Int, low: int, high: int) -> int:
    return _write_at(thread, file, load_pieces(thread, address, count), _joined(thread, low, high))


@call("sendfile", "sendfile64")
def sendfile(thread: Thread, sink: File, source: File, offset_address: int, size: int) -> Blocking[int]:
    require(stat.S_ISREG(source.mode))
    descriptor, layout = _seekable(source), "int64" if thread.call_name.endswith("64") else "word"
    offset = thread.load_value(layout, offset_address) if offset_address else os.lseek(descriptor, 0, os.SEEK_CUR)
    sent = yield from send_all(thread, sink, memoryview(os.pread(descriptor, min(size, 1 << 24), offset)))
    if offset_address:
        thread.store(layout, offset_address, value=offset + sent)
    else:
        os.lseek(descriptor, sent, os.SEEK_CUR)
    return sent


@call()
def copy_file_range(thread: Thread) -> None:
    """Linux refuses it between file systems too, so its callers know how to do without."""
    fail(errno.EXDEV)


@call()
def lseek(thread: Thread, file: File, offset: Long, whence: Int) -> int:
    if not stat.S_ISDIR(file.mode):
        return os.lseek(_seekable(file), offset, whence)
    file.position = max(offset + file.position * (whence == os.SEEK_CUR), 0)
    if not file.position:
        file.entries = None
    return file.position


@call("_llseek")
def llseek(thread: Thread, file: File, high: Int, low: int, result: int, whence: Int) -> None:
    thread.store("int64", result, value=lseek(thread, file, high << 32 | low, whence))


@call()
def ftruncate(thread: Thread, file: File, size: Long) -> None:
    require_size(thread, size)
    os.ftruncate(on_host(file).descriptor, size)
    thread.linux.file_shrank(on_host(file).identity)


@call()
def ftruncate64(thread: Thread, file: File, size: Int64) -> None:
    ftruncate(thread, file, size)


@call()
def fallocate(thread: Thread, file: File, mode: Int, offset: Int64, size: Int64) -> None:
    require(not mode, errno.EOPNOTSUPP)
    require_size(thread, offset + size)
    os.posix_fallocate(_seekable(file), offset, size)


@call("fsync", "fdatasync")
def fsync(thread: Thread, file: File) -> None:
    os.fsync(on_host(file).descriptor)


@call("fadvise64", "fadvise64_64", "arm_fadvise64_64", "readahead", "sync", "syncfs")
def advise(thread: Thread) -> None:
    """These change only how soon the host's disk is read or written."""
