"""A line for each marked loop."""

from lanewise.report.words import percent, place, printable, table, trimmed
from lanewise.result import MarkedLoop, TimedResult

ONE_ITERATION = "  One iteration has no interval to the next, so its fill was multiplied. Raise --sample-num."


def marks_report(result: TimedResult) -> str:
    rows = [
        ("label", "line", "ran", "factor", "with nesting", "cycles added", "share"),
        *((printable(label), *_figures(loop, result.cycles)) for label, loop in result.marks.items()),
    ]
    lines = ["Marked loops, with the iterations that a wavefront ran each time", *table(rows, "<<>>>>>")]
    if any(loop.iterations < min(2 * loop.entries, loop.own_iterations) for loop in result.marks.values()):
        lines.append(ONE_ITERATION)
    return "\n".join(lines)


def _figures(loop: MarkedLoop, cycles: int) -> tuple[str, ...]:
    return (
        place(loop),
        trimmed(loop.iterations / max(loop.entries, 1)),
        f"x{trimmed(loop.own_iterations / loop.iterations)}",
        f"x{trimmed(loop.scaled_iterations / loop.iterations)}",
        f"{loop.added_cycles:,}",
        percent(loop.added_cycles, cycles),
    )
