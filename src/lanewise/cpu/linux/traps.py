"""What happens when a thread stops running its own code: a system call, a fault, and then any signals."""

import errno
from collections.abc import Generator
from contextlib import suppress
from signal import SIGSEGV

from lanewise.cpu.engine import symbols
from lanewise.cpu.engine.memory import EXECUTE, BadAddress
from lanewise.cpu.engine.stops import Fault
from lanewise.cpu.linux import frames
from lanewise.cpu.linux.calls import CALLS, Outcome
from lanewise.cpu.linux.signals import DEFAULT, IGNORE, RESTARTS, STOPPING, Pending
from lanewise.cpu.linux.tasks import KILLED, Thread
from lanewise.cpu.linux.waiting import RESTART, Wait

_BELOW_STACK_POINTER = 256  # how far down an instruction may store


def serve(thread: Thread) -> None:
    if thread.process.is_stopped:
        thread.block(Wait("SIGCONT, for it has been stopped", [thread.process.continued]))
        return
    if fault := thread.fault:
        thread.fault = None
        _raise_fault(thread, fault)
    elif thread.is_at_call or thread.call:
        _advance_call(thread)
    if thread.is_alive and not thread.call:
        _deliver_signals(thread)


def _advance_call(thread: Thread) -> None:
    error = value = 0
    try:
        if not thread.call:
            outcome = _start_call(thread)
            if isinstance(outcome, Generator):
                thread.call = outcome
            else:
                value = outcome or 0
        if thread.call:
            thread.block(next(thread.call))
            return
    except StopIteration as end:
        value = end.value or 0
    except OSError as failure:
        error = failure.errno or errno.EIO
    except BadAddress:
        error = errno.EFAULT
    except (MemoryError, OverflowError) as failure:  # from a size or an offset that the host's call cannot take
        error = errno.ENOMEM if isinstance(failure, MemoryError) else errno.EINVAL
    thread.call = None
    if thread.is_alive and thread.takes_result:
        _finish_call(thread, value, error)


def _start_call(thread: Thread) -> Outcome:
    linux, number = thread.linux, thread.context[thread.abi.number]
    thread.is_at_call, thread.takes_result = False, True
    if handler := linux.reserved.get(number):
        thread.call_name = linux.reserved_names.get(number, "lanewise")
    else:
        thread.call_name = thread.abi.calls.get(number) or f"number {number}"
        handler = CALLS.get(thread.call_name)
    linux.call_counts[thread.call_name] += 1
    for tell in linux.on_call:
        tell(thread, None)
    return handler(thread) if handler else thread.lacks(thread.call_name)


def _finish_call(thread: Thread, value: int, error: int) -> None:
    abi, context = thread.abi, thread.context
    if error == RESTART:
        pending, error = thread.find_signal(~thread.mask), errno.EINTR
        action = pending and thread.process.action(pending.signal)
        if not action or action.handler in (DEFAULT, IGNORE) or action.flags & RESTARTS:
            is_thumb = abi.cpu.family == "arm" and context.pc & 1
            context.pc -= 2 if is_thumb else abi.call_bytes
            return
    for tell in thread.linux.on_call:
        tell(thread, -error or value)
    thread.set_result(value, error)


def _raise_fault(thread: Thread, fault: Fault) -> None:
    process = thread.process
    if process.on_fault:
        process.on_fault(thread, fault)
    elif thread.mask >> fault.signal & 1 or process.action(fault.signal).handler in (DEFAULT, IGNORE):
        _die_of(thread, fault)
    else:
        thread.pending.insert(0, Pending(fault.signal, fault=fault))


def _die_of(thread: Thread, fault: Fault) -> None:
    notes = _overflow_note(thread, fault) + _caller_note(thread, fault)
    thread.linux.report_fault(thread, thread.image.processor.describe(fault) + notes)
    thread.process.end(KILLED, fault.signal)


def _overflow_note(thread: Thread, fault: Fault) -> str:
    below = thread.context.sp - _BELOW_STACK_POINTER
    region = thread.image.space.region_at(below)
    has_overflowed = fault.signal == SIGSEGV and fault.address >= below and not (region and region.protection)
    return "\n    Its stack has overflowed." * has_overflowed


def _caller_note(thread: Thread, fault: Fault) -> str:
    """Where a wild call has landed there is no symbol, but its return address is still in place."""
    if fault.access != EXECUTE:
        return ""
    context, space, link = thread.context, thread.image.space, thread.abi.link
    with suppress(BadAddress):
        address = context[link] if link else thread.load_value("word", context.sp)
        if space.fetch(address, 1):
            return f"\n    Its return address is {address:#x} ({symbols.locate(space, address)})."
    return ""


def _deliver_signals(thread: Thread) -> None:
    process, mask, thread.mask_after_call = thread.process, thread.mask_after_call, None
    while thread.is_alive and (pending := thread.take_signal(~thread.mask)):
        action = process.action(pending.signal)
        if action.ignores(pending.signal):
            continue
        if action.handler == DEFAULT and pending.signal in STOPPING:
            process.stop(pending.signal)
            break
        if action.handler == DEFAULT:
            process.end(KILLED, pending.signal)
            return
        try:
            frames.enter_handler(thread, pending, action, thread.mask if mask is None else mask)
        except BadAddress as bad:
            cause = f"no room on the stack, at {bad.address:#x}, for the handler of signal {pending.signal}"
            _die_of(thread, pending.fault or Fault(SIGSEGV, cause, thread.context.pc, bad.address))
        mask = None
    if mask is not None:
        thread.mask = mask
