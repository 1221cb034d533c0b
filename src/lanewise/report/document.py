"""The JSON that `--json` writes."""

from collections.abc import Sequence

import msgspec

from lanewise.machines import Machine
from lanewise.result import Result

SCHEMA = 1


def to_json(machine: Machine, results: Sequence[Result]) -> bytes:
    findings = [finding for result in results for finding in result.findings]
    document = {"schema": SCHEMA, "machine": machine, "launches": results, "findings": findings}
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"
