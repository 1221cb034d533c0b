"""Scales what was counted in the windows up to the whole launch."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from lanewise.counters import CAUSES, VACANT, Busy, ComputeUnitCounters, Counters, InstructionCounters, apportioned
from lanewise.isa.instruction import KIND_OF, KINDS, Instruction
from lanewise.timing.sampling.residents import Integers
from lanewise.timing.sampling.timeline import Timeline

_TRAFFIC = ("caches", "modules", "networks", "channels", "dram_read_bytes", "dram_written_bytes")

_NEVER_ISSUED = InstructionCounters(0, 0, {}, 0, 0, 0)


def extrapolated(
    warm: Counters, timed: Counters, counts: Integers, code: Sequence[Instruction], timeline: Timeline
) -> Counters:
    """The cold start, up to `warm`, counts once. `counts` has the executions and lanes of each instruction."""
    units = timed.issue_slots // timed.cycles
    cycles = max(round(timed.cycles + timeline.cycles), 1)
    rows = {
        index: _row(warm.instructions.get(index, _NEVER_ISSUED), timed.instructions.get(index, _NEVER_ISSUED), *count)
        for index, count in enumerate(counts.T.tolist())
        if count[0] or index in timed.instructions
    }
    idle = {cause: timed.slots[cause] for cause in VACANT}
    idle = apportioned(min(max(round(sum(idle.values()) + timeline.idle_slots), 0), cycles * units), idle)
    rows = _filling(rows, cycles * units - sum(idle.values()))
    instructions = sum(row.issued for row in rows.values())
    more = (instructions - timed.wavefront_instructions) / max(
        timed.wavefront_instructions - warm.wavefront_instructions, 1
    )

    def share_of_time(early: float, late: float) -> float:
        return min((late * timed.cycles + max(late * timed.cycles - early * warm.cycles, 0) * more) / cycles, 1.0)

    wavefront_cycles = timed.occupancy.achieved * timed.issue_slots + timeline.wavefront_cycles
    total = replace(
        timed,
        cycles=cycles,
        issue_slots=cycles * units,
        slots={cause: sum(row.slots.get(cause, 0) for row in rows.values()) for cause in CAUSES} | idle,
        wavefront_instructions=instructions,
        lane_instructions=sum(row.active_lanes for row in rows.values()),
        occupancy=replace(timed.occupancy, achieved=min(wavefront_cycles / cycles / units, timed.occupancy.limit)),
        lines=sum(row.lines for row in rows.values()),
        ideal_lines=sum(row.ideal_lines for row in rows.values()),
        replays=sum(row.replays for row in rows.values()),
        flops=sum(row.active_lanes * code[index].flops for index, row in rows.items()),
        instructions=rows,
        busy={
            name: Busy(share_of_time(warm.busy[name].mean, it.mean), share_of_time(warm.busy[name].busiest, it.busiest))
            for name, it in timed.busy.items()
        },
        utilization={name: share_of_time(warm.utilization[name], it) for name, it in timed.utilization.items()},
        **{name: _continued(getattr(warm, name), getattr(timed, name), more) for name in _TRAFFIC},
    )
    return replace(total, compute_units=_compute_units(timed, total, code))


def mix_distance(warm: Counters, timed: Counters, total: Counters) -> float:
    """How far the windows' share of each instruction was from the launch's: 0 if equal, and 2 with none in common."""
    measured = max(timed.wavefront_instructions - warm.wavefront_instructions, 1)
    distance = 0.0
    for index, row in total.instructions.items():
        issued = (
            timed.instructions.get(index, _NEVER_ISSUED).issued - warm.instructions.get(index, _NEVER_ISSUED).issued
        )
        distance += abs(issued / measured - row.issued / total.wavefront_instructions)
    return distance


def _row(warm: InstructionCounters, timed: InstructionCounters, issued: int, lanes: int) -> InstructionCounters:
    if not timed.issued:
        return InstructionCounters(issued, lanes, {"issued": issued}, 0, 0, 0)
    if timed.issued == warm.issued:
        warm = _NEVER_ISSUED
    more = (issued - timed.issued) / (timed.issued - warm.issued)
    slots = {cause: _continued(warm.slots.get(cause, 0), count, more) for cause, count in timed.slots.items()}
    rest = (_continued(getattr(warm, name), getattr(timed, name), more) for name in ("lines", "ideal_lines", "replays"))
    return InstructionCounters(issued, lanes, slots, *rest)


def _filling(rows: dict[int, InstructionCounters], slots: int) -> dict[int, InstructionCounters]:
    """Makes the rows' slots sum to so many. The waits give way, since each issue needs its slot."""
    issues: dict[tuple[int, str], int] = {}
    waits: dict[tuple[int, str], int] = {}
    for index, row in rows.items():
        for cause, count in row.slots.items():
            (issues if cause == "issued" else waits)[index, cause] = count
    if sum(issues.values()) < slots and any(waits.values()):
        shares = issues | apportioned(slots - sum(issues.values()), waits)
    else:
        shares = apportioned(slots, issues | waits)
    return {
        index: replace(row, slots={cause: shares[index, cause] for cause in row.slots if shares[index, cause]})
        for index, row in rows.items()
    }


def _continued(early: Any, late: Any, more: float) -> Any:
    """Each count in `late`, after growing by `more` times what it has grown since `early`."""
    if isinstance(late, int):
        return late + round((late - early) * more)
    if isinstance(late, dict):
        return {key: _continued(early[key], value, more) for key, value in late.items()}
    if isinstance(late, list):
        return [_continued(*pair, more) for pair in zip(early, late, strict=True)]
    if isinstance(late, Struct):
        names = late.__struct_fields__
        return replace(late, **{name: _continued(getattr(early, name), getattr(late, name), more) for name in names})
    return late


def _compute_units(timed: Counters, total: Counters, code: Sequence[Instruction]) -> dict[int, ComputeUnitCounters]:
    """Each keeps the share that it had in the windows."""
    units, growth = timed.compute_units, total.wavefront_instructions / timed.wavefront_instructions
    mix = dict.fromkeys(KINDS, 0)
    for index, row in total.instructions.items():
        mix[KIND_OF[code[index].timing]] += row.issued
    mixes = {kind: apportioned(mix[kind], {n: unit.mix[kind] for n, unit in units.items()}) for kind in KINDS}
    groups = apportioned(total.work_groups, {number: unit.work_groups for number, unit in units.items()})
    longest = max(unit.cycles for unit in units.values())
    return {
        number: ComputeUnitCounters(
            groups[number],
            unit.cycles * total.cycles // max(longest, 1),
            {kind: mixes[kind][number] for kind in KINDS},
            *(round(getattr(unit, name) * growth) for name in ComputeUnitCounters.__struct_fields__[3:]),
        )
        for number, unit in units.items()
    }
