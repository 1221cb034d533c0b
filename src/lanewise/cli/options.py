"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Target = Annotated[Path, Argument(metavar="FILE.sim", help="A kernel and its arguments.", show_default=False)]
MachineName = Annotated[str, Option("--machine", metavar="NAME_OR_TOML", help="A preset or a machine file.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a field of the machine.")]
JsonFile = Annotated[Path | None, Option("--json", metavar="FILE", help="Also write the result as JSON.")]
BuildOptions = Annotated[str, Option("--build-options", metavar="OPTIONS", help="OpenCL's build options.")]
Builtins = Annotated[Path | None, Option("--builtins", metavar="FILE.bc", help="Link this builtin library instead.")]
Threads = Annotated[
    int | None,
    Option("--threads", metavar="N", help="Host threads to emulate on. Timing always uses one."),
]
MaxInstructions = Annotated[int | None, Option(metavar="N", help="Stop after this many wavefront instructions.")]
MaxCycles = Annotated[int | None, Option(metavar="N", help="Stop after this many cycles.")]
MaxSeconds = Annotated[float | None, Option(metavar="S", help="Stop after simulating for this long.")]
