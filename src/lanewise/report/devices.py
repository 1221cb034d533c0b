"""The report of a launch on the CPU device or the fused device."""

from collections.abc import Iterator

from lanewise.machines import Machine
from lanewise.model.result import Alone, SharedResult, TimedCpuPart, TimedSharedResult
from lanewise.report.cpu_stack import (
    bound_by,
    busy_slots,
    cache_figures,
    cause_name,
    cpi_stack,
    main_cause,
    worst_stall,
)
from lanewise.report.mix import mix_report
from lanewise.report.phrases import counted, paragraphs, percent, printable, scaled, table
from lanewise.report.sampling import sampling_figures
from lanewise.report.timing import timing_report

_LINES_SHOWN = 6
_ALIKE = 0.02  # a smaller gain or loss is none


def shared_report(result: SharedResult, machine: Machine) -> str:
    cpu = result.cpu
    if result.device == "cpu":
        return (
            f"{result.kernel}: {counted(cpu.instructions, 'instruction')} of the CPU in "
            f"{counted(cpu.work_groups, 'work-group')}, emulated in {scaled(result.host_seconds, 's')}."
        )
    on_gpu = ["", f"The GPU's part of {mix_report(result, machine)}"] if result.wavefront_instructions else []
    return "\n".join([f"{result.kernel}: {_share(result)}", *table(_sides(result), "<>>>"), *on_gpu])


def verdict(result: TimedSharedResult) -> str:
    if result.device == "cpu":
        return f"on the CPU, {_cpu_verdict(result.cpu)}"
    if not result.alone:
        return _share(result)
    side, best = min(result.alone.items(), key=lambda item: (item[1].unfinished > 0, item[1].simulated_seconds))
    ratio = best.simulated_seconds / result.simulated_seconds
    word = "gains" if ratio > 1 + _ALIKE else "loses" if ratio < 1 - _ALIKE else "gains nothing"
    rival = "either side" if best.unfinished else f"the {side.upper()}"
    speed = f"{'over ' * bool(best.unfinished)}{ratio:.2f}x"
    return f"fusing {word}, at {speed} the speed of {rival} alone; {_share(result)}"


def timed_shared_report(result: TimedSharedResult, machine: Machine) -> str:
    cpu, heading = result.cpu, f"{result.kernel}: {verdict(result)}"
    stack = cpi_stack(cpu.slots, cpu.instructions, machine.cpu.pipeline.dispatch_width) if cpu.instructions else []
    figures = table(list(_figures(result, machine)), "<<")
    if result.device == "cpu":
        sections = [[heading], figures, stack, _lines(cpu)]
    else:
        ends = "ended after", scaled(result.gpu_seconds, "s"), scaled(cpu.simulated_seconds, "s")
        sections = [
            [heading],
            figures,
            table([(*row, end) for row, end in zip(_sides(result), ends, strict=True)], "<>>>>"),
        ]
        sections += [[f"The CPU's part: {_cpu_verdict(cpu)}"], stack, _lines(cpu)] if cpu.work_groups else []
        sections.append(
            [f"The GPU's part of {timing_report(result, machine)}"] if result.wavefront_instructions else []
        )
    return paragraphs(sections)


def _cpu_verdict(cpu: TimedCpuPart) -> str:
    cause = main_cause(cpu.slots)
    worst = max(cpu.lines, key=lambda name: cpu.lines[name].slots.get(cause, 0), default="")
    share = percent(cpu.lines[worst].slots.get(cause, 0), cpu.slots[cause]) if worst else ""
    return f"{bound_by(cpu.slots)}." + f" {share} of that is in {_place(worst)}." * bool(worst)


def _lines(cpu: TimedCpuPart) -> list[str]:
    costliest = sorted(cpu.lines.items(), key=lambda item: -busy_slots(item[1].slots))[:_LINES_SHOWN]
    rows = [
        (
            _place(name),
            percent(busy_slots(line.slots), busy_slots(cpu.slots)),
            cause_name(worst_stall(line.slots)),
            printable(line.source),
        )
        for name, line in costliest
    ]
    return (
        ["Costliest lines on the CPU", *table([("line", "cycles", "stalled most by", "source"), *rows], "<><<")]
        if rows
        else []
    )


def _place(name: str) -> str:
    return printable(name.rpartition("/")[2])


def _share(result: SharedResult | TimedSharedResult) -> str:
    on_cpu = result.cpu.work_groups
    return f"the CPU ran {percent(on_cpu, on_cpu + result.gpu_work_groups)} of the work-groups."


def _sides(result: SharedResult | TimedSharedResult) -> list[tuple[str, ...]]:
    total = result.gpu_work_groups + result.cpu.work_groups
    sides = (
        ("GPU", result.gpu_work_groups, result.wavefront_instructions),
        ("CPU", result.cpu.work_groups, result.cpu.instructions),
    )
    rows = [(side, f"{groups:,}", percent(groups, total), f"{instructions:,}") for side, groups, instructions in sides]
    return [("side", "work-groups", "share", "instructions"), *rows]


def _figures(result: TimedSharedResult, machine: Machine) -> Iterator[tuple[str, str]]:
    cpu, seconds, name = result.cpu, result.simulated_seconds, printable(machine.name)
    if result.device == "cpu":
        cores = f"{counted(machine.cpu.cores, 'core')} of {name} at {machine.cpu.clock_mhz:g} MHz"
        yield "Time", f"{cpu.cycles:,} cycles, {scaled(seconds, 's')} on {cores}"
        groups = counted(cpu.work_groups, "work-group")
        yield "Instructions", f"{cpu.instructions:,} in {groups}, simulated in {scaled(result.host_seconds, 's')}"
        yield from cache_figures(cpu.caches or result.caches)
    else:
        yield "Fused", f"{scaled(seconds, 's')} on {name}, split by {printable(machine.fused.split)}"
        yield from ((f"{side.upper()} alone", _against(each, seconds)) for side, each in result.alone.items())
    if result.copies.bytes:
        took = scaled(result.copies.simulated_seconds, "s")
        yield "Copies", f"{scaled(result.copies.bytes, 'B')} to the CPU's memory and back, in {took}"
    if result.link_atomics:
        each = scaled(machine.host_link.atomic_ns / 1e9, "s")
        yield "Atomics", f"{result.link_atomics:,} of the CPU's crossed the link to the GPU's memory, in {each} each"
    if not result.wavefront_instructions:
        yield from sampling_figures(result)


def _against(alone: Alone, seconds: float) -> str:
    took, ratio = scaled(alone.simulated_seconds, "s"), alone.simulated_seconds / seconds
    if not alone.unfinished:
        return f"{took}: fused runs at {ratio:.2f}x its speed"
    part = alone.work_groups / (alone.work_groups + alone.unfinished)
    guess = f", and about {ratio / part:.0f}x by that share" if part else ""
    return (
        f"stopped after {took} and {percent(part)} of the work-groups: fused runs at over {ratio:.2f}x its speed{guess}"
    )
