"""Sending, blocking, handling and waiting for signals."""

import errno
from collections.abc import Sequence

from lanewise.cpu.linux import frames
from lanewise.cpu.linux.abis.abi import SIGNALS
from lanewise.cpu.linux.calls.clocks import deadline_after
from lanewise.cpu.linux.calls.table import Int, Signal, call
from lanewise.cpu.linux.files import require
from lanewise.cpu.linux.signals import FROM_THREAD, FROM_USER, UNBLOCKABLE, Action, AlternateStack, Pending
from lanewise.cpu.linux.tasks import Process, Thread
from lanewise.cpu.linux.waiting import Blocking, sleep, wait_until

_BLOCK, _UNBLOCK, _SET = range(3)
_IN_USE, _DISABLED, _SMALLEST_STACK = 1, 2, 2048


def _load_mask(thread: Thread, address: int) -> int:
    return thread.abi.unpack_signals(thread.read(address, thread.abi.signal_set_bytes)) & ~UNBLOCKABLE


def mask_during_call(thread: Thread, address: int) -> None:
    if address:
        thread.mask, thread.mask_after_call = _load_mask(thread, address), thread.mask


@call()
def rt_sigaction(thread: Thread, signal: Signal, new: int, old: int) -> None:
    abi, process = thread.abi, thread.process
    require(0 < signal <= SIGNALS and not (new and UNBLOCKABLE >> signal & 1))
    before = process.action(signal)
    if new:
        asked = thread.load("sigaction", new)
        flags, mask = abi.action_flags.our_bits(asked["flags"]), abi.unpack_signals(asked["mask"])
        action = process.actions[signal] = Action(asked["handler"], flags, asked.get("restorer", 0), mask)
        if action.ignores(signal):
            process.discard([signal])
    if old:
        flags, packed = abi.action_flags.their_bits(before.flags), abi.pack_signals(before.mask)
        thread.store("sigaction", old, handler=before.handler, flags=flags, restorer=before.restorer, mask=packed)


@call()
def rt_sigprocmask(thread: Thread, how: Int, new: int, old: int) -> None:
    before = thread.mask
    if new:
        mask, how = _load_mask(thread, new), thread.abi.mask_changes.ours(how)
        require(how in (_BLOCK, _UNBLOCK, _SET))
        thread.mask = (before | mask, before & ~mask, mask)[how]
    if old:
        thread.write(old, thread.abi.pack_signals(before))


@call()
def rt_sigpending(thread: Thread, address: int) -> None:
    signals = {each.signal for each in (*thread.pending, *thread.process.pending)}
    thread.write(address, thread.abi.pack_signals(sum(1 << signal for signal in signals)))


@call()
def sigaltstack(thread: Thread, new: int, old: int) -> None:
    before = thread.alternate_stack
    is_in_use = before.holds(thread.context.sp)
    if new:
        asked = thread.load("stack", new)
        require(not is_in_use, errno.EPERM)
        require(asked["flags"] in (0, _IN_USE, _DISABLED))
        require(asked["flags"] & _DISABLED or asked["size"] >= _SMALLEST_STACK, errno.ENOMEM)
        thread.alternate_stack = AlternateStack(*(() if asked["flags"] & _DISABLED else (asked["base"], asked["size"])))
    if old:
        flags = _IN_USE * is_in_use if before.size else _DISABLED
        thread.store("stack", old, base=before.base, size=before.size, flags=flags)


@call("rt_sigreturn", "sigreturn")
def sigreturn(thread: Thread) -> None:
    frames.leave_handler(thread)


@call("pause", mask=0)
@call("rt_sigsuspend")
def pause(thread: Thread, mask: int) -> Blocking[None]:
    mask_during_call(thread, mask)
    yield from sleep(thread, "a signal")


@call("rt_sigtimedwait", "rt_sigtimedwait_time64")
def sigtimedwait(thread: Thread, mask: int, info: int, timeout: int) -> Blocking[int]:
    wanted, deadline = _load_mask(thread, mask), deadline_after(thread, timeout)
    thread.awaited = wanted
    try:
        yield from wait_until(thread, lambda: thread.find_signal(wanted), "a signal", (), deadline, errno.EINTR)
    finally:
        thread.awaited = 0
    require(pending := thread.take_signal(wanted), errno.EAGAIN)
    assert pending
    if info:
        thread.write(info, frames.pack_info(thread, pending))
    return thread.abi.signals.theirs(pending.signal)


def _send(thread: Thread, targets: Sequence[Process | Thread], signal: int, code: int, info: int = 0) -> None:
    """Only simulated processes can be reached."""
    require(0 <= signal <= SIGNALS)
    require(targets, errno.ESRCH)
    given = thread.load("siginfo", info) if info else {"code": code, "value": 0}
    for target in targets if signal else ():
        target.send(Pending(signal, given["code"], thread.process.id, given["value"]))


@call("kill", info=0)
@call("rt_sigqueueinfo")
def kill(thread: Thread, number: Int, signal: Signal, info: int) -> None:
    own = thread.process

    def is_meant(process: Process) -> bool:
        return process is not own if number == -1 else (number or -own.group) in (process.id, -process.group)

    targets = [each for each in thread.linux.processes.values() if is_meant(each) and not each.on_fault]
    _send(thread, targets, signal, FROM_USER, info)


@call("tkill", process=0, info=0)
@call("tgkill", info=0)
@call("rt_tgsigqueueinfo")
def tgkill(thread: Thread, process: Int, number: Int, signal: Signal, info: int) -> None:
    target = thread.linux.threads.get(number)
    _send(thread, [target] if target and process in (0, target.process.id) else [], signal, FROM_THREAD, info)
