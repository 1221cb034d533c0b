"""The `lanewise` command. A command imports what it needs when it runs, because start-up time counts."""

import os
import sys

import click

from lanewise.cli import startup
from lanewise.cli.cc import cc
from lanewise.cli.disasm import disasm
from lanewise.cli.exits import FAILED, INTERRUPTED, UNUSABLE_INPUT
from lanewise.cli.icd import icd
from lanewise.cli.machines import machines
from lanewise.cli.run import run
from lanewise.cli.time import time
from lanewise.errors import LanewiseError


@click.group(commands=[run, time, cc, disasm, machines, icd], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lanewise", message="lanewise %(version)s")
def commands() -> None:
    """Run an OpenCL kernel on a simulated AMD GPU, and see by source line where the time goes."""


def main() -> None:
    startup.prepare()
    try:
        try:
            commands(prog_name="lanewise", standalone_mode=False)
        finally:
            sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        sys.exit(UNUSABLE_INPUT)
    except LanewiseError as error:
        print(error, file=sys.stderr)
        sys.exit(UNUSABLE_INPUT)
    except MemoryError:
        print("lanewise: this computer has too little free memory for the run.", file=sys.stderr)
        sys.exit(FAILED)
    except (KeyboardInterrupt, click.Abort):
        sys.exit(INTERRUPTED)
    except OSError as error:
        # Python would try standard output again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            print(f"lanewise: {error}", file=sys.stderr)
        sys.exit(FAILED)
