"""A thread's own storage, its end, and where it runs."""

import errno

from lanewise.cpu.engine.context import THREAD_SEGMENTS
from lanewise.cpu.linux.abis import I386
from lanewise.cpu.linux.abis.abi import SIGNALS
from lanewise.cpu.linux.calls.table import Int, call
from lanewise.cpu.linux.files import fail, require
from lanewise.cpu.linux.tasks import EXITED, Thread
from lanewise.model.text import only_printable

_SET_GS, _SET_FS, _GET_FS, _GET_GS = range(0x1001, 0x1005)
_SET_ORPHAN_SIGNAL, _GET_ORPHAN_SIGNAL = 1, 2
_REAL_TIME_POLICIES, _POLICIES = (1, 2), (0, 1, 2, 3, 5, 6)
_OF_PROCESS, _OF_GROUP = 0, 1
_SET_NAME, _GET_NAME, _NAME_BYTES = 15, 16, 16


@call("set_thread_area", "set_tls")
def set_storage(thread: Thread, address: int) -> None:
    if thread.abi is not I386:
        thread.context.set_thread_pointer(address)
        return
    segment = thread.load("user_desc", address)
    if segment["entry"] == -1:
        free = [each for each in THREAD_SEGMENTS if each not in thread.context.segments]
        require(free, errno.ESRCH)
        segment["entry"] = free[0]
        thread.store("int", address, value=segment["entry"])
    require(segment["entry"] in THREAD_SEGMENTS)
    thread.context.set_segment(segment["entry"], segment["base"])


@call()
def arch_prctl(thread: Thread, operation: Int, address: int) -> None:
    require(thread.abi.word == 8 and operation in (_SET_GS, _SET_FS, _GET_FS, _GET_GS))
    register = "fs_base" if operation in (_SET_FS, _GET_FS) else "gs_base"
    if operation in (_SET_GS, _SET_FS):
        thread.context[register] = address
    else:
        thread.store("word", address, value=thread.context[register])


@call()
def set_tid_address(thread: Thread, address: int) -> int:
    thread.cleared_at_exit = address
    return thread.id


@call()
def gettid(thread: Thread) -> int:
    return thread.id


@call("exit")
def exit_thread(thread: Thread, status: Int) -> None:
    if len(thread.process.threads) == 1:
        thread.process.end(EXITED, status & 0xFF)
    else:
        thread.end()


@call()
def prctl(thread: Thread, operation: Int, address: int) -> None:
    if operation == _SET_NAME:
        name = thread.image.space.read_string(address, _NAME_BYTES - 1).decode(errors="replace")
        thread.name = only_printable(name)
    elif operation == _SET_ORPHAN_SIGNAL:
        require(address <= SIGNALS)
        thread.process.orphan_signal = thread.abi.signals.ours(address)
    elif operation == _GET_ORPHAN_SIGNAL:
        thread.store("int", address, value=thread.abi.signals.theirs(thread.process.orphan_signal))
    else:
        require(operation == _GET_NAME)
        thread.write(address, thread.name.encode(errors="replace")[: _NAME_BYTES - 1].ljust(_NAME_BYTES, b"\0"))


def _named(thread: Thread, number: int) -> Thread:
    return thread.linux.threads.get(number or thread.id) or fail(errno.ESRCH)


@call()
def sched_yield(thread: Thread) -> None:
    thread.is_spinning = True


@call()
def sched_getaffinity(thread: Thread, number: Int, room: Int, address: int) -> int:
    word = thread.abi.word
    size = -(-thread.linux.cpus // (8 * word)) * word
    require(room >= size and room % word == 0)
    thread.write(address, thread.abi.pack_bits(sum(1 << cpu for cpu in _named(thread, number).affinity), size))
    return size


@call()
def sched_setaffinity(thread: Thread, number: Int, size: Int, address: int) -> None:
    bits = thread.abi.unpack_bits(thread.read(address, size))
    require(cpus := [cpu for cpu in range(thread.linux.cpus) if bits >> cpu & 1])
    _named(thread, number).pin(cpus)


@call()
def getcpu(thread: Thread, cpu: int, node: int) -> None:
    for address, value in ((cpu, thread.cpu), (node, 0)):
        if address:
            thread.store("int", address, value=value)


@call()
def sched_getscheduler(thread: Thread, number: Int) -> None:
    """All threads have the usual policy."""
    _named(thread, number)


@call("sched_get_priority_min", real_time=1)
@call("sched_get_priority_max", real_time=99)
def priority_range(thread: Thread, policy: Int, real_time: int) -> int:
    require(policy in _POLICIES)
    return real_time * (policy in _REAL_TIME_POLICIES)


@call()
def sched_setparam(thread: Thread, number: Int, address: int) -> None:
    require(not thread.load_value("int", address))


def _with_priority(thread: Thread, kind: int, number: int) -> list[Thread]:
    require(kind in range(3))
    if kind == _OF_PROCESS:
        return [_named(thread, number)]
    everyone, group = thread.linux.threads.values(), number or thread.process.group
    return [each for each in everyone if kind != _OF_GROUP or each.process.group == group] or fail(errno.ESRCH)


@call()
def getpriority(thread: Thread, kind: Int, number: Int) -> int:
    return 20 - min(each.niceness for each in _with_priority(thread, kind, number))


@call()
def setpriority(thread: Thread, kind: Int, number: Int, niceness: Int) -> None:
    """It is remembered, but threads take turns whatever it is."""
    for each in _with_priority(thread, kind, number):
        each.niceness = max(-20, min(niceness, 19))


@call()
def nice(thread: Thread, change: Int) -> None:
    setpriority(thread, _OF_PROCESS, 0, thread.niceness + change)


@call()
def sched_getparam(thread: Thread, number: Int, address: int) -> None:
    thread.store("int", address, value=0)


@call()
def sched_setscheduler(thread: Thread, number: Int, policy: Int, address: int) -> None:
    require(not policy, errno.EPERM)
    sched_setparam(thread, number, address)
