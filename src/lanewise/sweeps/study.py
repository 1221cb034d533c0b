"""Takes a sweep from its points to its table."""

import shlex
import sys
from collections import Counter
from contextlib import ExitStack, closing
from functools import cache, partial
from importlib.util import find_spec
from numbers import Integral
from pathlib import Path
from time import monotonic

from msgspec import Struct

from lanewise.emulator import cores
from lanewise.machines.rules import nearest
from lanewise.model.errors import InputError
from lanewise.report.phrases import counted, printable
from lanewise.sweeps.figures import HIT_RATE, NUMBERS
from lanewise.sweeps.folder import Folder, file_of, opened
from lanewise.sweeps.jobs import ERROR, INVALID, OK, PENDING, Record, digest_of
from lanewise.sweeps.local import run_here
from lanewise.sweeps.planning import Base, Plan, plan
from lanewise.sweeps.plot import to_svg
from lanewise.sweeps.progress import Progress
from lanewise.sweeps.space import Point, Space
from lanewise.sweeps.tables import Row, news_of, rows_of, to_csv, to_text
from lanewise.sweeps.targets import Command, Target
from lanewise.timing import NOT_COMPILED, is_compiled

MAX_WORKERS = 1024
_PUBLISH_SECONDS = 10
_SECONDS = "the limit on seconds"


class Sweep(Struct, frozen=True):
    """What `lanewise.sweep` returns."""

    rows: list[Row]
    csv: str
    table: str
    svg: str

    def __repr__(self) -> str:
        return self.table

    def _repr_svg_(self) -> str:
        return self.svg


class Study:
    def __init__(self, target: Target, base: Base, space: Space, points: list[Point], plotted: str) -> None:
        if plotted not in NUMBERS and not str(plotted).startswith(HIT_RATE):
            raise InputError(f"There is no column {plotted!r} to plot. Did you mean {nearest(str(plotted), NUMBERS)}?")
        self._target, self._base, self._space, self._plotted = target, base, space, plotted
        self._records = [Record(point=point, status=PENDING) for point in points]
        self._folder: Folder | None = None
        self._published = monotonic()

    def result(self) -> Sweep:
        """So far."""
        name, rows = self._target.name, rows_of(self._records, saved=self._folder is not None)
        table, svg = to_text(name, list(self._space.axes), rows), to_svg(name, self._space, rows, self._plotted)
        return Sweep(rows, to_csv(rows), table, svg)

    def run(
        self, out: Path | None, scheduler: object, workers: int | None, show_progress: bool, resume: bool = False
    ) -> None:
        """A program may read anything, so its saved points are used only if the user says that it is to `resume`."""
        if scheduler is not None and not find_spec("distributed"):
            raise InputError(
                "A cluster needs Dask, which comes with the extra lanewise[sweep]. To add it here, run: "
                f"{shlex.quote(sys.executable)} -m pip install 'dask[distributed]'"
            )
        if scheduler is not None and workers is not None:
            raise InputError("A scheduler has workers of its own. Give either that, or a number of local workers.")
        if workers is not None and not (isinstance(workers, Integral) and 1 <= workers <= MAX_WORKERS):
            raise InputError(f"The number of workers must be from 1 to {MAX_WORKERS}, not {workers!r}.")
        workers = int(workers or 0) or len(cores.available())
        with ExitStack() as stack:
            progress = stack.enter_context(closing(Progress(show_progress)))
            points = [record.point for record in self._records]
            plans = plan(self._target, self._base, points, workers, partial(progress.update, unit="builds"))
            self._folder = stack.enter_context(opened(out)) if out else None
            waiting = self._resume(plans, progress, resume or not isinstance(self._target, Command))
            stack.callback(self._publish)
            if waiting:
                self._simulate(waiting, scheduler, min(workers, len(waiting)), progress)
            columns = {name for record in self._records for name in record.figures}
            if columns and self._plotted not in columns:  # Only the results say which caches there are.
                hint = f"Did you mean {nearest(self._plotted, sorted(columns))}?"
                progress.say(f"lanewise: the plot is empty, as there is no column {self._plotted!r}. {hint}")

    def _resume(self, plans: list[Plan | InputError], progress: Progress, trusts_digests: bool) -> dict[int, Plan]:
        """Takes what the folder has, and returns what is left by its place among the points."""
        waiting, changes, outdated, digest = {}, Counter[str](), 0, cache(digest_of)
        doubtful = set()
        for place, each in enumerate(plans):
            point = self._records[place].point
            if isinstance(each, InputError):
                self._records[place] = Record(point=point, status=INVALID, reason=str(each))
                continue
            inputs, newest = each.inputs | self._limit(), None
            for record in self._folder.records_of(point) if self._folder else ():
                if record.status in (ERROR, INVALID):  # The cause may lie outside what we watch.
                    continue
                changed = [name for name, was in record.inputs.items() if inputs.get(name) != was]
                changed += [path for path, was in record.files.items() if digest(path) != was]
                if changed:
                    newest = newest or changed
                elif trusts_digests:
                    self._records[place] = record
                    break
                else:
                    doubtful.add(place)
            else:
                waiting[place] = each
                changes.update(newest or ())
                outdated += bool(newest)
        kept = {file_of(record) for record in self._records if record.inputs}
        if kept:
            progress.say(f"lanewise: resuming, with {len(kept):,} of {counted(len(plans), 'point')} done already.")
        if changes:
            names = f"{printable(' and '.join(changes))} {'has' if len(changes) == 1 else 'have'}"
            progress.say(f"lanewise: {names} changed, so {counted(outdated, 'point')} must run again.")
        if doubtful:
            progress.say(
                f"lanewise: running {counted(len(doubtful), 'saved point')} again, as what the program reads may have "
                "changed. If it has not, add --resume to keep them."
            )
        if self._folder and (aside := self._folder.set_aside(kept)):
            progress.say(f"lanewise: the earlier table and plot are now in {aside}.")
        return waiting

    def _limit(self) -> dict[str, str]:
        return {_SECONDS: str(self._base.options.max_seconds)}

    def _simulate(self, waiting: dict[int, Plan], scheduler: object, workers: int, progress: Progress) -> None:
        places, total = list(waiting), len(self._records)
        done = total - len(waiting)

        def finished(index: int, record: Record) -> None:
            nonlocal done
            place = places[index]
            record.point = self._records[place].point
            record.inputs = waiting[place].inputs | (self._limit() if record.status == "max-seconds" else {})
            if self._folder:
                self._folder.save(record)
            self._records[place] = record.brief()
            done += 1
            progress.update(done, total, "points", news_of(record))
            if monotonic() > self._published + _PUBLISH_SECONDS:
                self._publish()

        jobs = [each.job for each in waiting.values()]
        if scheduler is None:
            if not is_compiled():
                progress.say(f"lanewise: {NOT_COMPILED}")
            progress.update(done, total, "points")
            run_here(self._target, jobs, finished, workers)
            return
        from lanewise.sweeps.cluster import connected

        with connected(scheduler) as cluster:
            if not cluster.threads:
                progress.say("lanewise: the scheduler has no workers yet. The sweep waits for them.")
            progress.update(done, total, "points")
            cluster.run(self._target, jobs, finished)

    def _publish(self) -> None:
        if self._folder:
            result = self.result()
            files = [row["file"] for row in result.rows if row["status"] == OK]
            self._folder.publish(files, result.csv, result.svg)
        self._published = monotonic()
