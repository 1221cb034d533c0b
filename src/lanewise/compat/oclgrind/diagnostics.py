"""Findings and errors in Oclgrind's words. Scripts match the first lines, so those are exact."""

import re
from collections.abc import Iterator

from lanewise.compat.oclgrind.addresses import Addresses, memory_of
from lanewise.model.errors import BuildError, InputError
from lanewise.model.findings import Actor, CheckFinding
from lanewise.model.launch import Size
from lanewise.model.result import Stop
from lanewise.report.phrases import printable

_FIRST_LINES = {
    "read-only": "Invalid write to read-only buffer",
    "write-only": "Invalid read from write-only buffer",
    "read-write": "Read-write data race at {address}",
    "write-write": "Write-write data race at {address}",
    "uninitialized-branch": "Controlflow depends on uninitialized value",
    "uninitialized-index": "Instruction depends on an uninitialized index value",
    "uninitialized-store": "Uninitialized value written to {address}",
    "missed-barrier": "Work-group divergence detected (barrier)",
    "different-barriers": "Work-group divergence detected (barrier)",
    "divergent-copy": "Work-group divergence detected (async copy)",
    "invalid-event": "Invalid wait event",
    "unawaited-copy": "Work-item finished without waiting for events",
}
# For what Oclgrind does not look for.
_FIRST_LINES_OF_KINDS = {
    "arithmetic": "Operation with undefined result",
    "image": "Undefined use of image",
    "build-differs": "Optimised build gives different results",
    "host-race": "Unsynchronised commands access the same memory",
}
_INVALID = ("Invalid read of size {size} at {address}", "Invalid write of size {size} at {address}")
_FIRST_LINES_OF_READ_AND_WRITE = {
    **dict.fromkeys(("outside", "null", "released", "array-index"), _INVALID),
    "mapped": ("Invalid read from buffer mapped for writing", "Invalid write to mapped buffer"),
    "misaligned": (
        "Invalid memory load - source pointer is not aligned to the pointed type",
        "Invalid memory store - source pointer is not aligned to the pointed type",
    ),
    "uninitialized-address": (
        "Uninitialized address used to read from {address}",
        "Uninitialized address used to write to {address}",
    ),
}
_ATOMIC = re.compile(r"\batom(ic)?_\w+")
_LOAD_ERRORS = {
    r"the program '(.*)' is neither beside": r"Unable to open \1",
    r"has no kernel named (\S+)\.": r"Failed to create kernel \1",
    r"does not divide the global size": "Work group size must divide NDRange exactly.",
    r": cannot be run: ": "[Oclgrind] Failed to launch target application",
}


def _first_lines(finding: CheckFinding, addresses: Addresses) -> list[str]:
    """Oclgrind takes an atomic as a read and a write, and checks an index apart from the access."""
    location, action = finding.location, finding.actors[0].action if finding.actors else "read"
    if finding.cause == "misaligned" and action == "atomic":
        function = _ATOMIC.search(finding.source)
        return [f"Unaligned address on {function[0] if function else 'atomic function'}"]
    if pair := _FIRST_LINES_OF_READ_AND_WRITE.get(finding.cause):
        templates = list(pair) if action == "atomic" else [pair[action != "read"]]
    else:
        templates = [_FIRST_LINES.get(finding.cause) or _FIRST_LINES_OF_KINDS[finding.kind]]
    if finding.index is not None:
        index = f"Index ({finding.index % 2**64}) exceeds static array size ({finding.length})"
        templates = [index] if finding.cause == "array-index" else [*templates, index]
    address = f"{memory_of(location)} memory address {addresses.of(location):#x}"
    return [template.format(address=address, size=location and location.access_bytes) for template in templates]


def _triple(ids: Size) -> str:
    return f"({','.join(map(str, ids))})"


def _entity(actor: Actor) -> str:
    group = f"Group{_triple(actor.group_id)}"
    if actor.global_id is None or actor.local_id is None:
        return group
    return f"Global{_triple(actor.global_id)} Local{_triple(actor.local_id)} {group}"


def _body(finding: CheckFinding) -> Iterator[str]:
    yield f"Kernel: {finding.kernel}"
    if finding.kind == "divergence" and finding.actors:
        yield f"Work-group: {_triple(finding.actors[0].group_id)}"
    titles = ("First entity: ", "Second entity:") if len(finding.actors) > 1 else ("Entity:",)
    for title, actor in zip(titles, finding.actors, strict=False):
        yield from [""] * (len(titles) > 1)
        yield f"{title} {_entity(actor)}"
        for depth, frame in enumerate(each for each in actor.stack if each.file):
            yield f"{'Called from' if depth else 'At'} line {frame.line} (column {frame.column or 0}) of {frame.file}:"
            yield f"  {printable(frame.source)}"
    yield finding.message


def _diagnostic(first_line: str, body: list[str]) -> str:
    return "\n\t".join([f"\n{first_line}", *"\n".join(body).split("\n"), "\n"])


def diagnostics(finding: CheckFinding, addresses: Addresses) -> list[str]:
    return [_diagnostic(line, list(_body(finding))) for line in _first_lines(finding, addresses)]


def fatal_error(stop: Stop) -> str:
    return _diagnostic(f"OCLGRIND FATAL ERROR ({stop.file or 'unknown'}:{stop.line or 0})", [stop.message])


def too_many(limit: int) -> str:
    return f"\nOclgrind: {limit} errors generated - suppressing further errors\n\n"


def api_error(function: str, status: str, reason: str) -> str:
    body = [f"Function: {function}", f"Error:    {status}", f"{reason[:1].upper()}{reason[1:]}"]
    return "\n\t".join(["\nOclgrind - OpenCL runtime error detected", *body]) + "\n"


def load_error(error: InputError, target: str) -> str:
    """Oclgrind's line, and then ours, which says more."""
    text = str(error)
    if isinstance(error, BuildError):
        return f"Build failure:\n{text}"
    if text.startswith(f"{target}: cannot be read"):
        return f"Unable to open simulator file.\n{text}"
    for pattern, template in _LOAD_ERRORS.items():
        if found := re.search(pattern, text):
            return f"{found.expand(template)}\n{text}"
    return re.sub(rf"^{re.escape(target)}:(\d+): ", r"Line \1: ", text)
