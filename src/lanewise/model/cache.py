"""A disk cache of bytes by content, shared by concurrent runs. Losing an entry only ever costs time."""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path

from lanewise.model.errors import InputError
from lanewise.model.files import write_atomically

DEFAULT_MEBIBYTES = 512
_FORMAT = "entries-1"
_BLOCK = 4096  # What a file really takes is a whole number of these.
_SWEEPS_PER_CAP = 8
_CHECKSUM_BYTES = 4


def key(*parts: str | bytes) -> str:
    digest = blake2b(digest_size=20)
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        digest.update(len(data).to_bytes(8))
        digest.update(data)
    return digest.hexdigest()


def load(key: str) -> bytes | None:
    """What was stored under the key, unless it is gone or damaged."""
    path = f"{_folder()}/{key}"
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - pathlib would double the time of a load
            entry = file.readall()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)  # Eviction goes by this time.
    data = entry[_CHECKSUM_BYTES:]
    return data if entry[:_CHECKSUM_BYTES] == _checksum(key, data) else None


def store(key: str, data: bytes) -> None:
    """Keeps the data if the cache can be written."""
    cap, folder, entry = _cap(), Path(_folder()), _checksum(key, data) + data
    headroom = cap // _SWEEPS_PER_CAP
    if _blocks(len(entry)) > cap - headroom:
        return  # It would push out everything else, and then itself.
    with suppress(OSError, InputError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # Entries hold native code and the user's sources.
        write_atomically(folder / key, entry)
        # The tally grows by a byte for each block stored since the last sweep. Appending needs no lock.
        with folder.with_suffix(".tally").open("ab", buffering=0) as tally:
            tally.write(bytes(_blocks(len(entry))))
            if tally.tell() > headroom:
                tally.truncate(0)
                _sweep(folder, cap - headroom)


def kept(key: str, make: Callable[[], bytes]) -> bytes:
    """What is stored under the key, which is made first if need be."""
    if (data := load(key)) is None:
        store(key, data := make())
    return data


def _sweep(folder: Path, blocks: int) -> None:
    """Keeps the most recently used files that fit. What a killed writer left behind ages out with the rest."""
    files = []
    for path in folder.iterdir():
        with suppress(FileNotFoundError):
            status = path.stat()
            files.append((status.st_mtime_ns, _blocks(status.st_size), path))
    for _, size, path in sorted(files, reverse=True):
        blocks -= size
        if blocks < 0:
            path.unlink(missing_ok=True)


def _blocks(size: int) -> int:
    return -(-size // _BLOCK)


def _checksum(key: str, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(key.encode())).to_bytes(_CHECKSUM_BYTES)


def _cap() -> int:
    """In blocks."""
    setting = os.environ.get("LANEWISE_CACHE_MIB", "").strip() or str(DEFAULT_MEBIBYTES)
    if not setting.isdecimal() or len(setting) > 12:
        raise InputError(f"LANEWISE_CACHE_MIB is {setting!r}. Set it to a whole number of mebibytes, such as 512.")
    return _blocks(int(setting) << 20)


def _folder() -> str:
    return f"{os.environ.get('LANEWISE_CACHE_DIR') or _platform_folder()}/{_FORMAT}"


@cache
def _platform_folder() -> str:
    from platformdirs import user_cache_dir

    return user_cache_dir("lanewise")
