"""Clocks, sleeping and timers, all in simulated time."""

import errno
from collections.abc import Callable
from itertools import count
from signal import SIGALRM, SIGKILL, SIGPROF, SIGVTALRM, SIGXCPU

from lanewise.cpu.linux.abis.abi import SIGNALS
from lanewise.cpu.linux.calls.table import Int, OpenFlags, call, in_variant
from lanewise.cpu.linux.files import CLOSE_ON_EXEC, NONBLOCK, File, fail, require
from lanewise.cpu.linux.proc_contents import START_SECONDS, TICK_NS, UPTIME_SECONDS, mapped_bytes
from lanewise.cpu.linux.resources import CPU_LIMIT, UNLIMITED
from lanewise.cpu.linux.signals import FROM_TIMER, Pending
from lanewise.cpu.linux.tasks import Process, Thread
from lanewise.cpu.linux.timers import Timer, TimerFile
from lanewise.cpu.linux.waiting import Blocking, sleep

SECOND = 10**9
EPOCH, _UPTIME = START_SECONDS * SECOND, UPTIME_SECONDS * SECOND
REAL_TIME, MONOTONIC, _PROCESS_TIME, _THREAD_TIME = range(4)
_REAL_CLOCKS, _CLOCKS = (REAL_TIME, 5, 8, 11), 12
_ABSOLUTE, _MICROSECOND = 1, 1000
_INTERVAL_SIGNALS = (SIGALRM, SIGVTALRM, SIGPROF)
_INTERVAL_TIMERS, _LIMIT_TIMER = (-1, -2, -3), -4  # their keys among a process's timers
LASTING_TIMERS = (*_INTERVAL_TIMERS, _LIMIT_TIMER)  # through an exec
_NO_SIGNAL, _TO_THREAD = 1, 4


def load_time(thread: Thread, address: int, unit: int = 1) -> int:
    """The structure's fraction of a second counts units of so many nanoseconds."""
    layout = in_variant(thread, "time")
    time = thread.load(layout, address)
    fraction = time["fraction"] & 0xFFFF_FFFF if layout == "time64" else time["fraction"]
    require(fraction >= 0 and (fraction < SECOND or unit > 1))
    return int(time["seconds"] * SECOND + fraction * unit)


