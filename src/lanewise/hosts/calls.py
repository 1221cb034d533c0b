"""How a launch that was called from Python hands back its result."""

import warnings
from collections.abc import Collection
from pathlib import Path
from typing import TypeVar

from msgspec.structs import asdict

from lanewise.model.errors import InputError
from lanewise.model.findings import CheckFinding, CheckResult
from lanewise.model.result import Result, SimulationError
from lanewise.report.findings import check_report
from lanewise.report.review import Review

AnyResult = TypeVar("AnyResult", bound=Result)


class ReviewedResult(CheckResult, frozen=True):
    silenced: list[CheckFinding]
    report: str  # as the command prints it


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


def unless_failed(result: AnyResult, text: str) -> AnyResult:
    if result.outcome == "interrupted":
        raise KeyboardInterrupt(text)
    if text:
        raise SimulationError(text, result)
    return result
