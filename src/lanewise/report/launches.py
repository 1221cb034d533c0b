"""What a whole program did: a small row for each launch, and everything else summed by kernel."""

from collections.abc import Hashable, Iterator
from typing import Any

from msgspec import Raw, Struct, json
from msgspec.structs import replace

from lanewise.machines import Machine
from lanewise.model.counters import Busy
from lanewise.model.result import Finding, Line, Result, SharedResult, TimedLine, TimedResult, TimedSharedResult
from lanewise.model.sums import added
from lanewise.report.devices import shared_report, timed_shared_report
from lanewise.report.mix import mix_report
from lanewise.report.phrases import counted, percent, printable, scaled, table
from lanewise.report.sampling import NOT_VALID, plus_or_minus, summed_estimate
from lanewise.report.timing import timing_report

_KERNELS_IN_DETAIL = 3
_KERNELS_LISTED = 20
_ROW = (
    *("kernel", "global_size", "local_size", "outcome", "host_seconds", "wavefront_instructions", "lane_instructions"),
    "lane_utilization",
)
_TIMED_ROW = (
    *(*_ROW, "cycles", "simulated_seconds", "issue_slots", "slots", "dram_read_bytes", "dram_written_bytes"),
    *("estimate", "values_valid"),
)
_SHARED_ROW = ("device", "gpu_work_groups", "cpu")
_CPU_ROW = ("work_groups", "instructions", "cycles", "simulated_seconds", "slots")
_ROWS = {
    Result: _ROW,
    TimedResult: _TIMED_ROW,
    SharedResult: (*_ROW, *_SHARED_ROW),
    TimedSharedResult: (*_TIMED_ROW, *_SHARED_ROW, "gpu_seconds", "copies", "alone"),
}
_DIRECTIONS = {"to_device": "to the device", "from_device": "from the device"}


class Transfers(Struct, omit_defaults=True):
    count: int
    bytes: int
    simulated_seconds: float | None = None


class KernelTotal:
    """The sizes are those of its first launch."""

    def __init__(self, first: Result) -> None:
        self.launches = 1
        self._sum = first
        self._lines = {(line.file, line.line): line for line in first.lines}

    def add(self, result: Result) -> None:
        self.launches += 1
        before = self._sum
        means = _lane_mean(before, result)
        if isinstance(before, TimedResult) and isinstance(result, TimedResult):
            means |= _time_means(before, result)
            means["estimate"] = summed_estimate(before, result)
            means["values_valid"] = before.values_valid and result.values_valid
        ending = {} if result.stop is None else {"outcome": result.outcome, "stop": result.stop}
        self._sum = added(before, result, **means, **ending, findings=before.findings or result.findings)
        for line in result.lines:
            known = self._lines.get((line.file, line.line))
            self._lines[line.file, line.line] = _added_lines(known, line) if known else line

    @property
    def result(self) -> Result:
        opcodes = dict(sorted(self._sum.opcodes.items(), key=lambda item: -item[1]))
        return replace(self._sum, opcodes=opcodes, lines=sorted(self._lines.values(), key=_cost, reverse=True))


def _cost(part: Line | Result) -> int:
    if isinstance(part, TimedLine | TimedResult):
        return sum(part.slots.values())
    return _instructions(part)


def _instructions(part: Line | Result) -> int:
    return part.wavefront_instructions + (
        part.cpu.instructions if isinstance(part, SharedResult | TimedSharedResult) else 0
    )


def _added_lines(one: Line, other: Line) -> Line:
    rest = _lane_mean(one, other)
    if isinstance(one, TimedLine) and isinstance(other, TimedLine):
        footprints = filter(None, (one.worst_footprint, other.worst_footprint))
        rest["worst_footprint"] = max(footprints, key=lambda it: it.cache_lines - it.ideal_cache_lines, default=None)
    return added(one, other, **rest)


def _mean(one: float, other: float, weight: int, other_weight: int) -> float:
    return one + (other - one) * other_weight / max(1, weight + other_weight)


def _lane_mean(one: Line | Result, other: Line | Result) -> dict[str, Any]:
    """Weighted by all instructions, which stand in for the vector ones."""
    first, second = one.lane_utilization, other.lane_utilization
    if first is None or second is None:
        return {"lane_utilization": second if first is None else first}
    return {"lane_utilization": _mean(first, second, one.wavefront_instructions, other.wavefront_instructions)}


def _time_means(one: TimedResult, other: TimedResult) -> dict[str, Any]:
    def mean(first: float, second: float) -> float:
        return _mean(first, second, one.cycles, other.cycles)

    pairs = {name: (busy, other.busy[name]) for name, busy in one.busy.items()}
    return {
        "occupancy": replace(one.occupancy, achieved=mean(one.occupancy.achieved, other.occupancy.achieved)),
        "busy": {name: Busy(mean(a.mean, b.mean), mean(a.busiest, b.busiest)) for name, (a, b) in pairs.items()},
        "utilization": {name: mean(share, other.utilization[name]) for name, share in one.utilization.items()},
    }


