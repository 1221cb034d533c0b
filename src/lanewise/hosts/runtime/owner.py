"""What a runtime needs of the command that it serves, and how it tells that of its own failures."""

import errno
import resource
import sys
from pathlib import Path
from traceback import format_exception
from typing import NamedTuple, Protocol

from lanewise.model.errors import LanewiseError, PluginError
from lanewise.model.findings import CheckFinding, Frame
from lanewise.model.launch import DeviceName
from lanewise.system.engines import Owner as DeviceOwner

MORE_DESCRIPTORS = "Each thread that uses the GPU needs one, so raise `ulimit -n` or use fewer threads."


class Owner(DeviceOwner, Protocol):
    checked: bool
    finds_host_races: bool
    finds_leaks: bool

    @property
    def devices(self) -> tuple[DeviceName, ...]:
        """Those that a program finds."""

    def prefer(self, machine: str, api: str) -> None: ...

    def call_failed(
        self, function: str, status: str, reason: str, excused: bool, stack: tuple[Frame, ...] = ()
    ) -> str | None: ...

    def found(self, finding: CheckFinding) -> None: ...

    def missed_device(self, name: DeviceName) -> None: ...

    def note_failure(self, cause: str) -> None: ...

    def give_up(self) -> None: ...


class Building(NamedTuple):
    """What the user has asked of every build."""

    options: str = ""
    builtins: Path | None = None


def say(message: str) -> None:
    print(f"lanewise: {message}", file=sys.stderr, flush=True)


def fail(owner: Owner, error: Exception) -> None:
    """The runtime could not do what a program had a right to ask for."""
    if isinstance(error, OSError) and error.errno == errno.EMFILE:
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        owner.note_failure(f"Lanewise ran out of its {most:,} file descriptors. {MORE_DESCRIPTORS}")
    elif isinstance(error, LanewiseError):
        say(str(error))
        cause = f"Lanewise could not go on: {str(error).splitlines()[0]}"
        owner.note_failure("a plugin raised an exception." if isinstance(error, PluginError) else cause)
    else:
        say(f"a call failed because of a bug in Lanewise.\n{''.join(format_exception(error))}")
        owner.note_failure(f"of a bug in Lanewise ({type(error).__name__}, with its traceback above).")
    if isinstance(error, PluginError):
        owner.give_up()
