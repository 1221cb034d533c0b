"""A timed run of programs on the CPU, as text."""

from collections import Counter
from collections.abc import Iterator, Mapping

from lanewise.model.cpu_counters import branches_of
from lanewise.report.cpu_stack import (
    bound_by,
    busy_slots,
    cache_figures,
    cause_name,
    cpi,
    cpi_stack,
    main_cause,
    worst_stall,
)
from lanewise.report.guests import endings, stop_lines
from lanewise.report.marks import ONE_ITERATION
from lanewise.report.phrases import counted, paragraphs, percent, printable, scaled, table, trimmed
from lanewise.report.sampling import NOT_VALID
from lanewise.timing.cpu.result import TimedCpuResult

_FUNCTIONS_SHOWN = 8
_CAUSES_SHOWN = 4
_THREADS_SHOWN = 16


def verdict(result: TimedCpuResult) -> str:
    """The cause that took the most slots, and the function in which it did."""
    if not busy_slots(result.slots) or not result.functions:
        return "nothing was timed."
    cause = main_cause(result.slots)
    name, function = max(result.functions.items(), key=lambda item: item[1].slots.get(cause, 0))
    return (
        f"{bound_by(result.slots)}. "
        f"{percent(function.slots[cause], result.slots[cause])} of that is in {printable(name)}."
    )


def cpu_report(result: TimedCpuResult) -> str:
    heading = [f"CPU: {verdict(result)}", *[NOT_VALID] * (not result.values_valid), *endings(result)]
    sections = [heading]
    if result.instructions:
        sections += [
            table(list(_figures(result)), "<<"),
            cpi_stack(result.slots, result.instructions, result.dispatch_width),
            _functions(result),
        ]
        sections += [_threads(result), _regions(result), _marks(result)]
    return "\n".join([paragraphs(sections), *stop_lines(result)])


def _figures(result: TimedCpuResult) -> Iterator[tuple[str, str]]:
    threads = result.hardware_threads.values()
    branches, wrong = branches_of(threads)
    seconds = result.simulated_seconds
    yield "Time", f"{result.cycles:,} cycles, or {scaled(seconds, 's') if seconds < 1000 else f'{seconds:,.0f} s'}"
    added = sum(loop.added_instructions for loop in result.marks.values())
    makeup = f"with the {added:,} that marked loops stand for" if added else f"in {result.uops:,} micro-operations"
    yield "Instructions", f"{result.instructions:,}, or {result.instructions / result.cycles:.3g} a cycle, {makeup}"
    if result.fast_forwarded:
        yield "Fast-forwarded", counted(result.fast_forwarded, "instruction")
    yield (
        "Threads",
        f"{result.threads:,} on {counted(result.cpus, 'hardware thread')}, "
        f"idle for {percent(result.slots['idle'], result.dispatch_slots)} of the cycles",
    )
    yield "Branches", f"{wrong:,} of {branches:,} mispredicted ({percent(wrong, branches)})"
    yield from cache_figures(result.caches)
    yield "DRAM", f"{scaled(result.dram_read_bytes, 'B')} read, {scaled(result.dram_written_bytes, 'B')} written"
    rate = (result.instructions - added) / result.host_seconds
    yield "Simulated in", f"{result.host_seconds:.2f} s, at {rate / 1e6:.2f} M instructions/s"


def _row(result: TimedCpuResult, slots: Mapping[str, int], instructions: int) -> tuple[str, str, str]:
    return (
        f"{instructions:,}",
        cpi(busy_slots(slots), instructions, result.dispatch_width),
        cause_name(worst_stall(slots)),
    )


_ROW = ("instructions", "CPI", "stalled most by")


def _functions(result: TimedCpuResult) -> list[str]:
    shown = list(result.functions.items())[:_FUNCTIONS_SHOWN]
    totals = sum((Counter(each.slots) for _, each in shown), Counter[str]())
    causes = [cause for cause, _ in totals.most_common(_CAUSES_SHOWN)]
    rows = [("function", "cycles", "instructions", "CPI", *map(cause_name, causes), "rest")]
    for name, each in shown:
        busy, parts = busy_slots(each.slots), [each.slots.get(cause, 0) for cause in causes]
        stack = [cpi(slots, each.instructions, result.dispatch_width) for slots in (busy, *parts, busy - sum(parts))]
        rows.append((printable(name), percent(busy, busy_slots(result.slots)), f"{each.instructions:,}", *stack))
    return ["Costliest functions, and what makes up their CPI", *table(rows, "<" + ">" * (len(rows[0]) - 1))]


def _threads(result: TimedCpuResult) -> list[str]:
    rows = [
        (
            str(number),
            str(each.core),
            percent(busy_slots(each.slots), sum(each.slots.values())),
            *_row(result, each.slots, each.instructions),
        )
        for number, each in result.hardware_threads.items()
        if each.instructions
    ]
    if len(rows) < 2:
        return []
    more = [f"  and {len(rows) - _THREADS_SHOWN} more"] * (len(rows) > _THREADS_SHOWN)
    return ["Hardware threads", *table([("number", "core", "busy", *_ROW), *rows[:_THREADS_SHOWN]], ">>>>><"), *more]


def _regions(result: TimedCpuResult) -> list[str]:
    rows = [
        (printable(label), f"{each.entries:,}", f"{each.cycles:,}", *_row(result, each.slots, each.instructions))
        for label, each in result.regions.items()
    ]
    return ["Marked regions", *table([("label", "entries", "cycles", *_ROW), *rows], "<>>>><")] if rows else []


def _marks(result: TimedCpuResult) -> list[str]:
    rows = [
        (
            printable(label),
            printable(loop.function),
            f"{loop.entries:,}",
            f"x{trimmed(1 + loop.added_instructions / max(loop.instructions, 1))}",
            f"{loop.added_cycles:,}",
            percent(loop.added_cycles * result.dispatch_width, busy_slots(result.slots)),
        )
        for label, loop in result.marks.items()
    ]
    if not rows:
        return []
    lines = [
        "Marked loops",
        *table([("label", "function", "entries", "factor", "cycles added", "share"), *rows], "<<>>>>"),
    ]
    if any(loop.passes < 2 * loop.entries for loop in result.marks.values()):
        lines.append(ONE_ITERATION)
    return lines
