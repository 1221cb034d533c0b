"""A line for each marked loop."""

from lanewise.gpus import words_of
from lanewise.model.result import MarkedLoop, TimedResult
from lanewise.report.phrases import percent, place, printable, table, trimmed

ONE_ITERATION = "  One iteration has no interval to the next, so its fill was multiplied. Sample more."


def marks_report(result: TimedResult) -> str:
    rows = [
        ("label", "line", "ran", "factor", "with nesting", "cycles added", "share"),
        *((printable(label), *_figures(loop, result.cycles)) for label, loop in result.marks.items()),
    ]
    wavefront = words_of(result.family, result.dialect).wavefront
    lines = [f"Marked loops, with the iterations that a {wavefront} ran each time", *table(rows, "<<>>>>>")]
    if result.estimate and result.unsampled:
        lines.append(f"  The whole launch was timed too, because {result.unsampled}.")
    is_guess = result.estimate and result.estimate.counter_error >= 1
    if is_guess and any(it.iterations < min(2 * it.entries, it.own_iterations) for it in result.marks.values()):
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
