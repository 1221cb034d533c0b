"""What to run on the CPU."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple


class Program(NamedTuple):
    """Whatever is None is as this process has it."""

    arguments: Sequence[str]  # the first is looked for as a shell would
    environment: Mapping[str, str] | None = None
    folder: Path | None = None  # where it starts, and where relative paths here start from
    stdin: Path | None = None
    stdout: Path | None = None
    stderr: Path | None = None
