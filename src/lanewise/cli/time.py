"""`lanewise time`: simulates cycle by cycle."""

from typing import Any

import click

from lanewise.cli import options


@click.command(cls=options.Simulation)
@options.simulation
@options.plugins
def time(**values: Any) -> None:
    """Simulate a kernel or an OpenCL program cycle by cycle, and say where the time went."""
    from lanewise.cli.job import simulate
    from lanewise.cli.session import TimedSession

    simulate(TimedSession(options.Shared(**values)))
