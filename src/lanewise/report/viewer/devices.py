"""What the page shows of launches on any device, and of the host beside them."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from lanewise.cpu.result import CpuResult
from lanewise.model.recording import HOST_TRACK, Listing
from lanewise.model.result import TimedResult, TimedSharedResult
from lanewise.model.text import capital
from lanewise.report.devices import verdict
from lanewise.report.overlap import overlap_sentence, spelled
from lanewise.report.phrases import percent, scaled
from lanewise.report.viewer.kernels import profile_of
from lanewise.report.viewer.model import Bar, Bars, Figure, Profile, Run, duration


def profiles_of(result: TimedResult, launches: int = 1, listing: Listing | None = None) -> list[Profile]:
    """A fused launch has one for each side."""
    profile = profile_of(result, launches, listing)
    if not isinstance(result, TimedSharedResult):
        return [profile]
    from lanewise.report.viewer.cpus import cpu_part_profile

    on_cpu = cpu_part_profile(result, profile.shape, listing)
    if result.device == "cpu":
        return [replace(on_cpu, problems=profile.problems, notes=profile.notes)]
    headline, _, rest = verdict(result).partition("; ")
    said = f"{headline}. {capital(rest)}" if rest else headline
    copies = Figure("Copies", scaled(result.copies.bytes, "B"), duration(result.copies.simulated_seconds))
    fused = replace(
        profile,
        name=f"{result.kernel} (fused)",
        verdict=said + f" The GPU's part, shown below: {profile.verdict}" * bool(result.wavefront_instructions),
        figures=profile.figures + [copies] * bool(result.copies.bytes),
        charts=list(_sides(result)),
    )
    return [fused, on_cpu] if result.cpu.instructions else [fused]


def _sides(result: TimedSharedResult) -> Iterator[Bars]:
    cpu, total = result.cpu, result.gpu_work_groups + result.cpu.work_groups
    sides = ("GPU", result.gpu_work_groups, "green"), ("CPU", cpu.work_groups, "sky")
    bars = [Bar(side, groups, f"{groups:,} ({percent(groups, total)})", tone) for side, groups, tone in sides]
    ends = f"The GPU ended after {duration(result.gpu_seconds)}, and the CPU after {duration(cpu.simulated_seconds)}."
    yield Bars("Who ran the work-groups", bars, ends, total)
    if result.alone:
        bars = [Bar("fused", result.simulated_seconds, duration(result.simulated_seconds))]
        for side, each in result.alone.items():
            took = "over " * bool(each.unfinished) + duration(each.simulated_seconds)
            bars.append(Bar(f"{side.upper()} alone", each.simulated_seconds, took, "green" if side == "gpu" else "sky"))
        yield Bars("Against each side alone", bars)


def with_host(run: Run, cpu: CpuResult | None, overlap: Mapping[str, float] | None) -> Run:
    """Adds the programs that ran on the timed cores, if any did, and what ran at once."""
    if overlap and (run.profiles or "transfers" in run.tracks):
        bars = [Bar(spelled(active), time, duration(time)) for active, time in overlap.items()]
        run = replace(run, charts=[Bars("What ran at once", bars, overlap_sentence(overlap), sum(overlap.values()))])
    else:
        run = replace(run, tracks={name: spans for name, spans in run.tracks.items() if name != HOST_TRACK})
    if cpu is None:
        return run
    from lanewise.report.viewer.cpus import program_profile
    from lanewise.timing.cpu.result import TimedCpuResult

    assert isinstance(cpu, TimedCpuResult)
    return replace(run, profiles=[*run.profiles, program_profile(cpu)])
