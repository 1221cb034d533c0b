"""The JSON that `--json` writes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from lanewise.machines import Machine
from lanewise.result import Result

if TYPE_CHECKING:
    from lanewise.report.launches import LaunchLog

SCHEMA = 1


def to_json(machine: Machine, results: Sequence[Result]) -> bytes:
    return _document(machine, launches=results, findings=[finding for result in results for finding in result.findings])


def program_to_json(machine: Machine, log: "LaunchLog") -> bytes:
    kernels = [{"launches": launches, **msgspec.structs.asdict(result)} for launches, result in log.kernels()]
    findings = list(log.findings.values())
    return _document(machine, launches=log.rows, kernels=kernels, transfers=log.transfers, findings=findings)


def _document(machine: Machine, **fields: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode({"schema": SCHEMA, "machine": machine, **fields})) + b"\n"
