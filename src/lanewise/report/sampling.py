"""What a report says of a launch that was only partly timed."""

from lanewise.model.result import Estimate, TimedResult
from lanewise.model.sampling import figures_of, is_mean
from lanewise.report.phrases import percent

NOT_VALID = "The values are not valid: work was skipped, so buffers and printed text may be wrong."


def plus_or_minus(result: TimedResult) -> str:
    """To follow a figure that comes from its cycles."""
    if result.estimate is None:
        return ""
    error = max(result.estimate.cycles_high - result.cycles, result.cycles - result.estimate.cycles_low)
    return f" +/- {error / max(result.cycles, 1):.1%}"


def sampling_figures(result: TimedResult) -> list[tuple[str, str]]:
    if (estimate := result.estimate) is None:
        return [("Sampling", f"timed in full, because {result.unsampled}")] if result.unsampled else []
    text = (
        f"{percent(estimate.timed_instructions, result.wavefront_instructions)} of the instructions were timed; "
        f"{estimate.cycles_low:,} to {estimate.cycles_high:,} cycles"
    )
    if estimate.counter_error:
        text += f"; the figures below are estimates, +/- {estimate.counter_error:.1%}"
    return [("Sampling", text)]


def summed_estimate(one: TimedResult, other: TimedResult) -> Estimate | None:
    """The intervals add up in full, since launches of one kernel err in the same way."""
    if one.estimate is None and other.estimate is None:
        return None
    first, second = (it.estimate or Estimate(it.cycles, it.cycles, it.wavefront_instructions) for it in (one, other))
    return Estimate(
        first.cycles_low + second.cycles_low,
        first.cycles_high + second.cycles_high,
        first.timed_instructions + second.timed_instructions,
        (first.counter_error * one.cycles + second.counter_error * other.cycles) / max(one.cycles + other.cycles, 1),
        _summed_intervals((one, first), (other, second)),
    )


def _summed_intervals(*parts: tuple[TimedResult, Estimate]) -> dict[str, tuple[float, float]]:
    """A counter without an interval is exact."""
    sums: dict[str, tuple[float, float]] = {path: (0, 0) for _, estimate in parts for path in estimate.counters}
    cycles = max(sum(result.cycles for result, _ in parts), 1)
    for result, estimate in parts:
        figures = figures_of(result)
        for path, (low, high) in sums.items():
            least, most = estimate.counters.get(path, (figures.get(path, 0),) * 2)
            weight = result.cycles / cycles if is_mean(path) else 1
            sums[path] = low + weight * least, high + weight * most
    return sums
