"""Suppression files, which name the findings that are deliberate. docs/reference/findings.md has the format."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from lanewise.model.errors import InputError
from lanewise.model.files import decode_text, parse_toml, read_bytes
from lanewise.model.findings import KIND_OF_CAUSE, CheckFinding, Frame, place_of

FORMAT = 1
MAX_FILE_BYTES = 1 << 20
_MAX_LINE_DOTS = 256
_KINDS = list(dict.fromkeys(KIND_OF_CAUSE.values()))
_EXAMPLE = 'Write `format = 1`, and then for each entry `[[suppress]]` and keys such as `kind = "data-race"`.'

Pattern = Annotated[str, Meta(min_length=1, max_length=1024)]


class Suppression(Struct, frozen=True, forbid_unknown_fields=True):
    """Every key that is given must match. Those that describe a place must all match one call of one stack."""

    kind: str
    kernel: Pattern = "*"
    variable: Pattern = "*"
    function: Pattern = "*"
    file: Pattern = "*"
    line: Annotated[int, Meta(ge=1)] | None = None
    source: str = ""
    reason: str = ""

    def matches(self, finding: CheckFinding) -> bool:
        frames = [frame for actor in finding.actors for frame in actor.stack]
        for call in finding.calls:  # The API's function counts as being where the program calls it.
            file, line, source = place_of(call.stack)
            frames += [Frame(call.function, file, line, None, source), *call.stack]
        kernels = [finding.kernel, *(call.kernel for call in finding.calls if call.kernel)]
        called = finding.instruction if finding.kind == "api" else finding.kernel
        return (
            self.kind in (finding.kind, finding.cause)
            and any(_is_named(kernel, self.kernel) for kernel in kernels)
            and fnmatchcase(finding.location.name if finding.location else "", self.variable)
            and any(map(self._is_at, frames or [Frame(called, finding.file, finding.line, None, finding.source)]))
        )

    def _is_at(self, frame: Frame) -> bool:
        return (
            _is_named(frame.function, self.function)
            and any(fnmatchcase(frame.file or "", folders + self.file) for folders in ("", "*/"))
            and self.line in (None, frame.line)
            and "".join(self.source.split()) in "".join(frame.source.split())
        )


def _is_named(function: str, pattern: str) -> bool:
    """A C++ name may have the pattern's special characters, and template arguments that the pattern leaves out."""
    return any(name == pattern or fnmatchcase(name, pattern) for name in (function, function.partition("<")[0]))


def kind_named(word: str, place: str) -> str:
    """A kind of finding or one of its causes, however it is capitalised."""
    kind = word.strip().lower().replace("_", "-")
    if kind not in KIND_OF_CAUSE and kind not in _KINDS:
        raise InputError(f"{place}: {word[:100]!r} is not a kind of finding. Use one of: {', '.join(_KINDS)}.")
    return kind


def read_suppressions(path: Path) -> dict[str, Suppression]:
    """By a name that lets the user find each."""
    document = parse_toml(decode_text(read_bytes(path, MAX_FILE_BYTES), path), path, _MAX_LINE_DOTS, _EXAMPLE)
    if "format" not in document:
        raise InputError(f"{path}: does not begin with its format. {_EXAMPLE}")
    if document.pop("format") not in (FORMAT, str(FORMAT)):
        raise InputError(f"{path}: this Lanewise reads only `format = {FORMAT}`. A later format needs an upgrade.")
    tables = document.pop("suppress", [])
    if document or not isinstance(tables, list):
        raise InputError(f"{path}: has {next(iter(document), 'suppress')[:100]!r} outside any entry. {_EXAMPLE}")
    places = (f"{path}: entry {number}" for number in range(1, len(tables) + 1))
    return {place: _entry(table, place) for place, table in zip(places, tables, strict=True)}


def _entry(table: object, place: str) -> Suppression:
    try:
        entry = msgspec.convert(table, Suppression, strict=False)
    except msgspec.ValidationError as error:
        keys = ", ".join(Suppression.__struct_fields__)
        raise InputError(f"{place}: {str(error).replace('$.', '')[:200]}. The keys are {keys}.") from None
    return msgspec.structs.replace(entry, kind=kind_named(entry.kind, place))
