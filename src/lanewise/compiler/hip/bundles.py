"""Reads clang's offload bundles, in which AMD's compiler ships a code object for each GPU that it built for.

The plain and the compressed format are in clang's "Clang Offload Bundler".
"""

import re
import sys
from collections.abc import Callable, Iterator
from struct import Struct as Layout
from typing import NamedTuple

from lanewise.gpus import DEFAULT_FAMILY, known_processors, targets
from lanewise.model.errors import InputError

Read = Callable[[int, int], bytes]  # (offset, size)

MAX_BUNDLE_BYTES = 1 << 30
"""Compressed or not."""

_PLAIN, _COMPRESSED = b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"
_MAX_ENTRIES, _MAX_ID_BYTES = 1024, 1024
_COUNT, _ENTRY = Layout("<Q"), Layout("<QQQ")  # An entry has its offset, its size and the length of its id.
_VERSION_AND_METHOD = Layout("<4xHH")
_SIZES_AND_HASH = {1: Layout("<I8s"), 2: Layout("<II8s"), 3: Layout("<QQ8s")}  # The first lacks its own size.
_ZLIB, _ZSTD = 0, 1
_STEP_BYTES = 256  # Where the end is unknown, little must be read beyond it: the program's memory may end there.
_TARGET_ID = re.compile(r"[^-]*-[^-]*-[^-]*-[^-]*-(?:(?!gfx)[^-]*-)?(?P<processor>[^:]+)(?P<features>.*)", re.DOTALL)


class _DamageError(Exception):
    """Says what is wrong with a bundle."""


class Entry(NamedTuple):
    processor: str
    features: str  # as in `:sramecc+:xnack-`
    content: bytes


class Bundle:
    def __init__(self, content: bytes, name: str) -> None:
        self._name = name
        try:
            plain = _decompressed(content) if content.startswith(_COMPRESSED) else content
            self.entries = _entries(plain)
        except _DamageError as error:
            raise _damaged(name, error) from None

    @property
    def family(self) -> str:
        """The first of ours that it has code for."""
        if family := next((name for name, _ in targets(DEFAULT_FAMILY) if self.has_code_for(name)), None):
            return family
        raise InputError(
            f"{self._name}: {self._holdings()}, and Lanewise runs code for {known_processors()}. "
            "Build it with --offload-arch for one of those, or with `lanewise hipcc`."
        )

    def has_code_for(self, family: str) -> bool:
        return bool(self._candidates(family))

    def code_for(self, family: str) -> bytes:
        if candidates := self._candidates(family):
            return candidates[0].content
        from lanewise.machines.catalogue import first_preset

        machine, target = first_preset(self.family), dict(targets(DEFAULT_FAMILY)).get(family)
        wanted = f"{target.title} ({target.processor})" if target else "this machine"
        rebuild = f", or build it with --offload-arch={target.processor} or with `lanewise hipcc`" if target else ""
        raise InputError(
            f"{self._name}: {self._holdings()}, but none for {wanted}. Choose a machine such as {machine}{rebuild}."
        )

    def _candidates(self, family: str) -> list[Entry]:
        """The best first: a family lists its generic processor last, and a board starts with XNACK off."""
        target = dict(targets(DEFAULT_FAMILY)).get(family)
        processors = target.processor_family if target else ()
        fitting = (entry for entry in self.entries if entry.processor in processors)
        return sorted(fitting, key=lambda entry: (processors.index(entry.processor), "xnack+" in entry.features))

    def _holdings(self) -> str:
        names = ", ".join(ascii(entry.processor + entry.features)[1:-1][:60] for entry in self.entries[:32])
        return f"has code for {names}" if names else "has no code for any GPU"


def is_bundle(start: bytes) -> bool:
    """Four bytes are enough to tell it from any other image, and eight from any source."""
    is_compressed = start.startswith(_COMPRESSED) and start[5:6] in (b"", b"\0")
    return is_compressed or (len(start) >= len(_COMPRESSED) and start.startswith(_PLAIN[: len(start)]))


def bundle_size(read: Read, name: str = "the program") -> int:
    """The length of a bundle that lies in a program's memory, or among others in a section."""
    try:
        if _exactly(read, 0, len(_COMPRESSED)) != _COMPRESSED:
            return max((end for _, _, end in _table(read)), default=len(_PLAIN) + _COUNT.size)
        header = _header(read)
        return _within_limit(header.total) if header.total else _inflated(read, header, _STEP_BYTES)[1]
    except _DamageError as error:
        raise _damaged(name, error) from None


