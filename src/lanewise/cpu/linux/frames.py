"""Calls a signal's handler, on a frame like Linux's, and returns from it."""

import os
from signal import SIGCHLD

from lanewise.cpu.engine.context import FRESH_FLOATS
from lanewise.cpu.engine.internals import FXSAVE_BYTES
from lanewise.cpu.engine.memory import EXECUTE, READ, WRITE
from lanewise.cpu.linux.abis import I386, X86_64
from lanewise.cpu.linux.signals import HAS_RESTORER, NO_DEFER, ON_STACK, ONCE, UNBLOCKABLE, Action, Pending
from lanewise.cpu.linux.tasks import EXITED, Thread

_PAGE_FAULTS = {READ: 0x4, WRITE: 0x6, EXECUTE: 0x14}  # an x86's error code, but for whether the page is present
_KEPT_STATES = 256  # A handler that leaves by longjmp never asks for its state back.
_DIRECTION = 0x400  # of x86's flags
_IF_THEN = 0x0600_FC00  # of ARM's


def pack_info(thread: Thread, pending: Pending) -> bytes:
    abi, fault = thread.abi, pending.fault
    signal = abi.signals.theirs(pending.signal)
    if fault:
        return abi.layouts["fault_info"].pack(signal=signal, code=fault.code, address=fault.address)
    is_signal = pending.signal == SIGCHLD and pending.code > EXITED
    value = abi.signals.theirs(pending.value) if is_signal else pending.value
    fields = {"code": pending.code, "pid": pending.sender, "uid": os.getuid(), "value": value}
    return abi.layouts["siginfo"].pack(signal=signal, **fields)


def enter_handler(thread: Thread, pending: Pending, action: Action, mask: int) -> None:
    """The general registers, `mask` and an x86-64's floating-point state go into the frame.

    The handler may change them there. We keep the rest.
    """
    abi, context, stack = thread.abi, thread.context, thread.alternate_stack
    layout, signal = abi.layouts["signal_frame"], abi.signals.theirs(pending.signal)
    switches = action.flags & ON_STACK and stack.size and not stack.holds(context.sp)
    top = stack.base + stack.size if switches else context.sp - abi.red_zone
    floats = (top - FXSAVE_BYTES) // 64 * 64 if abi is X86_64 else 0
    frame = ((floats or top) - layout.size) // 16 * 16 - (0 if abi.link else abi.word)
    info, saved = frame + layout.offset("info"), frame + layout.offset("context")
    restorer = action.restorer if action.flags & HAS_RESTORER and not abi.signal_return else abi.signal_return
    fields: dict[str, int | bytes] = {
        **dict(zip(abi.saved_registers, context.read(abi.saved_registers), strict=True)),
        "pc": _plain_pc(thread),
        "return": restorer,
        "signal": signal,
        "info_address": info,
        "context_address": saved,
        "info": pack_info(thread, pending),
        "stack": abi.layouts["stack"].pack(base=stack.base, size=stack.size),
        "mask": abi.pack_signals(mask),
    }
    if floats:
        thread.write(floats, context.floats())
        fields["floats"] = floats
    if (fault := pending.fault) and fault.access:
        fields |= {"fault_address": fault.address, "error": _PAGE_FAULTS[fault.access] | (fault.code == 2)}
    thread.write(frame, layout.pack(**fields))
    thread.interrupted.pop(frame, None)
    thread.interrupted[frame] = context.save()
    if len(thread.interrupted) > _KEPT_STATES:
        del thread.interrupted[next(iter(thread.interrupted))]

    for register, value in zip(abi.handler_arguments, (signal, info, saved), strict=True):
        context[register] = value
    if abi.link:
        context[abi.link] = restorer
    if abi.callee:
        context[abi.callee] = action.handler
    if abi.cpu.family == "x86":
        context["eflags"] &= ~_DIRECTION
        context.set_floats(FRESH_FLOATS)
    elif abi.cpu.family == "arm":
        context["cpsr"] &= ~_IF_THEN
    context.pc, context.sp = action.handler, frame
    thread.mask |= (action.mask | (not action.flags & NO_DEFER) << pending.signal) & ~UNBLOCKABLE
    if action.flags & ONCE:
        thread.process.actions[pending.signal] = Action()


def leave_handler(thread: Thread) -> None:
    abi, context = thread.abi, thread.context
    popped = {X86_64: 1, I386: 2 if thread.call_name == "sigreturn" else 1}.get(abi, 0)
    frame = context.sp - popped * abi.word
    fields = thread.load("signal_frame", frame)
    if (state := thread.interrupted.pop(frame, None)) is not None:
        context.restore(state)
    if fields.get("floats"):
        context.set_floats(thread.read(fields["floats"], FXSAVE_BYTES))
    for register in abi.saved_registers:
        context[register] = fields[register]
    if fields["pc"] != _plain_pc(thread):
        context.pc = fields["pc"] | context.pc - _plain_pc(thread)
    thread.mask = abi.unpack_signals(fields["mask"]) & ~UNBLOCKABLE
    thread.takes_result = False


def _plain_pc(thread: Thread) -> int:
    """Without the bit that stands for Thumb."""
    return thread.context.pc & ~(thread.abi.cpu.family == "arm")
