"""What there is to know of files and folders."""

import errno
import os
import stat
from collections.abc import Mapping

from lanewise.cpu.linux.calls.table import EMPTY_PATH, LEAVE_LINK, Int, Place, call, in_variant
from lanewise.cpu.linux.files import File, HostFile, Status, fail, require, simulated_status, status_of
from lanewise.cpu.linux.tasks import Thread

_BASIC_FIELDS, _EFFECTIVE = 0x7FF, 0x200
_FILE_SYSTEM_FIELDS = ("bsize", "frsize", "blocks", "bfree", "bavail", "files", "ffree", "namemax", "flag")
_VALID_FLAGS = 0x20


def _status(place: Place, flags: int) -> Status:
    found = place.find(flags)
    if isinstance(found, bytes):
        return status_of(os.stat(found, follow_symlinks=place.follows(flags)))
    if isinstance(found, File):
        return found.status()
    return simulated_status(stat.S_IFDIR | 0o555 if isinstance(found, Mapping) else stat.S_IFREG | 0o444)


@call("stat", "stat64", flags=0)
@call("lstat", "lstat64", flags=LEAVE_LINK)
@call("newfstatat", "fstatat64")
def stat_path(thread: Thread, place: Place, address: int, flags: Int) -> None:
    thread.store(in_variant(thread, "stat"), address, **_status(place, flags))


@call("fstat", "fstat64")
def fstat(thread: Thread, file: File, address: int) -> None:
    thread.store(in_variant(thread, "stat"), address, **file.status())


@call()
def statx(thread: Thread, place: Place, flags: Int, wanted: int, address: int) -> None:
    status = _status(place, flags)
    for name in ("dev", "rdev"):
        status |= {f"{name}_major": os.major(status.get(name, 0)), f"{name}_minor": os.minor(status.get(name, 0))}
    thread.store("statx", address, mask=_BASIC_FIELDS, **status)


@call("access", "faccessat", flags=0)
@call("faccessat2")
def access(thread: Thread, place: Place, mode: Int, flags: Int) -> None:
    status, found = _status(place, flags), place.find(flags)
    if isinstance(found, bytes):
        allowed = os.access(found, mode, effective_ids=bool(flags & _EFFECTIVE), follow_symlinks=place.follows(flags))
    else:
        allowed = status["mode"] >> 6 & mode == mode
    require(allowed, errno.EACCES)


@call("statfs", size=0)
@call("statfs64")
def statfs(thread: Thread, place: Place, size: int, address: int) -> None:
    found = place.find(EMPTY_PATH * thread.call_name.startswith("f"))
    fields = {"bsize": 4096, "frsize": 4096, "namemax": 255, "flag": 0}
    if isinstance(found, bytes | HostFile):
        host = os.statvfs(found if isinstance(found, bytes) else found.descriptor)
        fields = {name: getattr(host, f"f_{name}") for name in _FILE_SYSTEM_FIELDS}
    fields["flag"] |= _VALID_FLAGS
    thread.store(in_variant(thread, "statfs"), address, **fields)


@call("fstatfs", size=0)
@call("fstatfs64")
def fstatfs(thread: Thread, descriptor: Int, size: int, address: int) -> None:
    statfs(thread, Place(thread, descriptor, b""), size, address)


@call("getdents", layout="dirent")
@call("getdents64", layout="dirent64")
def getdents(thread: Thread, file: File, address: int, room: int, layout: str) -> int:
    if file.entries is None:
        file.entries = file.listing()
    header, content = thread.abi.layouts[layout], bytearray()
    while file.position < len(file.entries):
        name, inode, mode = file.entries[file.position]
        size, kind = header.size + len(name) + 9 & ~7, mode >> 12
        if len(content) + size > room:
            require(content)
            break
        file.position += 1
        record = header.pack(inode=inode, next=file.position, size=size, kind=kind) + name
        content += record.ljust(size - 1, b"\0") + bytes([kind])  # The older structure ends with the kind.
    thread.write(address, bytes(content))
    return len(content)


@call(*(f"{prefix}{verb}xattr" for prefix in ("", "l", "f") for verb in ("get", "set", "list", "remove")))
def extended_attributes(thread: Thread) -> None:
    fail(errno.EOPNOTSUPP)
