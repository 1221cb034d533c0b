"""Opening, making, renaming and removing files."""

import errno
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from lanewise.cpu.linux import proc_contents, procfs
from lanewise.cpu.linux.calls.clocks import load_time
from lanewise.cpu.linux.calls.table import EMPTY_PATH, LEAVE_LINK, Int, Int64, Long, OpenFlags, Place, call, in_variant
from lanewise.cpu.linux.calls.transfers import require_size
from lanewise.cpu.linux.files import (
    ACCESS,
    CREATE,
    NONBLOCK,
    READ_ONLY,
    TRUNCATE,
    WRITE_ONLY,
    File,
    HostFile,
    host_flags,
    memory_file,
    on_host,
    require,
)
from lanewise.cpu.linux.pipes import Pipe, PipeEnd
from lanewise.cpu.linux.tasks import Thread
from lanewise.cpu.linux.waiting import Blocking, wait_until

_REMOVE_FOLDER, _FOLLOW_LINK, _NO_REPLACE = 0x200, 0x400, 1
_TIME_NOW, _TIME_OMITTED = (1 << 30) - 1, (1 << 30) - 2


@contextmanager
def _creating(thread: Thread) -> Iterator[None]:
    ours = os.umask(thread.process.umask)
    try:
        yield
    finally:
        os.umask(ours)


@call("open", "openat")
@call("creat", flags=CREATE | WRITE_ONLY | TRUNCATE)
def open_file(thread: Thread, place: Place, flags: OpenFlags, mode: int) -> Blocking[int]:
    found, name = place.find(), place.absolute
    if isinstance(found, PipeEnd) and not found.is_socket:  # by its name in /proc
        file: File = _end_of(found.pipes[0], flags)
    elif isinstance(found, File):
        file = found
        if not file.users:
            file.flags = flags
    elif not isinstance(found, bytes):
        require(flags & ACCESS == READ_ONLY, errno.EACCES)
        if isinstance(found, Mapping):
            file = procfs.Folder(name, flags, list(found))
        else:
            file = memory_file(name, flags, os.fsencode(str(found)))
    elif pipe := _named_pipe(thread, found):
        file = yield from _open_pipe(thread, pipe, flags, name)
    else:
        with _creating(thread):
            file = HostFile(found, flags, os.open(found, host_flags(flags), mode & 0o7777))
        if flags & TRUNCATE:
            thread.linux.file_shrank(file.identity)
    return thread.process.descriptors.add(file, flags)


def _named_pipe(thread: Thread, path: bytes) -> Pipe | None:
    """One that a simulated program made. Any other has its other end outside."""
    with suppress(OSError):
        if thread.linux.named_pipes and stat.S_ISFIFO((status := os.stat(path)).st_mode):
            return thread.linux.named_pipes.get((status.st_dev, status.st_ino))
    return None


def _end_of(pipe: Pipe, flags: int) -> PipeEnd:
    return PipeEnd(None if flags & ACCESS == WRITE_ONLY else pipe, None if flags & ACCESS == READ_ONLY else pipe, flags)


def _open_pipe(thread: Thread, pipe: Pipe, flags: int, name: bytes) -> Blocking[File]:
    require(flags & ACCESS != WRITE_ONLY or pipe.readers or not flags & NONBLOCK, errno.ENXIO)
    end = _end_of(pipe, flags)
    seen = pipe.changed.changes

    def has_partner() -> object:
        return flags & NONBLOCK or (pipe.readers and pipe.writers) or pipe.changed.changes != seen

    try:
        yield from wait_until(thread, has_partner, f"the other end of {os.fsdecode(name)} to be opened", end.changes)
    except BaseException:
        end.release()
        raise
    return end


@call("mknod", "mknodat")
def mknod(thread: Thread, place: Place, mode: int) -> None:
    require(stat.S_IFMT(mode) in (0, stat.S_IFREG, stat.S_IFIFO), errno.EPERM)
    with _creating(thread):
        os.mknod(path := place.on_host(), mode & 0xFFFF)
    if stat.S_ISFIFO(mode):
        status = os.stat(path)
        thread.linux.named_pipes[status.st_dev, status.st_ino] = thread.linux.new_pipe()


@call("mkdir", "mkdirat")
def mkdir(thread: Thread, place: Place, mode: int) -> None:
    with _creating(thread):
        os.mkdir(place.on_host(), mode & 0o7777)


@call("unlink", flags=0)
@call("rmdir", flags=_REMOVE_FOLDER)
@call("unlinkat")
def unlink(thread: Thread, place: Place, flags: Int) -> None:
    require(not flags & ~_REMOVE_FOLDER)
    (os.rmdir if flags & _REMOVE_FOLDER else os.unlink)(place.on_host())


@call("rename", "renameat", flags=0)
@call("renameat2")
def rename(thread: Thread, old: Place, new: Place, flags: Int) -> None:
    require(not flags & ~_NO_REPLACE)
    require(not flags or not os.path.lexists(new.on_host()), errno.EEXIST)
    before = os.path.realpath(old.on_host())
    os.rename(old.on_host(), new.on_host())
    if not os.path.lexists(before):
        _follow_folder(thread, before, os.path.realpath(new.on_host()))


