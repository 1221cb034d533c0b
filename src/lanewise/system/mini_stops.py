"""Puts into words why a launch on the Mini core ended early."""

from typing import Any

import numpy as np

from lanewise.emulator.dispatch import Worker
from lanewise.emulator.stalls.stall import Poll, Spin
from lanewise.emulator.state import Status
from lanewise.emulator.stepping import Stepper
from lanewise.semantics.effects import Space
from lanewise.semantics.instruction import Timing
from lanewise.gpus.mini import stack
from lanewise.gpus.mini.table import word_address
from lanewise.model.words import signed
from lanewise.model.limits import Limits
from lanewise.model.result import Finding, Outcome, Stop
from lanewise.system.deadlocks import DeadlockWording, lanes_named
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
    elif stall := launch.lookout.stall:
        pc, kind = stall.first_spin.instruction, None
        outcome, message = "deadlock", _Wording(dispatch, stall).text()
    else:
        pc, kind, outcome = warp.step.pc, None, OUTCOMES[status]
        message = f"{reason_for(outcome, limits)}, with {who} here."
    code, operation = dispatch.executable.code, dispatch.executable.operations[pc]
    file, line, source = code.place(code.line_at(operation.address))
    text = "(no instruction)" if operation.trap == operation.text else operation.text
    place = file, line, "" if source == text else source, f"pc {pc}: {text}"
    return {
        "outcome": outcome,
        "stop": Stop(message, *place),
        "findings": [Finding(kind, message, *place)] if kind else [],
    }


class _Wording(DeadlockWording):
    wavefront, group = "warp", "CTA"

    def name_group(self, number: int) -> str:
        return f"CTA {number}"

    def name_word(self, poll: Poll) -> str:
        if poll.is_local:
            return f"address {poll.address // 4} of shared memory"
        (mapping,) = self.dispatch.memory.mappings.values()
        return f"address {word_address(poll.address, mapping.address)} of global memory"

    def name_lanes(self, worker: Worker, number: int, lanes: int) -> str:
        return lanes_named(lanes)

    def masked_off(self, spin: Spin) -> int:
        masks = spin.worker.scalar_registers(spin.wavefront).view(np.uint64)
        return int(masks[stack.LIVE // 2]) & ~spin.lanes

    def way_to_wait(self) -> str:
        return ""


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
            f"this barrier cannot complete. In {who}, it is reached by {lanes_named(active)} without "
            f"{lanes_named(awaited & ~active)}, and no other path can run while the warp waits. "
            "Move the barrier past the point where the paths reconverge."
        )
        return "deadlock", "divergence", message
    return "fault", None, f"{who}, {lanes_named(active)} cannot go on: {operation.trap}."
