"""A line for each marked loop."""

from lanewise.report.words import percent, printable, table
from lanewise.result import MarkedLoop, TimedResult


def marks_report(result: TimedResult) -> str:
    rows = [
        ("label", "line", "ran", "factor", "with nesting", "cycles added", "share"),
        *((printable(label), *_figures(loop, result.cycles)) for label, loop in result.marks.items()),
    ]
    lines = ["Marked loops, with the iterations that a wavefront ran each time", *table(rows, "<<>>>>>")]
    if any(loop.iterations < min(2 * loop.entries, loop.own_iterations) for loop in result.marks.values()):
        lines.append("  One iteration has no interval to the next, so its fill was multiplied. Raise --sample-num.")
    return "\n".join(lines)


def _figures(loop: MarkedLoop, cycles: int) -> tuple[str, ...]:
    return (
        f"{printable(loop.file.rsplit('/')[-1])}:{loop.line}",
        _number(loop.iterations / max(loop.entries, 1)),
        f"x{_number(loop.own_iterations / loop.iterations)}",
        f"x{_number(loop.scaled_iterations / loop.iterations)}",
        f"{loop.added_cycles:,}",
        percent(loop.added_cycles, cycles),
    )


def _number(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".")
