"""`lanewise run`: emulates, without timing."""

from typing import Any

import click

from lanewise.cli import options
from lanewise.hosts.sessions.options import Shared


@click.command(cls=options.Simulation)
@options.simulation
@options.cpu
@options.device
@options.plugins
@click.option("--trace-isa", is_flag=True, help="List each instruction on standard error.")
def run(trace_isa: bool, **values: Any) -> None:
    """Emulate a kernel or a program, and count instructions.

    A program runs natively and launches its kernels here. With --cpu, any Linux program runs on the simulated CPU.
    """
    from lanewise.hosts.sessions.session import ListedSession, Session
    from lanewise.hosts.sessions.targets import simulate

    simulate((ListedSession if trace_isa else Session)(Shared(**values)))
