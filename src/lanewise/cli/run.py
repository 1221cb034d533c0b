"""`lanewise run`: emulates, without timing."""

import sys
from typing import Annotated

import typer

from lanewise.cli import options
from lanewise.errors import InputError
from lanewise.limits import Limits


def run(
    target: options.Target,
    machine: options.MachineName = "hd7970",
    settings: options.Settings = None,
    json: options.JsonFile = None,
    threads: options.Threads = None,
    build_options: options.BuildOptions = "",
    builtins: options.Builtins = None,
    max_instructions: options.MaxInstructions = None,
    max_cycles: Annotated[int | None, typer.Option(hidden=True)] = None,
    max_seconds: options.MaxSeconds = None,
    trace_isa: Annotated[bool, typer.Option("--trace-isa", help="List each instruction on standard error.")] = False,
) -> None:
    """Emulate a kernel, print its results, and give its instruction mix."""
    from lanewise.cli.job import Job
    from lanewise.report.mix import mix_report

    if max_cycles is not None:
        raise InputError("`run` counts no cycles. Use --max-instructions, or `lanewise time` with --max-cycles.")
    job = Job(target, machine, settings, json, build_options, builtins, Limits(max_instructions, None, max_seconds))
    with job.progress:
        result = job.device.run(*job.launch, threads, sys.stderr.write if trace_isa else None)
    job.finish(result, mix_report(result))
