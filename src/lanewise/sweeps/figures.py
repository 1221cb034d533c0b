"""A point's columns, from the JSON of `time`. Those of a program cover all of its launches."""

from typing import Any

from msgspec import convert

from lanewise.model.counters import CAUSES
from lanewise.model.result import TimedResult, TimedSharedResult
from lanewise.report.bottleneck import bottleneck
from lanewise.report.devices import verdict
from lanewise.report.stop import problems

_SUMS = ("cycles", "simulated_seconds", "wavefront_instructions", "flops", "dram_read_bytes", "dram_written_bytes")
NUMBERS = (*_SUMS, "lane_utilization", "occupancy", *(f"slots.{cause}" for cause in CAUSES), "host_seconds")
NUMBERS += ("cycles_low", "cycles_high")
SPLIT = ("gpu_work_groups", "cpu_work_groups")  # where the CPU has a part
HIT_RATE = "hit_rate."  # followed by the name of a cache


def results_in(report: dict[str, Any]) -> list[TimedResult]:
    """One for each kernel, the costliest first."""
    kernels = report.get("kernels", report["launches"])
    return [convert(each, TimedSharedResult if "device" in each else TimedResult, str_keys=True) for each in kernels]


def failure_of(results: list[TimedResult]) -> tuple[str, str] | None:
    """The status and the reason. A stop goes before a finding."""
    for result in sorted(results, key=lambda result: result.stop is None):
        if texts := problems(result):
            return (result.outcome, texts[-1]) if result.stop else ("finding", texts[0])
    return None


def figures_of(results: list[TimedResult]) -> dict[str, Any]:
    figures: dict[str, Any] = {name: sum(getattr(each, name) for each in results) for name in _SUMS}
    figures["lane_utilization"] = _mean([(each.lane_utilization, each.wavefront_instructions) for each in results])
    figures["occupancy"] = _mean([(each.occupancy.achieved, each.cycles) for each in results])
    for name in results[0].caches:
        hits, misses = (sum(getattr(each.caches[name], count) for each in results) for count in ("hits", "misses"))
        figures[HIT_RATE + name] = hits / (hits + misses) if hits + misses else None
    figures |= {f"slots.{cause}": sum(each.slots[cause] for each in results) for cause in CAUSES}
    figures["host_seconds"] = sum(each.host_seconds for each in results)
    figures["cycles_low"] = sum(each.estimate.cycles_low if each.estimate else each.cycles for each in results)
    figures["cycles_high"] = sum(each.estimate.cycles_high if each.estimate else each.cycles for each in results)
    figures["values_valid"] = all(each.values_valid for each in results)
    if shared := [each for each in results if isinstance(each, TimedSharedResult)]:
        figures["gpu_work_groups"] = sum(each.gpu_work_groups for each in shared)
        figures["cpu_work_groups"] = sum(each.cpu.work_groups for each in shared)
    first = results[0]
    figures["bottleneck"] = verdict(first) if isinstance(first, TimedSharedResult) else bottleneck(first)
    return figures


def overlapped(report: dict[str, Any]) -> dict[str, Any]:
    """Where launches shared the GPU, their sum would count that time more than once."""
    if not any("shared_cycles" in launch for launch in report["launches"]):
        return {}
    seconds = sum(time for active, time in report["overlap"].items() if "kernels" in active)
    cycles = round(seconds * report["machine"]["gpu"]["clock_mhz"] * 1e6)
    return {"simulated_seconds": seconds, "cycles": cycles, "cycles_low": cycles, "cycles_high": cycles}


def _mean(weighted: list[tuple[float | None, int]]) -> float | None:
    known = [(value, weight) for value, weight in weighted if value is not None and weight]
    total = sum(weight for _, weight in known)
    return sum(value * (weight / total) for value, weight in known) if known else None
