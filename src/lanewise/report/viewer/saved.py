"""A page from the JSON of one or two earlier runs."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import DecodeError, Struct, json

from lanewise.counters import CAUSES, LIMITERS
from lanewise.errors import InputError
from lanewise.files import decode_text, read_bytes
from lanewise.recording import Span
from lanewise.report.document import SCHEMA
from lanewise.report.viewer.kernels import profile_of
from lanewise.report.viewer.model import Page, Run
from lanewise.result import TimedResult

MAX_FILE_BYTES = 1 << 30
_WAY_OUT = "Give a file that `lanewise time --json` or `lanewise minigpu --json` wrote."


class _Launch(Struct):
    kernel: str
    simulated_seconds: float | None = None


class _Kernel(TimedResult, frozen=True):
    launches: int = 1


class _Heading(Struct):
    schema: int
    machine: dict[str, Any]
    launches: list[_Launch]


class _OfProgram(Struct):
    kernels: list[_Kernel] | None = None


class _OfFile(Struct):
    launches: list[_Kernel]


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
        kernels = json.decode(text, type=_OfProgram).kernels
        kernels = json.decode(text, type=_OfFile).launches if kernels is None else kernels
        fields = dict(_flattened("", heading.machine))
    except (DecodeError, RecursionError) as error:
        raise InputError(f"{path}: is not the JSON of a timed run: {error}. {_WAY_OUT}") from None
    if not all(map(_is_whole, kernels)):
        raise InputError(f"{path}: has counts that are missing or do not add up. {_WAY_OUT}")
    spans, now = [], 0.0
    for launch in heading.launches:
        spans.append(Span(launch.kernel, now, now := now + (launch.simulated_seconds or 0) * 1e9))
    profiles = [profile_of(kernel, kernel.launches) for kernel in kernels]
    name = "".join(filter(str.isprintable, name))
    return Run(name, str(fields.get("name", "Mini")), profiles, {"kernels, end to end": spans}), fields


def _is_whole(result: TimedResult) -> bool:
    """What the report takes for granted."""
    has_run = bool(result.lines and result.issue_slots and "simd" in result.busy)
    return (
        result.slots.keys() == CAUSES.keys()
        and sum(result.slots.values()) == result.issue_slots
        and result.occupancy.limiter in LIMITERS
        and bool(result.busy)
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
