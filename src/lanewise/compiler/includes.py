"""Which files a build depended on, so that a cached build is used only while they stay as they were."""

import os
import re
from pathlib import Path

from lanewise.model import cache
from lanewise.model.errors import InputError
from lanewise.model.files import read_bytes

MAX_SOURCE_BYTES = 64 << 20

Watched = dict[str, str | None]
"""A digest of each path's content, or None where there is no file to read."""

_PROBE = re.compile(r'__has_include(?:_next)?\s*\(\s*["<]([^">\n\0]+)')
_LITERAL_PROBE_OR_TEST = re.compile(rf"{_PROBE.pattern}|\b(?:defined|ifn?def)[\s(]+__has_include")
_UNWATCHED = re.compile(r"__has_(?:include|embed)|(?:#|%:)\s*embed\b|__(?:DATE|TIME|TIMESTAMP)__")


def has_unwatched_input(text: str) -> bool:
    """Whether a build of this may depend on the clock, or on a file that `watch` cannot name."""
    return bool(_UNWATCHED.search(_LITERAL_PROBE_OR_TEST.sub("", text.replace("\\\n", ""))))


def read_header(path: str) -> bytes | None:
    try:
        return read_bytes(Path(path), MAX_SOURCE_BYTES) if Path(path).is_file() else None
    except (InputError, OSError):
        return None


def listed_in(listing: Path) -> list[str]:
    """The paths that clang's -header-include-file wrote, with their backslashes and quotes escaped."""
    return [re.sub(r"\\(.)", r"\1", os.fsdecode(line)) for line in listing.read_bytes().splitlines()]


def watch(headers: list[str], search_folders: list[str], texts: list[str]) -> Watched:
    """The headers that were read, and every place where a new file would be found instead of one of them."""
    folders = {Path(folder) for folder in search_folders} | {Path(header).parent for header in headers}
    spellings = {Path(name) for text in texts for name in _PROBE.findall(text.replace("\\\n", ""))}
    for header in map(Path, headers):
        spellings.update(header.relative_to(folder) for folder in folders if header.is_relative_to(folder))
    places = {*headers, *(str(folder / spelling) for folder in folders for spelling in spellings)}
    return {place: _digest(place) for place in sorted(places)}


def unchanged(watched: Watched) -> bool:
    return all(_digest(path) == digest for path, digest in watched.items())


def touched_since(watched: Watched, time_ns: int) -> bool:
    """Whether a file was saved during the build, so that clang may have read something else than `watch` did."""
    try:
        return any(digest and os.stat(path).st_ctime_ns >= time_ns for path, digest in watched.items())  # noqa: PTH116
    except OSError:
        return True


def _digest(path: str) -> str | None:
    content = read_header(path)
    return None if content is None else cache.key(content)
