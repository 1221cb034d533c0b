"""`lanewise time`: simulates cycle by cycle."""

import re
import sys
from pathlib import Path
from typing import Any

import click

from lanewise.cli import options
from lanewise.hosts.sessions.options import Shared


def _count_or_label(text: str) -> int | str:
    """A count may be written 1000000, 1_000_000, 1,000,000 or 1e6."""
    if not re.fullmatch(r"-?[0-9][0-9_,]*(\.[0-9]+)?([eE][0-9]{1,2})?", text):
        return text
    if not 0 <= (count := float(re.sub("[_,]", "", text))) < 2**62:
        raise ValueError("a count must be at least 0 and below 2^62.")
    return round(count)


@click.command(cls=options.Simulation)
@options.simulation
@options.cpu
@click.option(
    "--fast-forward",
    type=_count_or_label,
    metavar="COUNT_OR_REGION",
    help="With --cpu: only emulate so many instructions, or until this region begins.",
)
@options.device
@click.option("--no-compare", is_flag=True, help="Do not time a fused launch again on each side alone.")
@options.sampling
@options.plugins
@options.viewer
@click.option(
    "--memory-report", type=options.FILE, metavar="FILE", help="Also write each cache's, link's and channel's counts."
)
def time(memory_report: Path | None, fast_forward: int | str | None, **values: Any) -> None:
    """Simulate cycle by cycle, and say where the time went.

    A program runs natively and launches its kernels here. With --cpu, any x86 Linux program is timed on the CPU.
    """
    from lanewise.cpu.kinds import require_extra
    from lanewise.hosts.sessions.session import TimedSession
    from lanewise.hosts.sessions.targets import simulate

    if fast_forward is not None and not values["cpu"]:
        raise click.UsageError("--fast-forward is for a program on the CPU. Add --cpu.")
    session = TimedSession(Shared(**values), memory_report)
    if session.shared.cpu:
        require_extra()
        from lanewise.hosts.sessions.simulated import run_guests
        from lanewise.hosts.sessions.timed import TimedDriver

        sys.exit(run_guests(session, driver=TimedDriver(session, fast_forward or 0)))
    simulate(session)
