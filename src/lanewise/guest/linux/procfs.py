"""The paths that are not the host's: all of /proc and /sys, and the parts of /dev that would differ between runs."""

import errno
import os
import stat
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from lanewise.guest.linux.files import Entry, File, HostFile, RandomFile, fail

if TYPE_CHECKING:
    from lanewise.guest.linux.kernel import Linux
    from lanewise.guest.linux.tasks import Process, Thread

MEMORY_BYTES = 16 << 30
RELEASE, VERSION = "6.1.0", "#1 Lanewise"
_FEATURES = "fpu tsc cx8 cmov mmx fxsr sse sse2 syscall lm pni ssse3 cx16 sse4_1 sse4_2 popcnt lahf_lm"
_ALIASES = {b"/dev/fd": b"", b"/dev/stdin": b"/0", b"/dev/stdout": b"/1", b"/dev/stderr": b"/2"}


class Link(NamedTuple):
    target: bytes


Found: TypeAlias = "bytes | str | Link | File | Mapping[str, Found | Callable[[], Found]]"
"""A path on the host, a text, a link to a path on the host, an open file, or a folder whose entries may be lazy."""


class Folder(File):
    mode = stat.S_IFDIR | 0o555

    def __init__(self, name: bytes, flags: int, names: list[str]) -> None:
        super().__init__(os.path.normpath(name), flags)
        self._names = names

    def listing(self) -> list[Entry]:
        """glibc counts only those processors that are listed as folders."""
        return [
            Entry(name.encode(), inode, stat.S_IFDIR * (name.startswith("cpu") and name[3:].isdigit()))
            for inode, name in enumerate((".", "..", *self._names), 1)
        ]


def find(thread: "Thread", path: bytes) -> Found:
    """What is at an absolute path."""
    normal = b"/" + os.path.normpath(path).lstrip(b"/")
    if normal in (b"/dev/random", b"/dev/urandom"):
        return RandomFile(normal, 0, thread.linux.random.randbytes)
    if normal.startswith(b"/dev/fd/"):
        normal = b"/proc/self" + normal[4:]
    elif normal in _ALIASES:
        normal = b"/proc/self/fd" + _ALIASES[normal]
    _, top, *names = normal.split(b"/")
    if top not in (b"proc", b"sys"):
        return thread.linux.substitute(normal) or path
    return descend(_proc(thread) if top == b"proc" else _sys(thread.linux), names)


def descend(found: Found, names: list[bytes]) -> Found:
    for name in names:
        if isinstance(found, bytes | Link):
            found = (found.target if isinstance(found, Link) else found) + b"/" + name
        elif isinstance(found, Mapping):
            entry = found[key] if (key := os.fsdecode(name)) in found else fail(errno.ENOENT)
            found = entry() if callable(entry) else entry
        else:
            fail(errno.ENOTDIR)
    return found


def _proc(thread: "Thread") -> Found:
    linux, kilobytes = thread.linux, MEMORY_BYTES >> 10
    cpus, idle = range(linux.cpus), " 0" * 10
    return {
        **{str(pid): _lazily(process) for pid, process in linux.processes.items() if process.threads},
        "self": _lazily(thread.process),
        "thread-self": _lazily(thread.process),
        "cpuinfo": lambda: "".join(_processor(linux, cpu) for cpu in cpus),
        "stat": lambda: f"cpu {idle}\n" + "".join(f"cpu{cpu}{idle}\n" for cpu in cpus) + "intr 0\n",
        "meminfo": "".join(f"Mem{name}: {kilobytes} kB\n" for name in ("Total", "Free", "Available")),
        "loadavg": "0.00 0.00 0.00 1/1 1\n",
        "uptime": f"{linux.now / 1e9:.2f} 0.00\n",
        "version": f"Linux version {RELEASE} (Lanewise)\n",
        "mounts": b"/proc/mounts",
    }


def _processor(linux: "Linux", cpu: int) -> str:
    fields = {
        "processor": cpu,
        "model name": "Lanewise",
        "cpu MHz": f"{linux.clock_mhz:.3f}",
        "physical id": 0,
        "siblings": linux.cpus,
        "core id": cpu // linux.threads_per_core,
        "cpu cores": linux.cpus // linux.threads_per_core,
        "flags": _FEATURES,
    }
    return "".join(f"{name}\t: {value}\n" for name, value in fields.items()) + "\n"


def _lazily(process: "Process") -> Callable[[], Found]:
    files = process.descriptors.files
    return lambda: {
        "exe": Link(process.image.path),
        "cwd": Link(process.folder),
        "root": Link(b"/"),
        "comm": f"{process.name}\n",
        "cmdline": "".join(f"{os.fsdecode(argument)}\0" for argument in process.image.arguments),
        "maps": process.image.describe_mappings,
        "status": f"Name:\t{process.name}\nPid:\t{process.id}\nThreads:\t{len(process.threads)}\n"
        f"Cpus_allowed_list:\t0-{process.linux.cpus - 1}\n",
        "fd": {str(number): file.path if isinstance(file, HostFile) else file for number, file in files.items()},
        "task": {str(thread.id): {"comm": f"{thread.name}\n"} for thread in process.threads},
        "mounts": b"/proc/mounts",
        "mountinfo": b"/proc/self/mountinfo",
    }


def _sys(linux: "Linux") -> Found:
    def listed(first: int, count: int) -> str:
        return f"{first}\n" if count == 1 else f"{first}-{first + count - 1}\n"

    def processor(cpu: int) -> Found:
        core, threads = cpu // linux.threads_per_core, linux.threads_per_core
        topology = {
            "core_id": f"{core}\n",
            "physical_package_id": "0\n",
            "thread_siblings_list": listed(core * threads, threads),
            "core_siblings_list": every,
        }
        return {"online": "1\n", "topology": topology}

    every = listed(0, linux.cpus)
    cpus = {f"cpu{cpu}": processor(cpu) for cpu in range(linux.cpus)}
    return {"devices": {"system": {"cpu": {"online": every, "possible": every, "present": every, **cpus}}}}
