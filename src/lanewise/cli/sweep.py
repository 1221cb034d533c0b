"""`lanewise sweep`: times one target on many machines."""

import os
import sys
from pathlib import Path
from typing import Any

import click
from click import IntRange, option

from lanewise.cli import options
from lanewise.hosts.sessions.exits import FAILED, INTERRUPTED, UNUSABLE_INPUT
from lanewise.hosts.sessions.options import Shared
from lanewise.model.errors import InputError, LanewiseError


@click.command(cls=options.Simulation)
@option(
    "--vary",
    multiple=True,
    required=True,
    metavar="KEY=A,B,C",
    help="A field of the machine, machine, build_options, define.MACRO or local_size. Ranges: 8..32:4, 1..64:x2.",
)
@option("--out", type=options.FILE, required=True, metavar="DIR", help="Save the points here, and resume from here.")
@option("--together", multiple=True, metavar="KEY,KEY", help="Pair these keys' values instead of crossing them.")
@option("--random", type=IntRange(1), metavar="N", help="Time a random sample of so many points of the grid.")
@option("--seed", type=int, default=0, metavar="N", help="Which sample (0).")
@option("--workers", type=IntRange(1, 1024), metavar="N", help="Local processes (one for each core).")
@option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead.")
@option("--plot", default="simulated_seconds", metavar="COLUMN", help="What to plot (simulated_seconds).")
@option("--resume", is_flag=True, help="Keep a program's saved points, unless a watched file has changed.")
@option("--watch", type=options.FILE, multiple=True, metavar="FILE", help="A further input for --resume to watch.")
@options.simulation
@options.device
@options.sampling
def sweep(
    vary: tuple[str, ...],
    out: Path,
    together: tuple[str, ...],
    random: int | None,
    seed: int,
    workers: int | None,
    scheduler: str | None,
    plot: str,
    resume: bool,
    watch: tuple[Path, ...],
    **values: Any,
) -> None:
    """Time a kernel or an OpenCL program on many machines.

    Build options and local sizes can be varied too.
    """
    from lanewise.model.files import write_atomically
    from lanewise.report.document import document
    from lanewise.sweeps.folder import EARLIER, INDEX, PLOT, POINTS, TABLE
    from lanewise.sweeps.jobs import INVALID, OK, Options
    from lanewise.sweeps.planning import Base
    from lanewise.sweeps.space import Space, parse_axis
    from lanewise.sweeps.study import Study
    from lanewise.sweeps.targets import Command, SimFile

    shared = Shared(**values)
    if watch and shared.target:
        raise InputError("--watch is for programs. All that a .sim file reads is watched already.")
    if shared.json is None or os.path.realpath(shared.json.parent) != os.path.realpath(out):
        shared.check_outputs([shared.json], [shared.target] if shared.target else [*map(Path, shared.command)])
    elif shared.json.name in (INDEX, POINTS, TABLE, PLOT, EARLIER):
        raise InputError(f"{shared.json}: is one of the sweep's own files. Choose another name.")
    space = Space(map(parse_axis, vary), [keys.split(",") for keys in together])
    target = (
        SimFile(shared.target, shared.builtins) if shared.target else Command(shared.command, shared.builtins, watch)
    )
    timing = Options(**{name: values[name] for name in Options.__struct_fields__})
    base = Base(shared.machine, shared.settings, shared.build_options, timing)
    study = Study(target, base, space, space.points(random, seed), plot)
    try:
        study.run(out, scheduler, workers, show_progress=True, resume=resume)
    except KeyboardInterrupt:
        how = "" if shared.target or resume else " with --resume"
        print(f"lanewise: interrupted. The same command{how} resumes the sweep.", file=sys.stderr)
        sys.exit(INTERRUPTED)
    except InputError:
        raise
    except LanewiseError as error:
        print(f"lanewise: {error}", file=sys.stderr)
    result = study.result()
    if shared.json:
        write_atomically(shared.json, document(points=result.rows))
    print(f"{result.table}\nAll columns are in {out / TABLE}, and the plot is {out / PLOT}.", file=sys.stderr)
    statuses = {row["status"] for row in result.rows}
    sys.exit(0 if statuses == {OK} else UNUSABLE_INPUT if statuses == {INVALID} else FAILED)
