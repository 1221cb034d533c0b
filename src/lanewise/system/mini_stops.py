"""Puts into words why a launch on the Mini core ended early."""

from itertools import groupby
from typing import Any

import numpy as np

from lanewise.emulator.state import Status
from lanewise.emulator.stepping import Stepper
from lanewise.isa.effects import Space
from lanewise.isa.instruction import Timing
from lanewise.isa.mini import stack
from lanewise.isa.mini.table import word_address
from lanewise.isa.words import signed
from lanewise.limits import Limits
from lanewise.result import Finding, Outcome, Stop
from lanewise.system.stops import OUTCOMES, reason_for
from lanewise.timing.mini import launch as timing


def ending(launch: timing.Launch, status: str, number: int, limits: Limits) -> dict[str, Any]:
    """The fields of a result that say how it ended. `number` is the warp that it ended with."""
    if status == "finished":
        return {"outcome": status, "stop": None, "findings": []}
    warp, dispatch = launch.warps[number], launch.stepper.dispatch
    who = f"CTA {warp.cta.group}, warp {number % dispatch.wavefronts_per_group}"
    if status == "fault":
        pc = launch.stepper.index_of(number)
        outcome, kind, message = _fault(launch.stepper, number, pc, who)
    else:
        pc, kind = warp.step.pc, None
        outcome, message = _limit(status, limits, who)
    code, operation = dispatch.executable.code, dispatch.executable.operations[pc]
    file, line, source = code.place(code.line_at(operation.address))
    text = "(no instruction)" if operation.trap == operation.text else operation.text
    place = file, line, "" if source == text else source, f"pc {pc}: {text}"
    return {
        "outcome": outcome,
        "stop": Stop(message, *place),
        "findings": [Finding(kind, message, *place)] if kind else [],
    }


def _limit(status: str, limits: Limits, who: str) -> tuple[Outcome, str]:
    if status == "instructions" and limits.instructions is None:
        return "max-instructions", (
            f"the program seems to loop for ever: no warp has ended in {timing.WATCHDOG_INSTRUCTIONS:,} instructions, "
            f"and {who} is here. If it is only long, set a limit of your own, such as --max-seconds 600."
        )
    return OUTCOMES[status], f"{reason_for(OUTCOMES[status], limits)}, with {who} here."


def _fault(stepper: Stepper, number: int, pc: int, who: str) -> tuple[Outcome, str | None, str]:
    """The outcome, the kind of finding if it is one, and the message."""
    dispatch, wavefront = stepper.dispatch, stepper.wavefronts[number]
    if wavefront["status"] == Status.WILD_ACCESS:
        (access,) = dispatch.executable.facts[pc].accesses
        if access.space is Space.LOCAL:
            memory, origin, size, option = "shared", 0, dispatch.local_bytes, "--shared-words"
        else:
            (mapping,) = dispatch.memory.mappings.values()
            memory, origin, size, option = "global", mapping.address, mapping.array.nbytes, "--memory-words"
        fault, verb = wavefront["fault"], "stores to" if access.data_words else "loads from"
        thread, address = int(fault["item"]), signed(word_address(int(fault["address"]), origin))
        message = (
            f"{who}, lane {thread % dispatch.lanes} (tid {thread}) {verb} "
            f"address {address} of {memory} memory, which has {size // 4} words. "
            f"Correct the address{f', or raise {option}' * (address >= 0)}."
        )
        return "fault", "out-of-bounds", message
    masks = stepper.scalar_registers(number).view(np.uint64)
    active, awaited = int(masks[stack.MASK // 2]), int(masks[stack.AWAITED // 2])
    operation = dispatch.executable.operations[pc]
    if operation.timing is Timing.BARRIER:
        message = (
            f"this barrier cannot complete. In {who}, it is reached by {_lanes(active)} without "
            f"{_lanes(awaited & ~active)}, and no other path can run while the warp waits. "
            "Move the barrier past the point where the paths reconverge."
        )
        return "deadlock", "divergence", message
    return "fault", None, f"{who}, {_lanes(active)} cannot go on: {operation.trap}."


def _lanes(mask: int) -> str:
    """As in "lanes 0-3, 6"."""
    lanes = range(mask.bit_length())
    runs = [list(run) for active, run in groupby(lanes, lambda lane: mask >> lane & 1) if active]
    spans = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"lane{'s' * (mask.bit_count() > 1)} {spans}"
