"""`lanewise time`: simulates cycle by cycle."""

import sys
from typing import Any

import click

from lanewise.cli import options


@click.command(cls=options.Simulation)
@options.simulation
def time(**values: Any) -> None:
    """Simulate a kernel or an OpenCL program cycle by cycle, and say where the time went."""
    from lanewise.timing import is_compiled

    if not is_compiled():
        print("lanewise: the timing model is not compiled, so it is far slower. Reinstall Lanewise.", file=sys.stderr)
    shared = options.Shared(**values)
    if shared.target is None:
        from lanewise.cli.program import run_program

        run_program(shared, timed=True)

    from lanewise.cli.job import Job
    from lanewise.report.timing import timing_report

    job = Job(shared.target, shared)
    with job.progress:
        result = job.device.time(*job.launch)
    job.finish(result, timing_report(result, job.device.machine))