def store_time(thread: Thread, address: int, time: int, unit: int = 1) -> None:
    if address:
        thread.store(in_variant(thread, "time"), address, seconds=time // SECOND, fraction=time % SECOND // unit)


def deadline_after(thread: Thread, address: int, unit: int = 1) -> int | None:
    if not address:
        return None
    require((duration := load_time(thread, address, unit)) >= 0)
    return thread.linux.now + duration


def epoch_of(clock: int) -> int:
    return EPOCH if clock in _REAL_CLOCKS else _UPTIME


def _counts_processor_time(clock: int) -> bool:
    return clock < 0 or clock in (_PROCESS_TIME, _THREAD_TIME)


def _clock(thread: Thread, clock: int) -> Callable[[], int]:
    linux = thread.linux
    if not _counts_processor_time(clock):
        require(clock < _CLOCKS)
        return lambda: epoch_of(clock) + linux.now
    # A negative one names a process or, with this bit, a thread.
    is_threads, number = (clock & 4, ~clock >> 3) if clock < 0 else (clock == _THREAD_TIME, 0)
    owners = linux.threads if is_threads else linux.processes
    owner = owners.get(number or (thread if is_threads else thread.process).id) or fail(errno.EINVAL)
    return lambda: owner.busy_ns


def _read_clock(thread: Thread, clock: int) -> int:
    return _clock(thread, clock)()


@call("clock_gettime", "clock_gettime64")
def clock_gettime(thread: Thread, clock: Int, address: int) -> None:
    require(address, errno.EFAULT)
    store_time(thread, address, _read_clock(thread, clock))


@call("clock_getres", "clock_getres_time64")
def clock_getres(thread: Thread, clock: Int, address: int) -> None:
    _read_clock(thread, clock)
    store_time(thread, address, 1)


@call()
def gettimeofday(thread: Thread, address: int, zone: int) -> None:
    store_time(thread, address, EPOCH + thread.linux.now, _MICROSECOND)
    if zone:
        thread.write(zone, bytes(8))


@call()
def time(thread: Thread, address: int) -> int:
    seconds = (EPOCH + thread.linux.now) // SECOND
    if address:
        thread.store("word", address, value=seconds)
    return seconds


@call()
def times(thread: Thread, address: int) -> int:
    if address:
        thread.store(
            "tms", address, own=thread.process.busy_ns // TICK_NS, children=thread.process.children_ns // TICK_NS
        )
    return (_UPTIME + thread.linux.now) // TICK_NS


def store_usage(thread: Thread, address: int, time: int, process: Process) -> None:
    if address:
        seconds, microseconds = divmod(time // _MICROSECOND, SECOND // _MICROSECOND)
        thread.store(
            "rusage", address, seconds=seconds, microseconds=microseconds, resident=mapped_bytes(process) >> 10
        )


@call()
def getrusage(thread: Thread, who: Int, address: int) -> None:
    times = {-1: thread.process.children_ns, 0: thread.process.busy_ns, 1: thread.busy_ns}
    require(who in times)
    store_usage(thread, address, times[who], thread.process)


@call("nanosleep", clock=MONOTONIC, flags=0)
@call("clock_nanosleep", "clock_nanosleep_time64")
def nanosleep(thread: Thread, clock: Int, flags: Int, address: int, remainder: int) -> Blocking[None]:
    require((duration := load_time(thread, address)) >= 0)
    require(clock != _THREAD_TIME)
    read = _clock(thread, clock)
    end = duration + (0 if flags & _ABSOLUTE else read())
    try:
        while (left := end - read()) > 0:
            yield from sleep(
                thread, "its sleep to end", thread.linux.now + max(left, TICK_NS * _counts_processor_time(clock))
            )
    except InterruptedError:
        store_time(thread, 0 if flags & _ABSOLUTE else remainder, max(end - read(), 0))
        raise


def _interval_timer(thread: Thread, which: int) -> Timer:
    require(which in range(len(_INTERVAL_TIMERS)))
    process, clock = thread.process, _clock(thread, _PROCESS_TIME if which else MONOTONIC)
    timer = Timer(thread.linux, lambda _: process.send(Pending(_INTERVAL_SIGNALS[which])), clock)
    return process.timers.setdefault(_INTERVAL_TIMERS[which], timer)


def watch_cpu_limit(process: Process) -> None:
    """From the soft limit on there is a signal each second, and the hard one kills."""

    def expire(_: int) -> None:
        process.send(Pending(SIGKILL if process.busy_ns >= process.limits[CPU_LIMIT][1] * SECOND else SIGXCPU))

    if (limit := process.limit(CPU_LIMIT)) != UNLIMITED or _LIMIT_TIMER in process.timers:
        timer = process.timers.setdefault(_LIMIT_TIMER, Timer(process.linux, expire, lambda: process.busy_ns))
        timer.set(None if limit == UNLIMITED else limit * SECOND, SECOND)


def _exchange(thread: Thread, timer: Timer, new: int, old: int, unit: int, is_absolute: bool = False) -> None:
    size = thread.abi.layouts[in_variant(thread, "time")].size
    before = timer.interval, timer.remaining
    if new:
        interval, value = load_time(thread, new, unit), load_time(thread, new + size, unit)
        require(interval >= 0 and value >= 0)
        timer.set(value + (0 if is_absolute else timer.read()) if value else None, interval)
    for index, each in enumerate(before if old else ()):
        store_time(thread, old + index * size, each, unit)


@call("getitimer", new=0)
@call("setitimer")
def setitimer(thread: Thread, which: Int, new: int, old: int) -> None:
    _exchange(thread, _interval_timer(thread, which), new, old, _MICROSECOND)


@call()
def alarm(thread: Thread, seconds: int) -> int:
    timer, seconds = _interval_timer(thread, 0), seconds & 0xFFFF_FFFF
    remaining = timer.remaining
    timer.set(timer.read() + seconds * SECOND if seconds else None, 0)
    return -(-remaining // SECOND)


@call()
def timer_create(thread: Thread, clock: Int, address: int, result: int) -> None:
    process = thread.process
    number = next(number for number in count() if number not in process.timers)
    event = thread.load("sigevent", address) if address else {"value": number, "signal": SIGALRM, "notify": 0}

    def expire(_: int) -> None:
        target = thread.linux.threads.get(event["thread"]) if event["notify"] == _TO_THREAD else process
        if target and event["notify"] != _NO_SIGNAL:
            target.send(Pending(thread.abi.signals.ours(event["signal"]), FROM_TIMER, number, event["value"]))

    require(event["notify"] == _NO_SIGNAL or 0 < event["signal"] <= SIGNALS)
    thread.store("int", result, value=number)
    process.timers[number] = Timer(thread.linux, expire, _clock(thread, clock))


@call("timer_gettime", "timer_gettime64", flags=0, new=0)
@call("timer_settime", "timer_settime64")
def timer_settime(thread: Thread, number: Int, flags: Int, new: int, old: int) -> None:
    require(number >= 0 and number in thread.process.timers)
    _exchange(thread, thread.process.timers[number], new, old, 1, bool(flags & _ABSOLUTE))


@call()
def timerfd_create(thread: Thread, clock: Int, flags: OpenFlags) -> int:
    require(not _counts_processor_time(clock) and not flags & ~(NONBLOCK | CLOSE_ON_EXEC))
    return thread.process.descriptors.add(
        TimerFile(thread.linux, _clock(thread, clock), flags, thread.abi.order), flags
    )


@call("timerfd_gettime", "timerfd_gettime64", flags=0, new=0)
@call("timerfd_settime", "timerfd_settime64")
def timerfd_settime(thread: Thread, file: File, flags: Int, new: int, old: int) -> None:
    if not isinstance(file, TimerFile) or flags not in range(4):
        fail(errno.EINVAL)
    _exchange(thread, file.timer, new, old, 1, bool(flags & _ABSOLUTE))
    if new:
        file.expiries = 0


@call()
def timer_delete(thread: Thread, number: Int) -> None:
    require(number >= 0 and number in thread.process.timers)
    thread.process.timers.pop(number).set(None, 0)