def _damaged(name: str, error: _DamageError) -> InputError:
    return InputError(f"{name}: its offload bundle cannot be read: {error}. Build it again.")


def _exactly(read: Read, offset: int, size: int) -> bytes:
    if len(content := read(offset, size)) < size:
        raise _DamageError("it is cut short")
    return content


def _within_limit(size: int) -> int:
    if size > MAX_BUNDLE_BYTES:
        raise _DamageError(f"it claims {size} bytes, and the limit is {MAX_BUNDLE_BYTES >> 30} GiB")
    return size


def _reader(content: bytes) -> Read:
    return lambda offset, size: content[offset : offset + size]


def _table(read: Read) -> Iterator[tuple[str, int, int]]:
    """The id, the start and the end of each entry."""
    if _exactly(read, 0, len(_PLAIN)) != _PLAIN:
        raise _DamageError("it does not start as one")
    (count,) = _COUNT.unpack(_exactly(read, len(_PLAIN), _COUNT.size))
    if count > _MAX_ENTRIES:
        raise _DamageError(f"it claims {count} entries, and the limit is {_MAX_ENTRIES}")
    at = len(_PLAIN) + _COUNT.size
    for _ in range(count):
        start, size, id_bytes = _ENTRY.unpack(_exactly(read, at, _ENTRY.size))
        if not 0 < id_bytes <= _MAX_ID_BYTES:
            raise _DamageError(f"the id of an entry claims {id_bytes} bytes")
        identity = _exactly(read, at + _ENTRY.size, id_bytes).decode(errors="replace")
        at += _ENTRY.size + id_bytes
        if size and start < at:
            raise _DamageError("an entry overlaps its table")
        yield (identity, start, _within_limit(start + size)) if size else (identity, at, at)


def _entries(plain: bytes) -> list[Entry]:
    entries, total = [], 0
    for identity, start, end in _table(_reader(plain)):
        if end > len(plain):
            raise _DamageError("it is cut short")
        total = _within_limit(total + end - start)
        if end > start and not identity.startswith("host-"):
            target = _TARGET_ID.fullmatch(identity)
            processor, features = target.groups() if target else (identity, "")
            entries.append(Entry(processor, features, plain[start:end]))
    return entries


class _Header(NamedTuple):
    method: int
    start: int  # of the compressed data
    total: int  # 0 if it is not given
    plain_bytes: int
    hash: bytes


def _header(read: Read) -> _Header:
    version, method = _VERSION_AND_METHOD.unpack(_exactly(read, 0, _VERSION_AND_METHOD.size))
    if not (layout := _SIZES_AND_HASH.get(version)):
        raise _DamageError(f"it is compressed in version {version} of the format, and versions 1 to 3 are known")
    if method not in (_ZLIB, _ZSTD):
        raise _DamageError(f"it is compressed by method {method}, which is neither zlib nor zstd")
    *total, plain_bytes, digest = layout.unpack(_exactly(read, _VERSION_AND_METHOD.size, layout.size))
    start = _VERSION_AND_METHOD.size + layout.size
    if total and total[0] < start:
        raise _DamageError("it claims to be shorter than its header")
    return _Header(method, start, sum(total), _within_limit(plain_bytes), digest)


def _decompressed(content: bytes) -> bytes:
    from hashlib import md5

    header = _header(read := _reader(content))
    plain, _ = _inflated(read, header, len(content))
    if len(plain) != header.plain_bytes or not md5(plain, usedforsecurity=False).digest().startswith(header.hash):
        raise _DamageError("its contents do not match their hash")
    return plain


def _inflated(read: Read, header: _Header, step: int) -> tuple[bytes, int]:
    """The plain bundle, and where the compressed one ends."""
    import zlib

    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    stream = zlib.decompressobj() if header.method == _ZLIB else zstd.ZstdDecompressor()
    plain, at = bytearray(), header.start
    while not stream.eof:
        if not (piece := read(_within_limit(at), step)):
            raise _DamageError("it is cut short")
        try:
            plain += stream.decompress(piece, header.plain_bytes + 1 - len(plain))
        except (zlib.error, zstd.ZstdError) as error:
            raise _DamageError(f"it does not decompress ({error})") from None
        if len(plain) > header.plain_bytes:
            raise _DamageError("it holds more than its header says")
        at += len(piece)
    return bytes(plain), at - len(stream.unused_data)
