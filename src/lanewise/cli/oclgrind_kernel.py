"""`lanewise oclgrind-kernel`: stands in for Oclgrind's runner of .sim files."""

import click

from lanewise.cli.oclgrind import Verbatim, stand_in
from lanewise.compat.oclgrind.options import KERNEL


@click.command(cls=Verbatim)
def oclgrind_kernel(words: list[str]) -> None:
    """Check a .sim file, with Oclgrind's options and output."""
    stand_in(KERNEL, words)
