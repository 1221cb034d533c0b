"""The reports of `minigpu`, in the words that GPU courses use."""

from collections.abc import Sequence

from lanewise.gpus.mini.fields import MiniCore
from lanewise.gpus.mini.vocabulary import CAUSES
from lanewise.mini.issues import Issue
from lanewise.model.result import TimedResult
from lanewise.report.bottleneck import bottleneck
from lanewise.report.phrases import percent, scaled, table
from lanewise.report.sections import coalescing, lanes, line_total, timed_report

_LIMITERS = {"wavefronts": "warp slots", "local_memory": "shared memory"}
_RESOURCES = {"simd": "issue", "vector_memory": "memory pipe", "local_memory": "banks"}


def mini_report(result: TimedResult) -> str:
    return timed_report(result, bottleneck(result), lambda: _figures(result))


def _rate(result: TimedResult) -> str:
    return f"{result.wavefront_instructions / max(result.cycles, 1):.2f}"


def _figures(result: TimedResult) -> list[tuple[str, str]]:
    occupancy = result.occupancy
    replays, accesses = line_total(result, "replays"), line_total(result, "local_instructions")
    figures = {
        "Time": f"{result.cycles:,} cycles, at {_rate(result)} instructions a cycle",
        "Instructions": f"{result.wavefront_instructions:,} by warps and {result.lane_instructions:,} by lanes, "
        f"simulated in {scaled(result.host_seconds, 's')}",
        "Occupancy": f"{occupancy.achieved:.1f} of {occupancy.capacity} warps, on average; "
        f"{occupancy.limit} fit in the {_LIMITERS[occupancy.limiter]}",
        "Lanes": lanes(result),
        "Coalescing": coalescing(result) or "no global memory accesses",
        "Replays": f"{replays:,} in {accesses:,} shared memory accesses" if accesses else "no shared memory accesses",
        "Busy": ", ".join(f"{name} {percent(result.busy[key].mean)}" for key, name in _RESOURCES.items()),
    }
    return list(figures.items())


def sweep_report(results: Sequence[TimedResult]) -> str:
    rows = [("warps", "resident", "cycles", "IPC", "speed-up", "memory pipe", "most lost to")]
    for result in results:
        lost = {cause: count for cause, count in result.slots.items() if cause != "issued"}
        worst = max(lost, key=lost.__getitem__)
        row = (
            str(result.occupancy.capacity),
            f"{result.occupancy.achieved:.1f}",
            f"{result.cycles:,}",
            _rate(result),
            f"{results[0].cycles / result.cycles:.2f}x",
            percent(result.busy["vector_memory"].mean),
            f"{CAUSES[worst][0]}, {percent(lost[worst], result.issue_slots)}",
        )
        rows.append(row)
    return "\n".join([f"{results[0].kernel}: occupancy sweep", *table(rows, ">>>>>><")])


def trace_heading(core: MiniCore) -> str:
    return _trace_row(core, "fetch", "decode", "issue", "execute", "write", "cta", "warp", "lanes", "pc", "instruction")


def trace_row(core: MiniCore, issue: Issue, instruction: str) -> str:
    """Lane 0 is on the left."""
    execute = f"{issue.execute}-{issue.complete}" if issue.complete > issue.execute else issue.execute
    mask = f"{issue.mask:0{core.warp_size}b}"[::-1].replace("0", ".").replace("1", "#")
    stall = f"stalled {issue.stalled}: {CAUSES[issue.cause][0]}" if issue.cause else ""
    stages = issue.fetch, issue.decode, issue.issue, execute, issue.writeback or "-"
    return _trace_row(core, *stages, issue.cta, issue.warp, mask, issue.pc, f"{instruction:<24}{stall}")


def _trace_row(core: MiniCore, *cells: object) -> str:
    layout = "{:>6} {:>6} {:>6} {:>11} {:>6} {:>4} {:>4}  {:<{width}} {:>4}  {}"
    return layout.format(*cells, width=max(core.warp_size, 5)).rstrip()
