"""Making threads and processes, running other programs, and waiting for them."""

import errno
from collections.abc import Callable
from signal import SIGCHLD

from lanewise.guest.linux import loader
from lanewise.guest.linux.abis import X86_64
from lanewise.guest.linux.calls.clocks import INTERVAL_TIMERS, store_usage
from lanewise.guest.linux.calls.futex import release_futexes
from lanewise.guest.linux.calls.table import Int, Place, call
from lanewise.guest.linux.calls.threads import set_storage
from lanewise.guest.linux.files import fail, require
from lanewise.guest.linux.frames import pack_info
from lanewise.guest.linux.signals import IGNORE, Action, Pending
from lanewise.guest.linux.starting import STACK_LIMIT
from lanewise.guest.linux.tasks import EXITED, Process, Thread, name_of
from lanewise.guest.linux.waiting import Blocking, wait_until

MAX_THREADS, MAX_PROCESSES = 16_384, 512  # at once
_SIGNAL, _SHARES_MEMORY, _SUSPENDS, _IS_THREAD, _SETS_STORAGE = 0xFF, 0x100, 0x4000, 0x1_0000, 0x8_0000
_TELLS_PARENT, _CLEARS_ID, _TELLS_CHILD, _CLEARS_HANDLERS = 0x10_0000, 0x20_0000, 0x100_0000, 1 << 32
_NAMESPACES_OR_DESCRIPTOR = 0x7E02_1000
_NO_HANG, _KEEP_ZOMBIE = 1, 0x100_0000
_ANY_CHILD, _ONE_CHILD, _ONE_GROUP = range(3)


@call("fork", flags=SIGCHLD, stack=0, parent_id=0, storage=0, child_id=0)
@call("vfork", flags=_SHARES_MEMORY | _SUSPENDS | SIGCHLD, stack=0, parent_id=0, storage=0, child_id=0)
@call("clone")
def clone(thread: Thread, flags: int, stack: int, parent_id: int, storage: int, child_id: int) -> Blocking[int]:
    if thread.call_name == "clone":
        flags = flags & ~_SIGNAL | thread.abi.signals.ours(flags & _SIGNAL)
        if thread.abi is X86_64:
            storage, child_id = child_id, storage
    linux, parent = thread.linux, thread.process
    require(not flags & _NAMESPACES_OR_DESCRIPTOR, errno.EPERM)
    require(
        len(linux.threads) < MAX_THREADS and (flags & _IS_THREAD or len(linux.processes) < MAX_PROCESSES), errno.EAGAIN
    )
    process = parent
    if not flags & _IS_THREAD:
        image = thread.image if flags & _SHARES_MEMORY else thread.image.fork(linux.new_image_id())
        process = Process(linux, image, parent.name, parent)
        process.exit_signal = flags & _SIGNAL
        if flags & _CLEARS_HANDLERS:
            _clear_handlers(process)
    child = process.add_thread(like=thread)
    if not flags & _IS_THREAD:
        child.alternate_stack, child.interrupted = thread.alternate_stack, dict(thread.interrupted)
    child.set_result(0)
    linux.set_ready(child, True)
    if stack:
        child.context.sp = stack
    if flags & _SETS_STORAGE:
        set_storage(child, storage)
    for flag, owner, address in ((_TELLS_PARENT, thread, parent_id), (_TELLS_CHILD, child, child_id)):
        if flags & flag:
            owner.store("int", address, value=child.id)
    if flags & _CLEARS_ID:
        child.cleared_at_exit = child_id
    if flags & _SUSPENDS:
        what = f"process {child.id} to exec or to end"
        yield from wait_until(thread, lambda: not child.is_alive, what, [parent.changed], interruption=None)
    return child.id


@call()
def clone3(thread: Thread, address: int) -> Blocking[int]:
    asked = thread.load("clone_args", address)
    flags, stack = asked["flags"] | thread.abi.signals.ours(asked["signal"]), asked["stack"] + asked["stack_size"]
    return clone(thread, flags, stack, asked["parent_id"], asked["tls"], asked["child_id"])


def _clear_handlers(process: Process) -> None:
    process.actions = {signal: Action(IGNORE) for signal, action in process.actions.items() if action.handler == IGNORE}


