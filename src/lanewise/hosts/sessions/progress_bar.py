"""A progress bar that appears only on a terminal, and only once a run turns out to be long."""

import sys
from time import monotonic
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_DELAY_SECONDS = 1.0
_REFRESH_SECONDS = 0.1


class ProgressBar:
    def __init__(self, title: str) -> None:
        self._title = title
        self._due: float | None = None
        self._bar: Progress | None = None

    def __enter__(self) -> None:
        self._due = monotonic() + _DELAY_SECONDS if sys.stderr.isatty() else None

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

    def update(self, finished: int, total: int) -> None:
        if self._due is None or monotonic() < self._due:
            return
        self._due = monotonic() + _REFRESH_SECONDS
        self._bar = self._bar or self._start()
        self._bar.update(self._bar.task_ids[0], completed=finished, total=total, refresh=True)

    def _start(self) -> "Progress":
        from rich import progress
        from rich.console import Console

        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            "work-groups",
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        bar.add_task(self._title)
        bar.start()
        return bar
