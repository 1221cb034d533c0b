"""Says how far a sweep is: with a bar on a terminal, and otherwise with a line for each point, as suits a log."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress as Bar


class Progress:
    def __init__(self, shown: bool) -> None:
        self._shown = shown
        self._bar: Bar | None = None
        self._unit = ""

    def say(self, text: str) -> None:
        self.close()
        if self._shown:
            print(text, file=sys.stderr, flush=True)

    def update(self, finished: int, total: int, unit: str, news: str = "") -> None:
        if not self._shown or not sys.stderr.isatty():
            if news:
                self.say(f"[{finished:>{len(str(total))}}/{total}] {news}")
            return
        if self._bar is None or unit != self._unit:
            self.close()
            self._bar, self._unit = _start_bar(finished, total, unit), unit
        self._bar.update(self._bar.task_ids[0], completed=finished, description=news)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None


def _start_bar(finished: int, total: int, unit: str) -> "Bar":
    from rich import progress
    from rich.console import Console
    from rich.table import Column

    bar = progress.Progress(
        progress.BarColumn(20),
        progress.MofNCompleteColumn(),
        unit,
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)),
        console=Console(stderr=True),
        expand=True,
        refresh_per_second=2,
        speed_estimate_period=3600,  # A point may take many minutes.
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("", total=total, completed=finished)
    bar.start()
    return bar