def _strings(thread: Thread, address: int) -> list[bytes]:
    strings: list[bytes] = []
    room = loader.MAX_ARGUMENT_BYTES
    while address and (pointer := thread.load_value("word", address + len(strings) * thread.abi.word)):
        strings.append(thread.read_string(pointer, loader.MAX_ARGUMENT_BYTES))
        require((room := room - len(strings[-1]) - thread.abi.word) > 0, errno.E2BIG)
    return strings


@call("execve", flags=0)
@call("execveat")
def execve(thread: Thread, place: Place, arguments: int, environment: int, flags: Int) -> None:
    linux, process, name = thread.linux, thread.process, place.path or b"/dev/fd/%d" % place.folder
    texts = _strings(thread, arguments) or [b""], _strings(thread, environment)
    request = loader.Request(name, place.on_host(flags), *texts, process.folder, process.limits[STACK_LIMIT][0])
    start = loader.load(request, linux.new_image_id(), linux.random.randbytes(16))

    for each in list(process.threads):
        each.end()
    process.image.leave()
    process.image, process.name = start.image, name_of(name)
    process.image.users += 1
    process.descriptors.close_all(only_on_exec=True)
    process.cancel_timers(keep=INTERVAL_TIMERS)
    _clear_handlers(process)
    successor = process.add_thread()
    successor.mask, successor.pending, successor.affinity = thread.mask, thread.pending, thread.affinity
    successor.context.pc, successor.context.sp = start.pc, start.sp
    linux.threads_made -= 1  # To the program, it is the same thread.
    linux.set_ready(successor, True)
    if process.parent:
        process.parent.changed.wake_all()


@call()
def exit_group(thread: Thread, status: Int) -> None:
    for each in thread.process.threads:
        release_futexes(each)
    thread.process.end(EXITED, status & 0xFF)


def _wait(thread: Thread, matches: Callable[[Process], bool], options: int, usage: int) -> Blocking[Process | None]:
    process = thread.process

    def ended() -> Process | None:
        require(children := list(filter(matches, process.children)), errno.ECHILD)
        return next((child for child in children if child.status), None)

    def what() -> str:
        return " or ".join(map(str, filter(matches, process.children))) + " to end"

    yield from wait_until(thread, ended, what, [process.changed], thread.linux.now if options & _NO_HANG else None)
    if child := ended():
        store_usage(thread, usage, child.busy_ns + child.children_ns)
        if not options & _KEEP_ZOMBIE:
            process.children_ns += child.busy_ns + child.children_ns
            child.forget()
    return child


@call("waitpid", usage=0)
@call("wait4")
def wait4(thread: Thread, number: Int, address: int, options: Int, usage: int) -> Blocking[int]:
    def matches(child: Process) -> bool:
        return number in (-1, child.id, -child.group) or (not number and child.group == thread.process.group)

    child = yield from _wait(thread, matches, options, usage)
    if child and child.status and address:
        how, value = child.status
        thread.store("int", address, value=value << 8 if how == EXITED else thread.abi.signals.theirs(value))
    return child.id if child else 0


@call()
def waitid(thread: Thread, kind: Int, number: Int, address: int, options: Int, usage: int) -> Blocking[None]:
    def matches(child: Process) -> bool:
        return kind == _ANY_CHILD or (number or thread.process.group) == (
            child.id if kind == _ONE_CHILD else child.group
        )

    require(kind in (_ANY_CHILD, _ONE_CHILD, _ONE_GROUP))
    child = yield from _wait(thread, matches, options, usage)
    if address:
        found = (
            Pending(SIGCHLD, child.status[0], child.id, child.status[1]) if child and child.status else Pending(0, 0)
        )
        thread.write(address, pack_info(thread, found))


def _named(thread: Thread, number: int) -> Process:
    return thread.linux.processes.get(number or thread.process.id) or fail(errno.ESRCH)


@call()
def getpid(thread: Thread) -> int:
    return thread.process.id


@call()
def getppid(thread: Thread) -> int:
    return thread.process.parent.id if thread.process.parent else 1


@call("getpgrp", number=0)
@call("getpgid")
def getpgid(thread: Thread, number: Int) -> int:
    return _named(thread, number).group


@call()
def setpgid(thread: Thread, number: Int, group: Int) -> None:
    process = _named(thread, number)
    process.group = group or process.id


@call()
def getsid(thread: Thread, number: Int) -> int:
    return _named(thread, number).session


@call()
def setsid(thread: Thread) -> int:
    process = thread.process
    process.session = process.group = process.id
    return process.id
