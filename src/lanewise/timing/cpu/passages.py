"""When each micro-operation passed each stage, for whoever records the pipelines."""

from collections.abc import Callable
from typing import NamedTuple

from lanewise.timing.clock import NEVER
from lanewise.timing.cpu.accesses import NO_ACCESS
from lanewise.timing.cpu.readings import KIND_NAMES
from lanewise.timing.cpu.thread import HardwareThread

NOT_REACHED = -1


class Passage(NamedTuple):
    """Times are the CPU's cycles, or NOT_REACHED."""

    address: int  # of its instruction
    kind: str
    ends_instruction: bool
    is_squashed: bool
    place: int  # of a load's or a store's data in the memory system, or NO_ACCESS
    fetch: int
    decode: int
    dispatch: int
    issue: int
    writeback: int
    leave: int  # its commit or its squash


def follow(hardware: HardwareThread, tell: Callable[[Passage], None], first_cycle: int = 0) -> None:
    """Tells of all that leave from that cycle on. A wrong path leaves before the branch that led to it commits."""
    hardware.records_from = first_cycle
    hardware.on_retired = lambda position, now: tell(_passage(hardware, position, now))


def unfollow(hardware: HardwareThread) -> None:
    hardware.records_from = NEVER


def _passage(hardware: HardwareThread, position: int, now: int) -> Passage:
    window = hardware.window
    uop, is_dispatched = window.at(position), position < window.dispatched
    step, done = uop.step, window.done(position) if is_dispatched else NEVER
    return Passage(
        address=step.address,
        kind=KIND_NAMES[step.kind],
        ends_instruction=bool(step.instructions),
        is_squashed=position >= window.wrong_from,
        place=uop.address if step.size else NO_ACCESS,
        fetch=uop.fetched_at,
        decode=uop.decoded_at if position < window.decoded else NOT_REACHED,
        dispatch=uop.dispatched_at if is_dispatched else NOT_REACHED,
        issue=uop.issued_at if done < NEVER else NOT_REACHED,
        writeback=done if done <= now else NOT_REACHED,
        leave=now,
    )