def _follow_folder(thread: Thread, old: bytes, new: bytes) -> None:
    """Working folders and open folders are known by their paths."""

    def renamed(path: bytes) -> bytes:
        return new + path[len(old) :] if (path + b"/").startswith(old + b"/") else path

    for process in thread.linux.processes.values():
        process.folder = renamed(process.folder)
        for file in process.descriptors.files.values():
            file.name = renamed(file.name)


@call("link", flags=0)
@call("linkat")
def link(thread: Thread, old: Place, new: Place, flags: Int) -> None:
    require(not flags & ~(_FOLLOW_LINK | EMPTY_PATH))
    source = old.on_host(flags)
    os.link(os.path.realpath(source) if flags & _FOLLOW_LINK else source, new.on_host(), follow_symlinks=False)


@call("symlink", "symlinkat")
def symlink(thread: Thread, target: bytes, place: Place) -> None:
    os.symlink(target, place.on_host())


@call("readlink", "readlinkat")
def readlink(thread: Thread, place: Place, address: int, size: Int) -> int:
    found = proc_contents.find(thread, place.absolute)
    if isinstance(found, bytes):
        target = os.readlink(found)
    else:
        require(isinstance(found, procfs.Link | PipeEnd))
        target = found.target if isinstance(found, procfs.Link) else getattr(found, "name", b"")
    require(size > 0)
    thread.write(address, target[:size])
    return len(target[:size])


@call()
def getcwd(thread: Thread, address: int, size: int) -> int:
    text = thread.process.folder + b"\0"
    require(len(text) <= size, errno.ERANGE)
    thread.write(address, text)
    return len(text)


@call()
def chdir(thread: Thread, place: Place) -> None:
    found = place.find(EMPTY_PATH * (thread.call_name == "fchdir"))
    path = found.name if isinstance(found, File) else found
    if isinstance(path, bytes):
        os.stat(path + b"/.")
        thread.process.folder = os.path.realpath(path)
    else:
        require(isinstance(path, Mapping), errno.ENOTDIR)
        thread.process.folder = os.path.normpath(place.absolute)


@call()
def fchdir(thread: Thread, descriptor: Int) -> None:
    chdir(thread, Place(thread, descriptor, b""))


@call()
def umask(thread: Thread, mask: int) -> int:
    old, thread.process.umask = thread.process.umask, mask & 0o777
    return old


@call("chmod", "fchmodat", flags=0)
@call("fchmodat2")
def chmod(thread: Thread, place: Place, mode: int, flags: Int) -> None:
    require(place.follows(flags) or not os.path.islink(place.on_host()), errno.EOPNOTSUPP)
    os.chmod(place.on_host(flags), mode & 0o7777)


@call()
def fchmod(thread: Thread, file: File, mode: int) -> None:
    os.fchmod(on_host(file).descriptor, mode & 0o7777)


@call("chown", "chown32", flags=0)
@call("lchown", "lchown32", flags=LEAVE_LINK)
@call("fchownat")
def chown(thread: Thread, place: Place, user: Int, group: Int, flags: Int) -> None:
    os.chown(place.on_host(flags), user, group, follow_symlinks=place.follows(flags))


@call("fchown", "fchown32")
def fchown(thread: Thread, file: File, user: Int, group: Int) -> None:
    os.fchown(on_host(file).descriptor, user, group)


@call()
def truncate(thread: Thread, place: Place, size: Long) -> None:
    require_size(thread, size)
    os.truncate(path := place.on_host(), size)
    status = os.stat(path)
    thread.linux.file_shrank((status.st_dev, status.st_ino))


@call()
def truncate64(thread: Thread, place: Place, size: Int64) -> None:
    truncate(thread, place, size)


@call("utimensat", "utimensat_time64")
def utimensat(thread: Thread, place: Place, address: int, flags: Int) -> None:
    """To a file, now is the host's time, as it is when the file is written."""
    path, follows, layout = place.on_host(flags | EMPTY_PATH), place.follows(flags), in_variant(thread, "time")
    kinds = [each["fraction"] & 0xFFFF_FFFF for each in thread.load_array(layout, address, 2 * bool(address))]
    old = os.stat(path, follow_symlinks=follows)
    if not address or _TIME_NOW in kinds:
        os.utime(path, follow_symlinks=follows)
    if address and set(kinds) != {_TIME_NOW}:
        new, size = os.stat(path, follow_symlinks=follows), thread.abi.layouts[layout].size
        accessed, modified = (
            getattr(new if kind == _TIME_NOW else old, name)
            if kind in (_TIME_NOW, _TIME_OMITTED)
            else load_time(thread, address + index * size)
            for index, (kind, name) in enumerate(zip(kinds, ("st_atime_ns", "st_mtime_ns"), strict=True))
        )
        os.utime(path, ns=(accessed, modified), follow_symlinks=follows)
