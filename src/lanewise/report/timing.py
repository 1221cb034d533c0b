"""The report of `time`: the bottleneck, the figures behind it, and the costliest lines."""

from lanewise.counters import CAUSES, LIMITERS
from lanewise.machines import Machine
from lanewise.report.bottleneck import bottleneck
from lanewise.report.words import percent, place, printable, scaled, table
from lanewise.result import TimedLine, TimedResult

_LINES_SHOWN = 8
_CACHES = {"vector_l1": "vector L1", "scalar_l1": "scalar L1", "instruction_l1": "instruction L1", "l2": "L2"}
_RESOURCES = {"simd": "SIMDs", "vector_l1": "L1", "l2": "L2", "dram": "DRAM"}


def timing_report(result: TimedResult, machine: Machine) -> str:
    heading = f"{result.kernel}: {bottleneck(result)}"
    if not result.wavefront_instructions:
        return heading
    causes = sorted(result.slots.items(), key=lambda item: -item[1])
    slots = [
        (_spaced(cause), f"{count:,}", percent(count, result.issue_slots), CAUSES[cause])
        for cause, count in causes
        if count
    ]
    charged = sum(sum(line.slots.values()) for line in result.lines)
    lines = [
        ("line", "slots", "mostly", "lanes", "source"),
        *(_line(line, charged) for line in result.lines[:_LINES_SHOWN]),
    ]
    sections = [
        [heading],
        table(_figures(result, machine), "<<"),
        [f"Where the {result.issue_slots:,} issue slots went", *table(slots, "<>><")],
        ["Costliest lines, by their share of the slots that had a wavefront", *table(lines, "<><><")],
    ]
    return "\n\n".join("\n".join(section) for section in sections)


def _spaced(name: str) -> str:
    return name.replace("_", " ")


def _line(line: TimedLine, charged: int) -> tuple[str, ...]:
    mostly = _spaced(max(line.slots, key=line.slots.__getitem__, default="issued"))
    lanes = "" if line.lane_utilization is None else percent(line.lane_utilization)
    return place(line), percent(sum(line.slots.values()), charged), mostly, lanes, printable(line.source)


def _figures(result: TimedResult, machine: Machine) -> list[tuple[str, str]]:
    seconds, occupancy = result.simulated_seconds, result.occupancy

    def total(field: str) -> int:
        return sum(getattr(line, field) for line in result.lines)

    def against_peak(amount: int, peak: float, unit: str) -> str:
        return f"{scaled(amount / seconds, unit)} of {scaled(peak, unit)} ({percent(amount / seconds, peak)})"

    touched, ideal, local = total("cache_lines"), total("ideal_cache_lines"), total("local_instructions")
    reads = {_CACHES.get(name, name): cache for name, cache in result.caches.items() if cache.hits + cache.misses}
    board = f"{printable(machine.name)} at {machine.gpu.clock_mhz:g} MHz"
    figures = {
        "Time": f"{result.cycles:,} cycles, {scaled(seconds, 's')} on {board}",
        "Instructions": f"{result.wavefront_instructions:,}, simulated in {scaled(result.host_seconds, 's')}",
        "Occupancy": f"{occupancy.achieved:.1f} of {occupancy.capacity} wavefronts on a compute unit, on average; "
        f"{occupancy.limit} fit before {LIMITERS[occupancy.limiter]}",
        "Lanes": f"{percent(result.lane_utilization)} active" if result.lane_utilization is not None else "not used",
        "Coalescing": f"{percent(ideal, touched)}: {touched:,} cache lines touched, where {ideal:,} would do"
        if touched
        else "no vector memory accesses",
        "LDS replays": f"{total('replays'):,} in {local:,} instructions" if local else "no local memory accesses",
        "Hit rates": ", ".join(
            f"{name} {percent(cache.hits, cache.hits + cache.misses)}" for name, cache in reads.items()
        ),
        "DRAM": against_peak(result.dram_read_bytes + result.dram_written_bytes, result.peak_bytes_per_second, "B/s"),
        "Arithmetic": against_peak(result.flops, result.peak_flops_per_second, "FLOP/s"),
        "Busy": ", ".join(
            f"{_RESOURCES.get(name, _spaced(name))} {percent(busy.mean)}" for name, busy in result.busy.items()
        ),
    }
    return list(figures.items())
