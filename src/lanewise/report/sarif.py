"""Findings as SARIF 2.1.0, which editors and code-scanning services read."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from lanewise.gpus import words_of
from lanewise.model.findings import CheckFinding, Frame
from lanewise.model.result import Stop
from lanewise.report.document import indented, installed_version
from lanewise.report.findings import call_role, role
from lanewise.report.review import Review

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_BASE = "SRCROOT"
_RULES = {
    "out-of-bounds": "An access lies outside its buffer, variable or array.",
    "access-violation": "An access is forbidden by its buffer's flags, or by a mapping.",
    "misaligned": "An address is not aligned to its type.",
    "data-race": "Nothing orders two accesses to the same memory, of which one writes.",
    "uninitialized": "A value that was never set decides a branch or an address, or is stored to global memory.",
    "divergence": "The {item}s of a {group} disagree about a barrier or an async copy.",
    "async-copy": "An async copy is never waited for, or an event is invalid.",
    "arithmetic": "An operation, a conversion or a builtin has no defined result for its operands.",
    "api": "A call of the API failed.",
    "image": "An image or a sampler is used in a way that OpenCL leaves undefined.",
    "build-differs": "The usual build of a kernel gives other results than its build for checking.",
    "host-race": "Nothing orders two commands, or a command and the host, that touch the same memory.",
}

Object = dict[str, Any]


def to_sarif(review: Review, stops: Sequence[Stop]) -> bytes:
    results = [_result(finding) for finding in review.findings.values()]
    for identity, finding in review.silenced.items():
        suppression = _without_gaps(kind="external", justification=review.reasons[identity])
        results.append({**_result(finding), "suppressions": [suppression]})
    if review.silenced:  # SARIF wants the property on all results or on none.
        results = [{"suppressions": [], **result} for result in results]
    notes = [{"level": "error", "message": _message(stop.message)} for stop in stops]
    notes += [{"level": "warning", "message": _message(text)} for text in review.unchecked]
    words = words_of("", max((finding.dialect for finding in review.findings.values()), default=""))
    rules = [{"id": kind, "shortDescription": {"text": words.filled(text)}} for kind, text in _RULES.items()]
    run = {
        "tool": {"driver": {"name": "Lanewise", "version": installed_version(), "rules": rules}},
        "invocations": [{"executionSuccessful": not stops, "toolExecutionNotifications": notes}],
        "originalUriBaseIds": {_BASE: {"uri": Path.cwd().as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return indented({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _result(finding: CheckFinding) -> Object:
    sides = {role(finding, position): actor.stack for position, actor in enumerate(finding.actors) if actor.stack}
    own = Frame(finding.kernel or finding.instruction, finding.file, finding.line, None, finding.source)
    calls = [
        ((*call.stack, Frame(call.function, None, None, None, ""))[0], call_role(finding, position))
        for position, call in enumerate(finding.calls)
    ]
    first, *others = [(stack[0], text) for text, stack in sides.items()] or calls or [(own, "")]
    threads = [{"message": _message(text), "locations": _steps(stack, text)} for text, stack in sides.items()]
    return _without_gaps(
        ruleId=finding.kind,
        ruleIndex=list(_RULES).index(finding.kind),
        level="error",
        message=_message(finding.message),
        locations=[_location(*first)],
        relatedLocations=[{"id": number, **_location(*other)} for number, other in enumerate(others, 1)],
        codeFlows=[{"threadFlows": threads}] if threads else None,
        occurrenceCount=finding.count,
        properties=_without_gaps(cause=finding.cause, kernel=finding.kernel, memory=finding.location),
    )


def _steps(stack: Sequence[Frame], last: str) -> list[Object]:
    """From the kernel down to the access."""
    texts = [last, *(f"Calls {frame.function}" for frame in stack)]
    steps = [_location(frame, text) for frame, text in zip(stack, texts, strict=False)]
    return [{"location": step, "nestingLevel": depth} for depth, step in enumerate(reversed(steps))]


def _location(frame: Frame, text: str) -> Object:
    physical: Object = {}
    if frame.file:
        physical["artifactLocation"] = _artifact(frame.file)
    if frame.file and frame.line:
        physical["region"] = _without_gaps(startLine=frame.line, startColumn=frame.column or None)
        if frame.source and frame.column:
            physical["contextRegion"] = {"startLine": frame.line, "snippet": {"text": frame.source}}
    return _without_gaps(
        physicalLocation=physical,
        logicalLocations=[{"name": frame.function, "kind": "function"}],
        message=text and _message(text),
    )


def _artifact(file: str) -> Object:
    path = Path(os.path.abspath(file))  # noqa: PTH100 (Links stay as they are, but .. must go.)
    if path.is_relative_to(Path.cwd()):
        return {"uri": quote(bytes(path.relative_to(Path.cwd()))), "uriBaseId": _BASE}
    return {"uri": path.as_uri()}


def _message(text: str) -> Object:
    """Single braces would be placeholders, and "](" would end a link."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}


def _without_gaps(**properties: object) -> Object:
    return {name: value for name, value in properties.items() if value not in (None, "", [], {})}
