"""`lanewise check`: emulates with every check on."""

from pathlib import Path
from typing import Any

import click

from lanewise.cli import options
from lanewise.hosts.sessions.options import Shared


@click.command(cls=options.Simulation)
@options.simulation
@options.cpu
@options.plugins
@options.checking
@click.option("--sarif", type=options.FILE, metavar="FILE", help="Also write the findings as SARIF.")
@click.option("--strict-api", is_flag=True, help="Also report the failing calls that programs probe with.")
@click.option("--leaks", is_flag=True, help="Also report what a HIP program allocates and never frees.")
def check(
    uniform_writes: bool,
    signed_overflow: bool,
    skip: tuple[str, ...],
    suppressions: tuple[Path, ...],
    sarif: Path | None,
    strict_api: bool,
    leaks: bool,
    **values: Any,
) -> None:
    """Find bad accesses, races and uninitialised values.

    It checks a kernel, or an OpenCL program's kernels and calls. Barriers and arithmetic are checked too.
    """
    from lanewise.hosts.sessions.checking import CheckSession
    from lanewise.hosts.sessions.targets import simulate
    from lanewise.report.review import Review

    review = Review(skip, suppressions)
    checks = review.checks(uniform_writes, signed_overflow)
    session = CheckSession(Shared(**values), review, checks, sarif, strict_api, leaks)
    session.inputs += suppressions
    simulate(session)
