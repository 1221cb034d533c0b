"""The `lanewise` command. A command imports what it needs when it runs, because start-up time counts."""

import os
import sys
from typing import Annotated

import typer

from lanewise.cli.cc import CC_SETTINGS, cc
from lanewise.cli.disasm import disasm
from lanewise.cli.exits import FAILED, INTERRUPTED, UNUSABLE_INPUT
from lanewise.cli.machines import machines
from lanewise.cli.run import run
from lanewise.cli.time import time
from lanewise.errors import LanewiseError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (run, time, disasm, machines):
    app.command()(command)
app.command(context_settings=CC_SETTINGS)(cc)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"lanewise {version('lanewise')}")
        raise typer.Exit


@app.callback()
def _lanewise(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Run an OpenCL kernel on a simulated AMD GPU, and see by source line where the time goes."""


def main() -> None:
    try:
        try:
            app(prog_name="lanewise")
        finally:
            sys.stdout.flush()
    except LanewiseError as error:
        print(error, file=sys.stderr)
        sys.exit(UNUSABLE_INPUT)
    except MemoryError:
        print("lanewise: this computer has too little free memory for the run.", file=sys.stderr)
        sys.exit(FAILED)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except OSError as error:
        # Python would try standard output again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            print(f"lanewise: {error}", file=sys.stderr)
        sys.exit(FAILED)
