"""The flags that `lanewise m2s` was given. One that a run has no use for draws a warning."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from lanewise.hosts.sessions.options import Shared


def warn(warnings: Iterable[str]) -> None:
    """As comments, so that standard error stays an INI file."""
    for warning in warnings:
        print(f"; warning: {warning}", file=sys.stderr)


class Flags:
    def __init__(self, values: dict[str, Any]) -> None:
        self._untaken = {
            f"--{name.replace('_', '-')}": value
            for name, value in values.items()
            if value is not None and value is not False and value not in ("", ())
        }
        self._inputs = [value for flag, value in self._untaken.items() if flag.endswith("-config")]

    def has(self, flag: str) -> bool:
        return flag in self._untaken

    def take(self, flag: str, default: Any = None) -> Any:
        return self._untaken.pop(flag, default)

    def take_outputs(self, *flags: str) -> dict[str, Path]:
        """Those that are given, once it is sure that they can be written and would overwrite nothing of the run's."""
        outputs = {flag: self.take(flag) for flag in flags if self.has(flag)}
        Shared().check_outputs(outputs.values(), list(map(Path, self._inputs)))
        return outputs

    def ignore(self, reason: str, *flags: str) -> None:
        warn(f"{flag} has no effect: {reason}." for flag in flags if self.take(flag) is not None)

    def ignore_rest(self, reason: str, target: Sequence[str] = ()) -> None:
        self.ignore(reason, *self._untaken)
        warn(f"{word} is not run: {reason}." for word in target[:1])
