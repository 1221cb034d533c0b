"""`lanewise time`: simulates cycle by cycle."""

from pathlib import Path
from typing import Any

import click

from lanewise.cli import options


@click.command(cls=options.Simulation)
@options.simulation
@options.sampling
@options.plugins
@click.option(
    "--memory-report", type=options.FILE, metavar="FILE", help="Also write each cache's, link's and channel's counts."
)
def time(memory_report: Path | None, **values: Any) -> None:
    """Simulate a kernel or an OpenCL program cycle by cycle, and say where the time went."""
    from lanewise.cli.job import simulate
    from lanewise.cli.session import TimedSession

    simulate(TimedSession(options.Shared(**values), memory_report))
