"""`lanewise run`: emulates, without timing."""

import sys
from typing import Any

import click

from lanewise.cli import options
from lanewise.errors import InputError


@click.command()
@options.simulation
@click.option("--trace-isa", is_flag=True, help="List each instruction on standard error.")
def run(trace_isa: bool, **shared: Any) -> None:
    """Emulate a kernel, print its results, and give its instruction mix."""
    from lanewise.cli.job import Job
    from lanewise.report.mix import mix_report

    if shared["max_cycles"] is not None:
        raise InputError("`run` counts no cycles. Use --max-instructions, or `lanewise time` with --max-cycles.")
    job = Job(**shared)
    with job.progress:
        result = job.device.run(*job.launch, job.threads, sys.stderr.write if trace_isa else None)
    job.finish(result, mix_report(result))
