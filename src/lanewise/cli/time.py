"""`lanewise time`: simulates cycle by cycle."""

import sys
from typing import Any

import click

from lanewise.cli import options


@click.command()
@options.simulation
def time(**shared: Any) -> None:
    """Simulate a kernel cycle by cycle, and say where the time went."""
    from lanewise.cli.job import Job
    from lanewise.report.timing import timing_report
    from lanewise.timing import is_compiled

    if not is_compiled():
        print("lanewise: the timing model is not compiled, so it is far slower. Reinstall Lanewise.", file=sys.stderr)
    job = Job(**shared)
    with job.progress:
        result = job.device.time(*job.launch)
    job.finish(result, timing_report(result, job.device.machine))
