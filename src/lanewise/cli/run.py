"""`lanewise run`: emulates, without timing."""

import sys
from typing import Any

import click

from lanewise.cli import options
from lanewise.errors import InputError


@click.command(cls=options.Simulation)
@options.simulation
@click.option("--trace-isa", is_flag=True, help="List each instruction on standard error.")
def run(trace_isa: bool, **values: Any) -> None:
    """Emulate a kernel or an OpenCL program, and give its instruction mix."""
    shared, list_to = options.Shared(**values), sys.stderr.write if trace_isa else None
    if shared.max_cycles is not None:
        raise InputError("`run` counts no cycles. Use --max-instructions, or `lanewise time` with --max-cycles.")
    if shared.target is None:
        from lanewise.cli.program import run_program

        run_program(shared, timed=False, list_to=list_to)

    from lanewise.cli.job import Job
    from lanewise.report.mix import mix_report

    job = Job(shared.target, shared)
    with job.progress:
        result = job.device.run(*job.launch, shared.threads, list_to)
    job.finish(result, mix_report(result))
