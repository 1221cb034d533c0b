"""The cores' time as the page shows it, for programs and for the CPU's part of a launch."""

from collections.abc import Iterator, Mapping
from itertools import starmap

from msgspec.structs import replace

from lanewise.model.counters import CacheCounters
from lanewise.model.cpu_counters import CPU_CAUSES, branches_of
from lanewise.model.recording import Listing
from lanewise.model.result import CpuLine, TimedSharedResult
from lanewise.report.cpu import verdict
from lanewise.report.cpu_stack import bound_by, busy_slots, cause_name, cpi, worst_stall
from lanewise.report.phrases import counted, percent, printable, scaled
from lanewise.report.sampling import NOT_VALID
from lanewise.report.viewer.kernels import hit_rates, sources_of
from lanewise.report.viewer.model import Advice, Bar, Bars, Cause, Figure, Part, Profile, duration
from lanewise.timing.cpu.result import TimedCpuResult

_TONES = {
    **{"base": "green", "load_miss": "red", "store_miss": "orange", "load": "blue", "execution": "pink"},
    **{"branch": "brown", "fetch": "teal", "instruction_miss": "yellow", "synchronization": "violet"},
    **{"system_call": "olive", "other_thread": "sky", "idle": "pale"},
}
_CAUSES = {key: Cause(cause_name(key), CPU_CAUSES[key], tone) for key, tone in _TONES.items()}
_CHANGES = {
    "load_miss": "Walk memory in order, or work in blocks that fit a cache.",
    "store_miss": "Write memory in order, and keep what different threads write on different cache lines.",
    "branch": "Make the branches predictable: sort the data, or select a value without a branch.",
    "execution": "Shorten the dependent chains: keep several sums, and avoid divisions.",
    "synchronization": "Take fewer locks and atomics: let each thread gather its own results.",
    "system_call": "Make fewer system calls: read and write in larger pieces.",
}
_WORTH_IT = 0.15  # of the busy slots
_MOST_BARS = 16
_LONGEST_NAME = 300


def program_profile(result: TimedCpuResult) -> Profile:
    names = ", ".join(dict.fromkeys(printable(each.command[0].rpartition("/")[2]) for each in result.programs))
    return Profile(
        name=names,
        core="CPU",
        shape=f"{counted(result.threads, 'thread')} on {counted(result.cpus, 'hardware thread')}",
        verdict=verdict(result),
        problems=[*result.faults, *filter(None, [result.stop])],
        notes=[NOT_VALID] * (not result.values_valid),
        advice=list(_advice(result)),
        cycles=result.cycles,
        seconds=result.simulated_seconds,
        instructions=result.instructions,
        figures=list(_figures(result)),
        slot_name="dispatch slots",
        slots=_busy(result.slots),
        charged=busy_slots(result.slots),
        slots_in_cpi=result.dispatch_width * result.instructions,
        causes=_CAUSES,
        hit_rates=hit_rates(result.caches),
        charts=[chart for chart in (_threads(result), _caches(result.caches), _regions(result)) if chart.bars],
        part_name="function",
        parts=[
            Part("", each.slots, each.instructions, name[:_LONGEST_NAME]) for name, each in result.functions.items()
        ],
    )


def cpu_part_profile(result: TimedSharedResult, shape: str, listing: Listing | None) -> Profile:
    cpu, caches = result.cpu, result.cpu.caches or result.caches
    lines = sorted(starmap(_line, cpu.lines.items()), key=lambda line: -sum(line.slots.values()))
    return Profile(
        name=f"{result.kernel} (cpu)" if result.device == "cpu" else f"{result.kernel} (fused, the CPU's part)",
        core="CPU",
        shape=shape,
        verdict=f"{bound_by(cpu.slots)}.",
        cycles=cpu.cycles,
        seconds=cpu.simulated_seconds,
        instructions=cpu.instructions,
        figures=[
            Figure("Cycles", f"{cpu.cycles:,}", duration(cpu.simulated_seconds)),
            Figure("Instructions", f"{cpu.instructions:,}", f"{cpu.instructions / max(cpu.cycles, 1):.2f} a cycle"),
            Figure("Work-groups", f"{cpu.work_groups:,}"),
        ],
        slot_name="dispatch slots",
        slots=_busy(cpu.slots),
        charged=busy_slots(cpu.slots),
        causes=_CAUSES,
        hit_rates=hit_rates(caches),
        charts=[chart] if (chart := _caches(caches)).bars else [],
        parts=lines,
        sources=sources_of(lines, listing),
    )


def _line(place: str, line: CpuLine) -> Part:
    file, _, number = place.rpartition(":")
    part = Part(line.source[:_LONGEST_NAME], line.slots, line.instructions)
    return replace(part, file=file, line=int(number)) if number.isdecimal() else part


def _busy(slots: Mapping[str, int]) -> dict[str, int]:
    return {cause: count for cause, count in slots.items() if cause != "idle"}


def _advice(result: TimedCpuResult) -> Iterator[Advice]:
    for cause in sorted(_CHANGES, key=lambda cause: -result.slots[cause]):
        if result.functions and (share := result.slots[cause] / max(busy_slots(result.slots), 1)) >= _WORTH_IT:
            name = max(result.functions, key=lambda name: result.functions[name].slots.get(cause, 0))
            finding = f"has the most of the {percent(share)} that goes to {cause_name(cause)}."
            yield Advice(finding, _CHANGES[cause], name[:_LONGEST_NAME])


def _figures(result: TimedCpuResult) -> Iterator[Figure]:
    threads, instructions = result.hardware_threads.values(), result.instructions
    branches, wrong = branches_of(threads)
    yield Figure("Cycles", f"{result.cycles:,}", duration(result.simulated_seconds))
    yield Figure("Instructions", f"{instructions:,}", f"{instructions / max(result.cycles, 1):.2f} a cycle")
    if instructions:
        each = cpi(busy_slots(result.slots), instructions, result.dispatch_width)
        yield Figure("CPI", each, "of the busy hardware threads")
    if result.fast_forwarded:
        yield Figure("Fast-forwarded", f"{result.fast_forwarded:,}", "instructions")
    yield Figure("Mispredicted", percent(wrong, branches), f"{wrong:,} of {branches:,} branches")
    moved = result.dram_read_bytes + result.dram_written_bytes
    yield Figure("DRAM traffic", scaled(moved, "B"), f"{scaled(result.dram_written_bytes, 'B')} of it written")


def _caches(caches: Mapping[str, CacheCounters]) -> Bars:
    return Bars("Reads that hit", [Bar(name, rate, percent(rate)) for name, rate in hit_rates(caches)], whole=1)


def _threads(result: TimedCpuResult) -> Bars:
    used = [(number, each) for number, each in result.hardware_threads.items() if each.instructions]
    bars = []
    for number, each in used[:_MOST_BARS]:
        share = busy_slots(each.slots) / sum(each.slots.values())
        bars.append(Bar(f"{number}, on core {each.core}", share, percent(share)))
    switches = counted(result.context_switches, "context switch", "context switches")
    reading = f"{len(used):,} of {result.cpus:,} had work, with {switches}."
    return Bars("How busy each hardware thread is", bars, reading, whole=1)


def _regions(result: TimedCpuResult) -> Bars:
    regions = sorted(result.regions.items(), key=lambda item: -item[1].cycles)[:_MOST_BARS]
    bars = [
        Bar(printable(label), each.cycles, f"{each.cycles:,} cycles", _TONES[worst_stall(each.slots)])
        for label, each in regions
    ]
    return Bars("Marked regions", bars, "Each has the colour of what stalled it most.", whole=result.cycles)
