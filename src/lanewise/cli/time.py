"""`lanewise time`: simulates cycle by cycle."""

import sys

from lanewise.cli import options
from lanewise.limits import Limits


def time(
    target: options.Target,
    machine: options.MachineName = "hd7970",
    settings: options.Settings = None,
    json: options.JsonFile = None,
    threads: options.Threads = None,
    build_options: options.BuildOptions = "",
    builtins: options.Builtins = None,
    max_instructions: options.MaxInstructions = None,
    max_cycles: options.MaxCycles = None,
    max_seconds: options.MaxSeconds = None,
) -> None:
    """Simulate a kernel cycle by cycle, print its results, and say where the time went."""
    from lanewise.cli.job import Job
    from lanewise.report.timing import timing_report
    from lanewise.timing import is_compiled

    if not is_compiled():
        print("lanewise: the timing model is not compiled, so it is far slower. Reinstall Lanewise.", file=sys.stderr)
    limits = Limits(max_instructions, max_cycles, max_seconds)
    job = Job(target, machine, settings, json, build_options, builtins, limits)
    with job.progress:
        result = job.device.time(*job.launch)
    job.finish(result, timing_report(result, job.device.machine))
