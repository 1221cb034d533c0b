"""Puts into words why the CPU's part of a launch ended early."""

from lanewise.cpu.engine.memory import READ, WRITE
from lanewise.cpu.engine.stops import Fault
from lanewise.emulator.stalls.stall import Stall
from lanewise.memory.layout import WINDOW_BYTES
from lanewise.model.limits import Limits
from lanewise.model.result import Finding, Outcome, Stop
from lanewise.system.cpu.pool import Job, Worker
from lanewise.system.deadlocks import DeadlockWording, groups_named
from lanewise.system.findings import locate_in_buffers, place_of
from lanewise.system.stops import Ending, reason_for

_NEAR_NULL = 1 << 20  # Between this and 4 GiB lie only the threads' own private and local memory.


def stopped(job: Job, outcome: Outcome, limits: Limits, waiting: tuple[str, ...] = ()) -> Ending:
    """The pool is still working on the job."""
    name = job.dispatch.kernel.name
    if job.fault:
        worker, fault = job.fault
        kind, what = _access(job, fault)
        stop = Stop(f"kernel {name}: {_who(job, worker)} {what}.", *_place(job, worker, fault.pc))
        findings = [Finding(kind, stop.message, stop.file, stop.line, stop.source, stop.instruction)] if kind else []
        return {"outcome": "fault", "stop": stop, "findings": findings}
    worker = max(job.pool.workers.values(), key=lambda each: bool(each.groups))
    message = f"kernel {name}: {reason_for(outcome, limits)}, with {_who(job, worker)} here."
    place = _place(job, worker, worker.thread.context.pc)
    return {
        "outcome": outcome,
        "stop": Stop(message + "".join(f"\n  {line}" for line in waiting), *place),
        "findings": [],
    }


def stalled(job: Job, stall: Stall, has_ended: bool = True) -> Stop:
    """Of both sides."""
    workers = {worker.thread.cpu: worker for worker in job.pool.workers.values()}
    places = [_place(job, workers[spin.thread], spin.pc) for spin in stall.threads]
    lines = [f"{file}:{line}" if file else instruction.partition(":")[0] for file, line, _, instruction in places]
    message = f"kernel {job.dispatch.kernel.name}: {DeadlockWording(job.dispatch, stall, lines).text(has_ended)}"
    return Stop(message, *place_of(job.dispatch, stall.first_spin.instruction) if stall.spins else places[0])


def _who(job: Job, worker: Worker) -> str:
    groups, where = worker.groups, f"on thread {worker.thread.cpu} of the CPU"
    return f"{groups_named(job.dispatch, groups) if groups else 'no work-group'} {where}"


def _access(job: Job, fault: Fault) -> tuple[str, str]:
    """The kind of finding, if it is one, and what happened."""
    if fault.access not in (READ, WRITE):
        return "", f"cannot go on: {fault.cause}"
    verb = "writes" if fault.access == WRITE else "reads"
    if _NEAR_NULL <= fault.address < WINDOW_BYTES:
        return "out-of-bounds", f"{verb} at address {fault.address:#x}, which is in no buffer and no variable"
    kind, where, _ = locate_in_buffers(job.dispatch, fault.address, 1)
    return kind, f"{verb} {where}"


def _place(job: Job, worker: Worker, pc: int) -> tuple[str | None, int | None, str, str]:
    block = worker.thread.image.processor.code.at(pc)
    offset, line = pc - job.program.address, job.pool.line_at(pc)
    text = f"{offset if line else pc:#x}: {block.instructions[0].text if block else 'unknown'}"
    return *job.dispatch.executable.code.place(line), text
