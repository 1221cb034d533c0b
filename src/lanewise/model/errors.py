"""What Lanewise raises. The message is complete: it names the place, the cause and the way out."""

from collections.abc import Sequence


class LanewiseError(Exception):
    """The base of every error that is the user's to read."""


class InputError(LanewiseError):
    """A file, option or argument cannot be used. The command line exits with status 2."""


class PluginError(InputError):
    """A plugin's own code has raised an exception."""


class ServiceError(LanewiseError):
    """A running kernel has asked the host for what it cannot do. The message completes "it cannot go on: "."""


class BuildError(InputError):
    """A program does not compile, assemble or link."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(f"{message}\n{log}".rstrip())
        self.log = log


class LackingError(BuildError):
    """A program needs more than the family that it was built for has."""

    def __init__(self, message: str, log: str = "", families: Sequence[str] = ()) -> None:
        super().__init__(message, log)
        self.families = families  # that have it
