"""Waiting for files: poll, select and epoll."""

import errno
import select as host
from collections.abc import Callable, Sequence
from select import POLLERR, POLLHUP, POLLIN, POLLNVAL, POLLOUT, POLLPRI, POLLRDNORM, POLLWRNORM

from lanewise.cpu.linux.calls.clocks import deadline_after, store_time
from lanewise.cpu.linux.calls.signals import mask_during_call
from lanewise.cpu.linux.calls.table import Int, OpenFlags, call
from lanewise.cpu.linux.deadlock import describe_file
from lanewise.cpu.linux.files import CLOSE_ON_EXEC, READ_WRITE, File, HostFile, fail, require
from lanewise.cpu.linux.tasks import Thread
from lanewise.cpu.linux.waiting import RESTART, Blocking, WaitQueue, wait_until

_SLICE_NS, _PATIENT_SLICES = 10_000_000, 100
_ALWAYS = POLLERR | POLLHUP
_ADD, _DELETE, _CHANGE, _ONE_SHOT, _EDGE = 1, 2, 3, 1 << 30, 1 << 31


def wait_for_files(
    thread: Thread,
    files: Sequence[File],
    is_ready: Callable[[], object],
    what: str,
    deadline: int | None,
    interruption: int = RESTART,
    more: Sequence[WaitQueue] = (),
) -> Blocking[bool]:
    """Simulated time stands still while input from outside is up to a second late, so that runs repeat.

    After that the other threads go on, and if there are none to run, simulated time keeps pace with the host's.
    """
    linux, queues = thread.linux, [*more, *(queue for file in files for queue in file.changes)]

    def describe() -> str:
        return f"{what} {' or '.join(describe_file(linux, file) for file in files) or 'no file'}"

    outside = [file for file in files if isinstance(file, HostFile) and file.is_outside]
    if not outside:
        return (yield from wait_until(thread, is_ready, describe, queues, deadline, interruption))
    slices = _PATIENT_SLICES if deadline is None else min(_PATIENT_SLICES, (deadline - linux.now) // _SLICE_NS)
    while True:
        for _ in range(slices):
            if is_ready() or linux.is_wanted_outside:
                break
            poll = host.poll()
            for file in outside:
                poll.register(file.descriptor, POLLIN)
            poll.poll(_SLICE_NS // 10**6)
        end = linux.now + _SLICE_NS if deadline is None else min(linux.now + _SLICE_NS, deadline)
        if (yield from wait_until(thread, is_ready, describe, queues, end, interruption)):
            return True
        if end == deadline:
            return False
        slices = int(linux.ready_threads == 1)


def _events(file: File, asked: int) -> int:
    events = file.events()
    return (events | POLLRDNORM * bool(events & POLLIN) | POLLWRNORM * bool(events & POLLOUT)) & (asked | _ALWAYS)


def _in_milliseconds(thread: Thread, timeout: int) -> int | None:
    return None if timeout < 0 else thread.linux.now + timeout * 10**6


def _poll(thread: Thread, address: int, count: int, deadline: int | None) -> Blocking[int]:
    require(count <= thread.process.descriptors.limit)
    files, asked = thread.process.descriptors.files, thread.load_array("pollfd", address, count)

    def events() -> list[int]:
        return [
            _events(file, each["events"])
            if (file := files.get(each["descriptor"]))
            else POLLNVAL * (each["descriptor"] >= 0)
            for each in asked
        ]

    watched = [files[each["descriptor"]] for each in asked if each["descriptor"] in files]
    yield from wait_for_files(thread, watched, lambda: any(events()), "an event on", deadline, errno.EINTR)
    found, layout = events(), thread.abi.layouts["pollfd"]
    answers = (each | {"returned": returned} for each, returned in zip(asked, found, strict=True))
    thread.write(address, b"".join(layout.pack(**each) for each in answers))
    return sum(map(bool, found))


@call()
def poll(thread: Thread, address: int, count: int, timeout: Int) -> Blocking[int]:
    return _poll(thread, address, count, _in_milliseconds(thread, timeout))


@call("ppoll", "ppoll_time64")
def ppoll(thread: Thread, address: int, count: int, timeout: int, mask: int) -> Blocking[int]:
    mask_during_call(thread, mask)
    return _poll(thread, address, count, deadline_after(thread, timeout))


@call("select", "_newselect", mask_pair=0, unit=1000)
@call("pselect6", "pselect6_time64", unit=1)
def select(
    thread: Thread, count: Int, reads: int, writes: int, errors: int, timeout: int, mask_pair: int, unit: int
) -> Blocking[int]:
    require(count >= 0)
    abi, count = thread.abi, min(count, max(thread.process.descriptors.files, default=0) + 1024 & -1024)
    size, deadline = -(-count // (8 * abi.word)) * abi.word, deadline_after(thread, timeout, unit)
    sets = [
        (at, events) for at, events in ((reads, POLLIN | _ALWAYS), (writes, POLLOUT | POLLERR), (errors, POLLPRI)) if at
    ]
    asked = []
    for address, _ in sets:
        bits = abi.unpack_bits(thread.read(address, size))
        asked.append({number: thread.process.descriptors[number] for number in range(count) if bits >> number & 1})

    def ready() -> list[int]:
        return [
            sum(1 << number for number, file in files.items() if file.events() & events)
            for files, (_, events) in zip(asked, sets, strict=True)
        ]

    mask_during_call(thread, mask_pair and thread.load_value("word", mask_pair))
    watched = [file for files in asked for file in files.values()]
    try:
        yield from wait_for_files(thread, watched, lambda: any(ready()), "an event on", deadline, errno.EINTR)
    finally:
        if deadline is not None and thread.is_alive:
            store_time(thread, timeout, max(deadline - thread.linux.now, 0), unit)
    found = ready()
    for (address, _), bits in zip(sets, found, strict=True):
        thread.write(address, abi.pack_bits(bits, size))
    return sum(bits.bit_count() for bits in found)


class _Interests(File):
    """An edge-triggered interest is reported again when its file has changed since the last report."""

    mode = 0o600

    def __init__(self) -> None:
        super().__init__(b"anon_inode:[eventpoll]", READ_WRITE)
        self.asked: dict[tuple[int, File], dict[str, int]] = {}

    def ready(self) -> list[tuple[File, dict[str, int], int]]:
        self.asked = {key: asked for key, asked in self.asked.items() if key[1].users}
        return [
            (file, asked, events)
            for (_, file), asked in self.asked.items()
            if asked["events"] and asked.get("seen") != _version(file)
            if (events := _events(file, asked["events"]))
        ]

    def events(self) -> int:
        return POLLIN * bool(self.ready())


def _version(file: File) -> int:
    return sum(queue.changes for queue in file.changes)


def _interests(file: File) -> _Interests:
    return file if isinstance(file, _Interests) else fail(errno.EINVAL)


@call("epoll_create", flags=0)
@call("epoll_create1")
def epoll_create(thread: Thread, flags: OpenFlags) -> int:
    require(not flags & ~CLOSE_ON_EXEC)
    return thread.process.descriptors.add(_Interests(), flags)


@call()
def epoll_ctl(thread: Thread, interests: File, operation: Int, descriptor: Int, event: int) -> None:
    asked, file = _interests(interests).asked, thread.process.descriptors[descriptor]
    require(file.is_outside or not isinstance(file, HostFile), errno.EPERM)
    require(not isinstance(file, _Interests) and operation in (_ADD, _DELETE, _CHANGE))
    require(((descriptor, file) in asked) != (operation == _ADD), errno.EEXIST if operation == _ADD else errno.ENOENT)
    if operation == _DELETE:
        del asked[descriptor, file]
    else:
        asked[descriptor, file] = thread.load("epoll_event", event)
    interests.changes[0].wake_all()


@call("epoll_wait", mask=0)
@call("epoll_pwait")
def epoll_wait(thread: Thread, file: File, address: int, most: Int, timeout: Int, mask: int) -> Blocking[int]:
    require(most > 0)
    interests, deadline = _interests(file), _in_milliseconds(thread, timeout)
    mask_during_call(thread, mask)
    while not (ready := interests.ready()[:most]):
        watched, version = [each for _, each in interests.asked], _version(file)

        def is_ready(version: int = version) -> object:
            return _version(file) != version or interests.ready()

        if not (
            yield from wait_for_files(thread, watched, is_ready, "an event on", deadline, errno.EINTR, file.changes)
        ):
            return 0
    layout = thread.abi.layouts["epoll_event"]
    thread.write(address, b"".join(layout.pack(events=events, data=asked["data"]) for _, asked, events in ready))
    reported = {id(asked) for _, asked, _ in ready}  # They go to the back, so that the others have their turn.
    interests.asked = dict(sorted(interests.asked.items(), key=lambda item: id(item[1]) in reported))
    for each, asked, _ in ready:
        if asked["events"] & _ONE_SHOT:
            asked["events"] = 0
        elif asked["events"] & _EDGE and not each.is_outside:
            asked["seen"] = _version(each)
    return len(ready)
