"""Puts into words why a launch ended early."""

from typing import TYPE_CHECKING

from lanewise.emulator.running import Halted
from lanewise.emulator.state import Status
from lanewise.model.limits import Limits
from lanewise.model.result import Finding, Outcome, Stop
from lanewise.system.findings import place_of, wild_access

if TYPE_CHECKING:
    from lanewise.emulator.stalls.stall import Stall
    from lanewise.timing import gpu

OUTCOMES: dict[str, Outcome] = {
    "fault": "fault",
    "deadlock": "deadlock",
    "interrupted": "interrupted",
    "instructions": "max-instructions",
    "cycles": "max-cycles",
    "seconds": "max-seconds",
}


def halt_of(end: "gpu.Outcome") -> Halted | None:
    if end.status == "finished":
        return None
    if end.stall and end.stall.spins:
        return Halted.by(end.stall)
    return Halted(OUTCOMES[end.status], end.stepper, end.wavefront, end.instruction, end.waiting)


def describe(halted: Halted, limits: Limits) -> tuple[Stop, list[Finding]]:
    if halted.stall:
        return stalled(halted.stall), []
    dispatch, wavefront = halted.worker.dispatch, halted.worker.wavefronts[halted.wavefront]
    own_instruction = halted.instruction is None or halted.reason == "fault"
    index = halted.worker.index_of(halted.wavefront) if own_instruction else halted.instruction
    assert index is not None
    number = halted.wavefront % dispatch.wavefronts_per_group
    who = f"wavefront {number} of work-group {dispatch.group_id(int(wavefront['group']))}"
    if halted.reason != "fault":
        message = f"{reason_for(halted.reason, limits)}, with {who} here." + "".join(
            f"\n  {line}" for line in halted.waiting
        )
    elif wavefront["status"] == Status.WILD_ACCESS:
        finding = wild_access(dispatch, index, wavefront["fault"])
        return Stop(finding.message, *place_of(dispatch, index)), [finding]
    elif wavefront["status"] == Status.WILD_JUMP:
        message = f"{who} jumps to an address where there is no instruction."
    else:
        message = f"{who} cannot go on: {dispatch.executable.operations[index].trap}."
    return Stop(f"kernel {dispatch.kernel.name}: {message}", *place_of(dispatch, index)), []


def stalled(stall: "Stall", has_ended: bool = True) -> Stop:
    from lanewise.system.deadlocks import DeadlockWording

    dispatch = stall.first_spin.worker.dispatch
    message = f"kernel {dispatch.kernel.name}: {DeadlockWording(dispatch, stall).text(has_ended)}"
    return Stop(message, *place_of(dispatch, stall.first_spin.instruction))


def reason_for(outcome: Outcome, limits: Limits) -> str:
    return {
        "deadlock": "deadlocked",
        "interrupted": "interrupted",
        "max-instructions": f"reached the limit of {limits.instructions} instructions",
        "max-cycles": f"reached the limit of {limits.cycles} cycles",
        "max-seconds": f"reached the limit of {limits.seconds} seconds",
    }[outcome]
