"""A sweep's folder. A point's file is named after all that its result follows from, so none replaces another's."""

import fcntl
import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from msgspec import Struct, json

from lanewise.model.cache import key
from lanewise.model.errors import InputError
from lanewise.model.files import read_bytes, write_atomically
from lanewise.report.document import indented
from lanewise.sweeps.jobs import FORMAT, Record
from lanewise.sweeps.space import Point

MAX_FILE_BYTES = 1 << 30
INDEX, POINTS, TABLE, PLOT, EARLIER = "sweep.json", "points", "results.csv", "plot.svg", "earlier"


class _Index(Struct):
    format: int
    points: list[str] = []  # the files behind the table


def file_of(record: Record) -> str:
    inputs = key(json.encode([record.inputs, record.files], order="sorted"))
    return f"{POINTS}/{_name(record.point)}-{inputs[:16]}{f'-{record.run}' if record.run else ''}.json"


def _name(point: Point) -> str:
    return key(json.encode(point, order="sorted"))[:16]


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._index = _read_index(path)
        self._files: dict[str, list[Path]] = defaultdict(list)
        for file in sorted(path.glob(f"{POINTS}/*.json"), key=lambda file: -file.lstat().st_mtime_ns):
            self._files[file.name.partition("-")[0]].append(file)

    def records_of(self, point: Point) -> Iterator[Record]:
        """Without their reports, the newest first. A damaged file counts as missing."""
        for file in self._files[_name(point)]:
            with suppress(InputError, ValueError, RecursionError):
                record = json.decode(read_bytes(file, MAX_FILE_BYTES), type=Record)
                if record.point == point and record.format == FORMAT:
                    yield record.brief()

    def save(self, record: Record) -> None:
        write_atomically(self.path / file_of(record), indented(record))

    def set_aside(self, kept: Collection[str]) -> Path | None:
        """Moves the table and the plot to a new folder, if they have points whose files are not among these."""
        if all(file in kept for file in self._index.points) or not (self.path / TABLE).exists():
            return None
        aside = next(path for number in count(1) if not (path := self.path / EARLIER / str(number)).exists())
        with _blaming(aside):
            aside.mkdir(parents=True)
            for name in (TABLE, PLOT):
                with suppress(FileNotFoundError):
                    (self.path / name).rename(aside / name)
        return aside

    def publish(self, files: list[str], table: str, plot: str) -> None:
        write_atomically(self.path / INDEX, indented(_Index(FORMAT, files)))
        write_atomically(self.path / TABLE, table.encode(errors="replace"))
        write_atomically(self.path / PLOT, plot.encode(errors="replace"))


def _read_index(path: Path) -> _Index:
    if not (path / INDEX).exists():
        if taken := [name for name in (POINTS, TABLE, PLOT, EARLIER) if (path / name).exists()]:
            raise InputError(f"{path}: has a {taken[0]} but no {INDEX}, so it is no sweep's folder. Name another.")
        return _Index(FORMAT)
    try:
        index = json.decode(read_bytes(path / INDEX, MAX_FILE_BYTES).removeprefix(b"\xef\xbb\xbf"), type=_Index)
    except (ValueError, RecursionError):
        raise InputError(
            f'{path / INDEX}: is damaged, or is not ours. Name another folder, or make it read {{"format": {FORMAT}}}.'
        ) from None
    if index.format != FORMAT:
        raise InputError(f"{path}: has format {index.format}, and this Lanewise reads only {FORMAT}. Upgrade it.")
    return index


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be used as a folder: {getattr(error, 'strerror', error)}.") from None


@contextmanager
def opened(path: Path) -> Iterator[Folder]:
    """Makes it if need be, and keeps other sweeps out meanwhile."""
    with _blaming(path):
        path.mkdir(parents=True, exist_ok=True)
        lock = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{path}: another sweep is running in it. Wait for that, or name another.") from None
        except OSError:
            pass  # Some clusters' file systems have no locks.
        with _blaming(path):
            folder = Folder(path)
            if not (path / INDEX).exists():
                write_atomically(path / INDEX, json.encode(_Index(FORMAT)))
            (path / POINTS).mkdir(exist_ok=True)
        yield folder
    finally:
        os.close(lock)
