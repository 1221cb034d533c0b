"""A page from the JSON of one or two earlier runs."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import DecodeError, Meta, Raw, Struct, json
from msgspec.structs import replace

from lanewise.gpus import FAMILIES, family_named, family_of_saved, words_of
from lanewise.model.counters import CAUSES
from lanewise.model.cpu_counters import CPU_CAUSES
from lanewise.model.errors import InputError
from lanewise.model.files import decode_text, read_bytes
from lanewise.model.recording import Span
from lanewise.model.result import TimedCpuPart, TimedResult, TimedSharedResult
from lanewise.model.text import only_printable
from lanewise.report.document import SCHEMA
from lanewise.report.viewer.devices import profiles_of, with_host
from lanewise.report.viewer.model import Page, Run
from lanewise.timing.cpu.result import TimedCpuResult

MAX_FILE_BYTES = 1 << 30
_ACTIVITIES = r"\A(idle|(host|transfers|kernels)(\+(transfers|kernels)){0,2})\Z"
_WAY_OUT = "Give a file that `lanewise time --json` or `lanewise minigpu --json` wrote."


class _Launch(Struct):
    kernel: str
    simulated_seconds: float | None = None


class _Kernel(Struct):
    launches: int = 1
    device: str | None = None


class _Heading(Struct):
    schema: int
    machine: dict[str, Any]
    launches: list[_Launch]


class _Results(Struct):
    launches: list[Raw]
    kernels: list[Raw] | None = None  # of a program, whose launches are only rows
    cpu: TimedCpuResult | None = None
    overlap: dict[Annotated[str, Meta(pattern=_ACTIVITIES)], float] | None = None


def page_of(paths: Sequence[Path]) -> Page:
    names = [path.name for path in paths]
    if len(set(names)) < len(names):
        names = list(map(str, paths))
    runs, machines = zip(*map(_read, paths, names), strict=True)
    before, after = machines[0], machines[-1]
    changes = [(key, before.get(key), after.get(key)) for key in before | after if before.get(key) != after.get(key)]
    return Page(list(runs), changes)


def _read(path: Path, name: str) -> tuple[Run, dict[str, object]]:
    text = decode_text(read_bytes(path, MAX_FILE_BYTES), path)
    try:
        heading = json.decode(text, type=_Heading)
        if heading.schema > SCHEMA:
            raise InputError(f"{path}: has schema {heading.schema}, which is newer than this Lanewise. Upgrade it.")
        if any(launch.simulated_seconds is None for launch in heading.launches):
            raise InputError(f"{path}: is of a run that was not timed. {_WAY_OUT}")
        results = json.decode(text, type=_Results)
        family = family_of_saved(heading.machine)
        kernels = [_kernel(it, family) for it in (results.launches if results.kernels is None else results.kernels)]
        fields = ({"gpu.family": family} if "gpu" in heading.machine else {}) | dict(_flattened("", heading.machine))
    except (DecodeError, RecursionError) as error:
        raise InputError(f"{path}: is not the JSON of a timed run: {error}. {_WAY_OUT}") from None
    damaged = InputError(f"{path}: has counts that are missing or do not add up. {_WAY_OUT}")
    if not all(_is_whole(result) for result, _ in kernels) or (results.cpu and not _is_whole_cpu(results.cpu)):
        raise damaged
    spans, now = [], 0.0
    for launch in heading.launches:
        spans.append(Span(launch.kernel, now, now := now + (launch.simulated_seconds or 0) * 1e9))
    name = only_printable(name)
    try:
        profiles = [profile for kernel in kernels for profile in profiles_of(*kernel)]
        run = Run(name, str(fields.get("name", family_named(family).title)), profiles, {"kernels, end to end": spans})
        return with_host(run, results.cpu, results.overlap), fields
    except ArithmeticError:
        raise damaged from None


def _kernel(text: Raw, family: str) -> tuple[TimedResult, int]:
    kernel = json.decode(text, type=_Kernel)
    result: TimedResult = json.decode(text, type=TimedSharedResult if kernel.device else TimedResult)
    return replace(result, family=result.family or family), kernel.launches


def _is_whole_part(cpu: TimedCpuPart) -> bool:
    causes = CPU_CAUSES.keys()
    return cpu.slots.keys() | {"idle"} == causes and all(line.slots.keys() <= causes for line in cpu.lines.values())


def _is_whole_cpu(result: TimedCpuResult) -> bool:
    threads = [each.slots for each in result.hardware_threads.values()]
    parts = [each.slots for each in result.functions.values()] + [each.slots for each in result.regions.values()]
    return (
        all(slots.keys() == CPU_CAUSES.keys() for slots in [result.slots, *threads])
        and all(slots.keys() <= CPU_CAUSES.keys() for slots in parts)
        and all(each.command for each in result.programs)
    )


def _is_whole(result: TimedResult) -> bool:
    """What the report takes for granted."""
    if result.family not in FAMILIES:
        return False
    words, every_slots = words_of(result.family), [result.slots, *(line.slots for line in result.lines)]
    has_run = bool(result.lines and result.issue_slots and "simd" in result.busy)
    return (
        result.slots.keys() == CAUSES.keys()
        and all(cause in words.causes for slots in every_slots for cause, count in slots.items() if count)
        and sum(result.slots.values()) == result.issue_slots
        and result.occupancy.limiter in words.limiters
        and bool(result.busy)
        and (not isinstance(result, TimedSharedResult) or _is_whole_part(result.cpu))
        and (has_run or not result.wavefront_instructions)
        and all(line.slots.keys() <= CAUSES.keys() for line in result.lines)
        and all(line.local_instructions or not line.replays for line in result.lines)
    )


def _flattened(prefix: str, table: dict[str, Any]) -> Iterator[tuple[str, object]]:
    """With the keys of --set."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(f"{prefix}{key}.", value)
        else:
            yield prefix + key, value
