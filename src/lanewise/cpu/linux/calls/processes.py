"""Making threads and processes, running other programs, and waiting for them."""

import errno
from collections.abc import Callable
from signal import SIGCHLD

from lanewise.cpu.linux import loader
from lanewise.cpu.linux.abis import X86_64
from lanewise.cpu.linux.calls.clocks import LASTING_TIMERS, store_usage, watch_cpu_limit
from lanewise.cpu.linux.calls.table import Int, Place, call
from lanewise.cpu.linux.calls.threads import set_storage
from lanewise.cpu.linux.files import fail, require
from lanewise.cpu.linux.frames import pack_info
from lanewise.cpu.linux.resources import STACK_LIMIT
from lanewise.cpu.linux.signals import IGNORE, Action, Pending
from lanewise.cpu.linux.tasks import CONTINUED, EXITED, STOPPED, Process, Thread, name_of
from lanewise.cpu.linux.waiting import Blocking, wait_until

MAX_THREADS, MAX_PROCESSES = 16_384, 512  # at once
_SIGNAL, _SHARES_MEMORY, _SUSPENDS, _IS_THREAD, _SETS_STORAGE = 0xFF, 0x100, 0x4000, 0x1_0000, 0x8_0000
_TELLS_PARENT, _CLEARS_ID, _TELLS_CHILD, _CLEARS_HANDLERS = 0x10_0000, 0x20_0000, 0x100_0000, 1 << 32
_NAMESPACES_OR_DESCRIPTOR = 0x7E02_1000
_SHARES_THE_REST, _IS_SIBLING = 0xE00, 0x8000  # the working folder, descriptors and handlers
_NO_HANG, _FOR_STOPS, _FOR_ENDS, _FOR_CONTINUATIONS, _KEEP_ZOMBIE = 1, 2, 4, 8, 0x100_0000
_OF_THIS_THREAD, _OF_ANY_KIND, _OF_CLONES = 1 << 29, 1 << 30, 1 << 31
_WAIT_OPTIONS = _NO_HANG | _FOR_STOPS | _FOR_CONTINUATIONS | _OF_THIS_THREAD | _OF_ANY_KIND | _OF_CLONES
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
    if flags & _SHARES_THE_REST != _SHARES_THE_REST * bool(flags & _IS_THREAD) or flags & _IS_SIBLING:
        thread.lacks(f"clone with the flags {flags:#x}")
    process = parent
    if not flags & _IS_THREAD:
        image = thread.image if flags & _SHARES_MEMORY else thread.image.fork(linux.new_image_id())
        process = Process(linux, image, parent.name, parent)
        process.exit_signal = flags & _SIGNAL
        watch_cpu_limit(process)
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
    process.cancel_timers(keep=LASTING_TIMERS)
    _clear_handlers(process)
    successor = process.add_thread()
    successor.mask, successor.pending, successor.affinity = thread.mask, thread.pending, thread.affinity
    successor.niceness = thread.niceness
    successor.context.pc, successor.context.sp = start.pc, start.sp
    linux.threads_made -= 1  # To the program, it is the same thread.
    linux.set_ready(successor, True)
    if process.parent:
        process.parent.changed.wake_all()


@call()
def exit_group(thread: Thread, status: Int) -> None:
    thread.process.end(EXITED, status & 0xFF)


def _wait(thread: Thread, matches: Callable[[Process], bool], options: int, usage: int) -> Blocking[Pending | None]:
    """What has become of a child, as SIGCHLD would tell it."""
    process = thread.process

    def children() -> list[Process]:
        return [
            child
            for child in filter(matches, process.children)
            if options & _OF_ANY_KIND or (child.exit_signal != SIGCHLD) == bool(options & _OF_CLONES)
        ]

    def has_news(child: Process) -> int:
        if child.status:
            return options & _FOR_ENDS
        return options & (_FOR_STOPS if child.news[0] == STOPPED else _FOR_CONTINUATIONS) if child.news else 0

    def changed() -> Process | None:
        require(awaited := [child for child in children() if options & _FOR_ENDS or not child.status], errno.ECHILD)
        return next(filter(has_news, awaited), None)

    def what() -> str:
        return " or ".join(map(str, children())) + " to end"

    yield from wait_until(thread, changed, what, [process.changed], thread.linux.now if options & _NO_HANG else None)
    if not (child := changed()) or not (news := child.status or child.news):
        return None
    store_usage(thread, usage, child.busy_ns + child.children_ns, child)
    if not options & _KEEP_ZOMBIE:
        child.news = None
        if child.status:
            process.children_ns += child.busy_ns + child.children_ns
            child.forget()
    return Pending(SIGCHLD, news[0], child.id, news[1])


@call("waitpid", usage=0)
@call("wait4")
def wait4(thread: Thread, number: Int, address: int, options: Int, usage: int) -> Blocking[int]:
    def matches(child: Process) -> bool:
        return number in (-1, child.id, -child.group) or (not number and child.group == thread.process.group)

    require(not (options := options & 0xFFFF_FFFF) & ~_WAIT_OPTIONS)
    news = yield from _wait(thread, matches, options | _FOR_ENDS, usage)
    if news and address:
        signal = thread.abi.signals.theirs(news.value)
        statuses = {EXITED: news.value << 8, STOPPED: signal << 8 | 0x7F, CONTINUED: 0xFFFF}
        thread.store("int", address, value=statuses.get(news.code, signal))
    return news.sender if news else 0


@call()
def waitid(thread: Thread, kind: Int, number: Int, address: int, options: Int, usage: int) -> Blocking[None]:
    def matches(child: Process) -> bool:
        return kind == _ANY_CHILD or (number or thread.process.group) == (
            child.id if kind == _ONE_CHILD else child.group
        )

    require(kind in (_ANY_CHILD, _ONE_CHILD, _ONE_GROUP))
    require(not (options := options & 0xFFFF_FFFF) & ~(_WAIT_OPTIONS | _FOR_ENDS | _KEEP_ZOMBIE))
    require(options & (_FOR_STOPS | _FOR_ENDS | _FOR_CONTINUATIONS))
    news = yield from _wait(thread, matches, options, usage)
    if address:
        thread.write(address, pack_info(thread, news or Pending(0, 0)))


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
    require(group >= 0)
    require(thread.process in (process, process.parent), errno.ESRCH)
    groups = {each.group for each in thread.linux.processes.values() if each.session == process.session}
    require(group in (0, process.id, *groups), errno.EPERM)
    process.group = group or process.id


@call()
def getsid(thread: Thread, number: Int) -> int:
    return _named(thread, number).session


@call()
def setsid(thread: Thread) -> int:
    process = thread.process
    process.session = process.group = process.id
    return process.id
