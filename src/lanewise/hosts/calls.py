"""How a launch that was called from Python gets its device, and hands back its result."""

import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TypeVar

from msgspec.structs import asdict

from lanewise.machines import load_machine
from lanewise.model.errors import InputError
from lanewise.model.findings import CheckFinding, CheckResult
from lanewise.model.limits import Limits
from lanewise.model.result import Result, SimulationError
from lanewise.report.findings import check_report
from lanewise.report.review import Review
from lanewise.report.stop import problems
from lanewise.system.device import Device

AnyResult = TypeVar("AnyResult", bound=Result)


class ReviewedResult(CheckResult, frozen=True):
    silenced: list[CheckFinding]
    report: str  # as the command prints it


def check_machine(machine: object, settings: object) -> None:
    if not isinstance(machine, str | Path | None):
        raise InputError(f"The machine must be a preset's name or a file's path, not {machine!r}.")
    if not isinstance(settings, Mapping | None):
        raise InputError(f'The settings must be a dict, such as {{"gpu.compute_units": 8}}, not {settings!r}.')


def device_for(machine: str | Path, settings: Mapping[str, object] | None, limits: Limits, plugins: object) -> Device:
    check_machine(machine, settings)
    device = Device(load_machine(machine, settings or ()), limits)
    device.load_plugins(plugins if isinstance(plugins, list | tuple) else [] if plugins is None else [plugins])
    return device


def review_of(skip: str | Collection[str], suppressions: str | Path | None) -> Review:
    kinds = [skip] if isinstance(skip, str) else skip
    if not isinstance(kinds, Collection) or not all(isinstance(kind, str) for kind in kinds):
        raise InputError(f'skip must be kinds of finding, such as ["data-race"], not {skip!r}.')
    if not isinstance(suppressions, str | Path | None):
        raise InputError(f"suppressions must be a file's path, not {suppressions!r}.")
    return Review(kinds, [] if suppressions is None else [Path(suppressions)], place="skip")


def reviewed(review: Review, checked: CheckResult) -> ReviewedResult:
    result = review.add_launch(checked)
    if result.unchecked:
        warnings.warn(result.unchecked, stacklevel=3)
    report = check_report(review, result)
    launch = ReviewedResult(**asdict(result), silenced=list(review.silenced.values()), report=report)
    return unless_failed(launch, report if result.stop else "")


def finished(result: AnyResult) -> AnyResult:
    return unless_failed(result, "\n".join(problems(result)))


def unless_failed(result: AnyResult, text: str) -> AnyResult:
    if result.outcome == "interrupted":
        raise KeyboardInterrupt(text)
    if text:
        raise SimulationError(text, result)
    return result
