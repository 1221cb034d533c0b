"""The options that several commands share."""

import os
from collections.abc import Callable, Iterable
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

import click
from click import Path as PathType
from click import argument, option

from lanewise.cli import startup
from lanewise.model.errors import InputError
from lanewise.model.files import is_stream

if TYPE_CHECKING:
    from lanewise.model.launch import DeviceName
    from lanewise.model.limits import Limits
    from lanewise.machines import Machine
    from lanewise.model.sampling import Sampling

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = PathType(path_type=Path, readable=False)  # whoever opens it has the better message


def _all_of(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)


settings = option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a field of the machine.")
build_options = option("--build-options", default="", metavar="OPTIONS", help="OpenCL's build options.")
builtins = option("--builtins", type=FILE, metavar="FILE.bc", help="Link this builtin library instead.")

simulation = _all_of(
    argument("target", type=FILE, required=False, metavar="FILE.sim | -- PROGRAM [ARGS]..."),
    option("--machine", default="hd7970", metavar="NAME_OR_TOML", help="A preset or a machine file (hd7970)."),
    settings,
    option("--json", type=FILE, metavar="FILE", help="Also write the result as JSON."),
    option(
        "--threads",
        type=click.IntRange(1, 1024),
        metavar="N",
        help="Host threads to emulate on. Timing and checks always use one.",
    ),
    build_options,
    builtins,
    option("--max-instructions", type=int, metavar="N", help="Stop after this many wavefront or CPU instructions."),
    option("--max-cycles", type=int, metavar="N", help="Stop timing after this many cycles."),
    option("--max-seconds", type=float, metavar="S", help="Stop after simulating for this long."),
)

plugins = option("--plugin", "plugins", type=FILE, multiple=True, metavar="FILE.py", help="Call this plugin's hooks.")

sampling = _all_of(
    option("--sample", is_flag=True, help="Time only a part, and emulate the rest. The values stay right."),
    option("--sample-skip", is_flag=True, help="Time only a part, and drop the rest. The values are not valid."),
    option("--sample-level", default="no", metavar="LEVEL", help="For marked loops: no, low, med, high or very_high."),
    option("--sample-num", type=int, default=1, metavar="N", help="For marked loops: the iterations to run (1)."),
)

viewer = _all_of(
    option("--html", type=FILE, metavar="FILE", help="Also write the viewer: one page that opens offline."),
    option("--window", metavar="FROM:TO", help="The cycles that its Pipeline and Memory views cover."),
    option("--perfetto", type=FILE, metavar="FILE", help="Also write the timeline, for ui.perfetto.dev."),
)

cpu = _all_of(
    option("--cpu", is_flag=True, help="Put the program itself on the simulated CPU. Separate several with :::."),
    option("--num-cpus", type=click.IntRange(1), metavar="N", help="The CPU's cores, as --set cpu.cores=N."),
)

device = option(
    "--device",
    type=click.Choice(["gpu", "cpu", "fused", "all"], case_sensitive=False),
    help="Where kernels run (gpu). With all, a program finds the three devices and chooses.",
)

checking = _all_of(
    option("--uniform-writes", is_flag=True, help="Also report races between writes of equal values."),
    option("--signed-overflow", is_flag=True, help="Also report signed integer overflow."),
    option("--skip", multiple=True, metavar="KIND,...", help="Turn checks off, as in data-race,uninitialized."),
    option("--suppressions", type=FILE, multiple=True, metavar="FILE", help="Silence the findings that it names."),
)


class Shared(NamedTuple):
    """The values of those options. There is either a target or a command."""

    target: Path | None = None
    command: tuple[str, ...] = ()
    machine: "str | Machine" = "hd7970"
    settings: tuple[str, ...] = ()
    json: Path | None = None
    threads: int | None = None
    build_options: str = ""
    builtins: Path | None = None
    max_instructions: int | None = None
    max_cycles: int | None = None
    max_seconds: float | None = None
    plugins: tuple[Path, ...] = ()
    sample: bool = False
    sample_skip: bool = False
    sample_level: str = "no"
    sample_num: int = 1
    cpu: bool = False
    num_cpus: int | None = None
    device: "DeviceName | Literal['all'] | None" = None
    no_compare: bool = False
    html: Path | None = None
    window: str | None = None
    perfetto: Path | None = None

    @property
    def sampling(self) -> "Sampling":
        from lanewise.model.sampling import Sampling

        return Sampling(self.sample, self.sample_skip, self.sample_level, self.sample_num)

    @property
    def limits(self) -> "Limits":
        from lanewise.model.limits import Limits

        return Limits(self.max_instructions, self.max_cycles, self.max_seconds)

    def load_machine(self) -> "Machine":
        from lanewise.machines import load_machine

        cores = [f"cpu.cores={self.num_cpus}"] if self.num_cpus else []
        return load_machine(self.machine, (*self.settings, *cores))

    def check_outputs(self, outputs: Iterable[Path | None], inputs: list[Path]) -> None:
        """Before the run, which may be long."""
        machine = [Path(self.machine)] if isinstance(self.machine, str) else []
        files = set()
        for output in filter(None, outputs):
            _check_output(output, [*inputs, *machine, *self.plugins])
            if os.path.realpath(output) in files and not is_stream(output):
                raise InputError(f"{output}: is named for two outputs. Choose another name for one.")
            files.add(os.path.realpath(output))


def _check_output(output: Path, inputs: list[Path]) -> None:
    try:
        if output.is_dir() or not output.parent.is_dir():
            cause = "it is a folder" if output.is_dir() else "its folder does not exist"
            raise InputError(f"{output}: cannot be written: {cause}.")
    except OSError as error:
        raise InputError(f"{output}: cannot be written: {error.strerror}.") from None
    # Unlike Path's, this `exists` takes any word of a command, however long.
    if output.exists() and any(map(output.samefile, filter(os.path.exists, inputs))):
        raise InputError(f"{output}: is an input of this run, and would be overwritten. Choose another name.")


class Simulation(click.Command):
    """A command whose target is a .sim file, or whatever follows `--`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        own, command = (args[: args.index("--")], args[args.index("--") + 1 :]) if "--" in args else (args, [])
        if len(command) == 1 and command[0].lower().endswith(".sim"):
            own, command = args, []
        rest = super().parse_args(ctx, own)
        if ctx.params.get("cpu") and not command:
            ctx.fail(f"--cpu takes a program, after --: {ctx.command_path} --cpu -- ./app")
        if (ctx.params["target"] is None) == (not command):
            ctx.fail(f"Give either a .sim file or, after --, a program: {ctx.command_path} -- ./app")
        if ctx.params.get("device") == "all" and not command:
            ctx.fail("--device all is for programs. A .sim file runs on one device: choose gpu, cpu or fused.")
        ctx.params["command"] = tuple(command)
        return rest

    def invoke(self, ctx: click.Context) -> Any:
        startup.import_numpy()
        return super().invoke(ctx)