class LaunchLog:
    def __init__(self) -> None:
        self.rows: list[Raw] = []  # encoded at once, which takes a third of the room
        self.transfers: dict[str, Transfers] = {}
        self.findings: dict[Hashable, Finding] = {}
        self.last: Result | None = None
        self.launched: set[Hashable] = set()  # each kernel once, on however many devices it ran
        self.shared_launches = self.shared_cycles = 0  # that had company on the GPU, and for how long
        self._kernels: dict[Hashable, KernelTotal] = {}

    def add(self, identity: Hashable, result: Result, kernel: Hashable = None, shared_cycles: int = 0) -> None:
        """Launches are summed if they have the same identity. `kernel` is that without the device, if it has one."""
        self.last, kernel = result, kernel or identity
        self.launched.add(kernel)
        fields = next(_ROWS[kind] for kind in type(result).__mro__ if kind in _ROWS)
        values = {name: getattr(result, name) for name in fields}
        if isinstance(result, TimedSharedResult):
            values["cpu"] = {name: getattr(result.cpu, name) for name in _CPU_ROW}
        if shared_cycles:
            values["shared_cycles"] = shared_cycles
            self.shared_launches += 1
            self.shared_cycles += shared_cycles
        row = json.encode(values)
        self.rows.append(Raw(memoryview(row).tobytes()))  # The encoder's own bytes keep its spare room.
        if identity in self._kernels:
            self._kernels[identity].add(result)
        else:
            self._kernels[identity] = KernelTotal(result)
        for finding in result.findings:
            known = self.findings.get(place := (kernel, finding.kind, finding.file, finding.line))
            self.findings[place] = replace(known, count=known.count + finding.count) if known else finding

    def add_transfer(self, direction: str, size: int, seconds: float | None) -> None:
        total = self.transfers.setdefault(direction, Transfers(0, 0))
        total.count += 1
        total.bytes += size
        if seconds is not None:
            total.simulated_seconds = (total.simulated_seconds or 0) + seconds

    def kernels(self) -> list[tuple[int, Result]]:
        """Each kernel's launches and their sum, the costliest first."""
        return list(self.by_identity().values())

    def by_identity(self) -> dict[Hashable, tuple[int, Result]]:
        totals = ((identity, (each.launches, each.result)) for identity, each in self._kernels.items())
        return dict(sorted(totals, key=lambda item: -_cost(item[1][1])))


def _transfer_lines(log: LaunchLog) -> Iterator[str]:
    for direction, words in _DIRECTIONS.items():
        if moved := log.transfers.get(direction):
            took = "" if moved.simulated_seconds is None else f" in {scaled(moved.simulated_seconds, 's')}"
            yield f"{counted(moved.count, 'transfer')} moved {scaled(moved.bytes, 'B')} {words}{took}."


def launch_report(result: Result, machine: Machine) -> str:
    if isinstance(result, SharedResult):
        return shared_report(result, machine)
    if isinstance(result, TimedSharedResult):
        return timed_shared_report(result, machine)
    return timing_report(result, machine) if isinstance(result, TimedResult) else mix_report(result, machine)


def launches_report(log: LaunchLog, machine: Machine) -> str:
    kernels = log.kernels()
    if not kernels:
        return "\n".join(["lanewise: the program launched no kernel.", *_transfer_lines(log)])
    total = sum(_cost(result) for _, result in kernels)
    timed = [result for _, result in kernels if isinstance(result, TimedResult)]
    rows = [("kernel", "launches", "share", "instructions", *(("cycles", "time") if timed else ()))]
    for launches, result in kernels[:_KERNELS_LISTED]:
        where = f" ({result.device})" if isinstance(result, SharedResult | TimedSharedResult) else ""
        row = [
            printable(result.kernel) + where,
            f"{launches:,}",
            percent(_cost(result), total),
            f"{_instructions(result):,}",
        ]
        if isinstance(result, TimedResult):
            row += [f"{result.cycles:,}{plus_or_minus(result)}", scaled(result.simulated_seconds, "s")]
        rows.append(tuple(row))
    heading = f"{counted(len(log.rows), 'launch', 'launches')} of {counted(len(log.launched), 'kernel')}"
    if timed:
        heading += (
            f" took {scaled(sum(result.simulated_seconds for result in timed), 's')} on {printable(machine.name)}"
        )
    overview = [f"{heading}.", *table(rows, "<>>>>>"[: len(rows[0])])]
    if len(kernels) > _KERNELS_LISTED:
        overview.append(f"  and {len(kernels) - _KERNELS_LISTED:,} more, which --json lists")
    if log.shared_launches:
        share = percent(log.shared_cycles, sum(result.cycles for result in timed))
        overview.append(
            f"{log.shared_launches:,} of the launches shared the GPU, for {share} of these cycles. "
            "So their times add up to more than they took together."
        )
    overview += _transfer_lines(log)
    if not all(result.values_valid for result in timed):
        overview.append(NOT_VALID)
    details = [launch_report(result, machine) for _, result in kernels[:_KERNELS_IN_DETAIL]]
    return "\n\n".join(["\n".join(overview), *details])
