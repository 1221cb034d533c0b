"""Who the user is, what the machine is, and what a process may use."""

import errno
import os

from lanewise.cpu.linux.calls.clocks import watch_cpu_limit
from lanewise.cpu.linux.calls.table import Int, call
from lanewise.cpu.linux.files import require
from lanewise.cpu.linux.proc_contents import MEMORY_BYTES, RELEASE, UPTIME_SECONDS, VERSION
from lanewise.cpu.linux.resources import FILE_LIMIT, UNLIMITED
from lanewise.cpu.linux.tasks import Thread

_RESOURCES, _MOST_RANDOM_BYTES, _UNIT = 16, 1 << 25, 4096


def _own_id(thread: Thread) -> int:
    """The user's or the group's, as the call's name says."""
    return os.geteuid() if "uid" in thread.call_name else os.getegid()


def _variants(*verbs: str) -> list[str]:
    return [f"{verb}{kind}{width}" for verb in verbs for kind in ("uid", "gid") for width in ("", "32")]


@call(*_variants("get", "gete"))
def get_id(thread: Thread) -> int:
    return _own_id(thread)


@call(*_variants("getres"))
def get_ids(thread: Thread, real: int, effective: int, saved: int) -> None:
    for address in (real, effective, saved):
        thread.store("int", address, value=_own_id(thread))


@call(*_variants("set"), effective=-1, saved=-1)
@call(*_variants("setre"), saved=-1)
@call(*_variants("setres"))
def set_ids(thread: Thread, real: Int, effective: Int, saved: Int) -> None:
    require({real, effective, saved} <= {-1, _own_id(thread)}, errno.EPERM)


@call("getgroups", "getgroups32")
def getgroups(thread: Thread, room: Int, address: int) -> int:
    groups = os.getgroups()
    require(not room or room >= len(groups))
    for index, group in enumerate(groups if room else ()):
        thread.store("int", address + 4 * index, value=group)
    return len(groups)


@call()
def uname(thread: Thread, address: int) -> None:
    names = {"system": "Linux", "node": "lanewise", "release": RELEASE, "version": VERSION}
    names["machine"] = thread.abi.machine
    thread.store("utsname", address, **{key: name.encode() for key, name in names.items()})


@call()
def sysinfo(thread: Thread, address: int) -> None:
    linux, units = thread.linux, MEMORY_BYTES // _UNIT
    thread.store(
        "sysinfo",
        address,
        uptime=UPTIME_SECONDS + linux.now // 10**9,
        total=units,
        free=units,
        processes=len(linux.threads),
        unit=_UNIT,
    )


@call()
def getrandom(thread: Thread, address: int, size: int, flags: Int) -> int:
    require(flags in range(6))
    thread.write(address, content := thread.linux.random.randbytes(min(size, _MOST_RANDOM_BYTES)))
    return len(content)


@call("getrlimit", "ugetrlimit", process=0, new=0, layout="rlimit")
@call("setrlimit", process=0, old=0, layout="rlimit")
@call("prlimit64", layout="rlimit64")
def prlimit(thread: Thread, process: Int, resource: Int, new: int, old: int, layout: str) -> None:
    """Those on memory, files and processor time hold, and the stack's does from the next exec."""
    limits, resource = thread.process.limits, thread.abi.resources.ours(resource)
    require(process in (0, thread.process.id), errno.EPERM)
    require(0 <= resource < _RESOURCES)
    soft, hard = limits.get(resource, (UNLIMITED, UNLIMITED))
    if new:
        asked = thread.load(layout, new)
        infinity = (1 << 4 * thread.abi.layouts[layout].size) - 1
        new_soft, new_hard = (UNLIMITED if asked[each] == infinity else asked[each] for each in ("soft", "hard"))
        require(new_soft <= new_hard)
        require(new_hard <= hard, errno.EPERM)
        limits[resource] = new_soft, new_hard
        if resource == FILE_LIMIT:
            thread.process.descriptors.limit = new_soft
        watch_cpu_limit(thread.process)
    if old:
        thread.store(layout, old, soft=soft, hard=hard)
