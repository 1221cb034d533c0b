"""`lanewise debug`: runs kernels in the debugger."""

from pathlib import Path
from typing import Any

import click

from lanewise.cli import options
from lanewise.hosts.sessions.options import Shared


@click.command(cls=options.Simulation)
@options.simulation
@options.checking
def debug(
    uniform_writes: bool, signed_overflow: bool, skip: tuple[str, ...], suppressions: tuple[Path, ...], **values: Any
) -> None:
    """Step through kernels, with every check on.

    Commands come from standard input.
    """
    from lanewise.hosts.sessions.debugging import DebugSession
    from lanewise.hosts.sessions.targets import simulate
    from lanewise.report.review import Review

    review = Review(skip, suppressions)
    session = DebugSession(Shared(**values), review, review.checks(uniform_writes, signed_overflow))
    session.inputs += suppressions
    simulate(session)
