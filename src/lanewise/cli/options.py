"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from click import Path as PathType
from click import argument, option

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = PathType(path_type=Path, readable=False)  # whoever opens it has the better message

settings = option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a field of the machine.")
build_options = option("--build-options", default="", metavar="OPTIONS", help="OpenCL's build options.")
builtins = option("--builtins", type=FILE, metavar="FILE.bc", help="Link this builtin library instead.")

_SIMULATION = (
    argument("target", type=FILE, metavar="FILE.sim"),
    option("--machine", default="hd7970", metavar="NAME_OR_TOML", help="A preset or a machine file (hd7970)."),
    settings,
    option("--json", type=FILE, metavar="FILE", help="Also write the result as JSON."),
    option("--threads", type=int, metavar="N", help="Host threads to emulate on. Timing always uses one."),
    build_options,
    builtins,
    option("--max-instructions", type=int, metavar="N", help="Stop after this many wavefront instructions."),
    option("--max-cycles", type=int, metavar="N", help="Stop timing after this many cycles."),
    option("--max-seconds", type=float, metavar="S", help="Stop after simulating for this long."),
)


def simulation(command: Command) -> Command:
    """The target, and the options that a `Job` takes."""
    for decorate in reversed(_SIMULATION):
        command = decorate(command)
    return command
