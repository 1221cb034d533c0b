"""The JSON that `--json` writes."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import msgspec

from lanewise.machines import Machine
from lanewise.model.result import Result

if TYPE_CHECKING:
    from lanewise.report.launches import LaunchLog

SCHEMA = 1


@cache
def installed_version() -> str:
    from importlib.metadata import distributions

    return next((found.version for found in distributions(name="lanewise")), "0.0")  # A bare checkout has none.


def to_json(machine: msgspec.Struct, results: Sequence[Result], **more: object) -> bytes:
    findings = [finding for result in results for finding in result.findings]
    return document(machine=machine, **{"launches": results, "findings": findings} | more)


def program_to_json(machine: Machine, log: "LaunchLog", **more: object) -> bytes:
    kernels = [{"launches": launches, **msgspec.structs.asdict(result)} for launches, result in log.kernels()]
    findings = list(log.findings.values())
    fields = {"launches": log.rows, "kernels": kernels, "transfers": log.transfers, "findings": findings}
    return document(machine=machine, **fields | more)


def document(**fields: object) -> bytes:
    return indented({"schema": SCHEMA, **fields})


def indented(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"
