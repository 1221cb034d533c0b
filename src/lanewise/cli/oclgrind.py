"""`lanewise oclgrind`: stands in for Oclgrind's wrapper."""

import os
import sys
from typing import NoReturn

import click

from lanewise.cli import startup
from lanewise.compat.oclgrind.options import WRAPPER, EarlyExit, Settings


class Verbatim(click.Command):
    """Passes on its words as they are, because Oclgrind's rules for them are not Click's."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.params["words"] = args
        return []


def stand_in(command: str, words: list[str]) -> NoReturn:
    try:
        settings = Settings(command, words, os.environ)
        startup.import_numpy()
        from lanewise.compat.oclgrind.session import run_as_oclgrind

        sys.exit(run_as_oclgrind(settings))
    except EarlyExit as end:
        print(end.output or end.complaint, file=sys.stdout if end.output else sys.stderr)
        sys.exit(end.status)


@click.command(cls=Verbatim)
def oclgrind(words: list[str]) -> None:
    """Check a program, with Oclgrind's options and output."""
    stand_in(WRAPPER, words)
