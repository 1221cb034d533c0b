"""What --html, --window and --perfetto ask for."""

import operator
import re
from collections.abc import Hashable, Mapping
from pathlib import Path

from lanewise.cpu.result import CpuResult
from lanewise.model.errors import InputError
from lanewise.model.files import write_atomically
from lanewise.model.result import Result, TimedResult
from lanewise.model.text import only_printable
from lanewise.report.viewer.devices import profiles_of, with_host
from lanewise.report.viewer.html import to_html
from lanewise.report.viewer.model import Page, Run
from lanewise.report.viewer.perfetto import to_perfetto
from lanewise.timing.recorder.recorder import Recorder

_LAST_CYCLE = 10**18
_WINDOW = re.compile(r" *([0-9][0-9,_]{0,22})? *: *([0-9][0-9,_]{0,22})? *")


class Outputs:
    def __init__(self, html: object, window: object, perfetto: object, clock_mhz: float, flag: str) -> None:
        for name, path in (("html", html), ("perfetto", perfetto)):
            if not isinstance(path, str | Path | None):
                raise InputError(f"{flag}{name} must be a file's path, not {path!r:.60}.")
        if window is not None and html is None:
            raise InputError(f"{flag}window says which cycles the page shows. Add {flag}html, or leave it out.")
        self.html, self.perfetto = (Path(it) if isinstance(it, str | Path) else None for it in (html, perfetto))
        self._window = None if window is None else _window_of(window, flag)
        self.recorder = Recorder(clock_mhz, self._window, has_window=html is not None, has_stays=perfetto is not None)

    def write(
        self,
        name: str,
        machine: str,
        kernels: Mapping[Hashable, tuple[int, Result]],
        cpu: CpuResult | None = None,
        overlap: Mapping[str, float] | None = None,
    ) -> list[str]:
        """`kernels` has each one's launches and their sum. Returns warnings."""
        recording, warnings = self.recorder.finish(), []
        if self.perfetto:
            write_atomically(self.perfetto, to_perfetto(recording))
        if self.html is None:
            return []
        if self._window and recording.window is None:
            warnings.append(
                f"The window starts at cycle {self._window[0]:,}, but only {recording.cycles:,} were timed. "
                "So the page has no Pipeline or Memory view."
            )
        elif recording.window and recording.window.is_cut:
            end = recording.rate.first_cycle(recording.window.end + 1) - 1
            warnings.append(f"The window ends at cycle {end:,}, as more would make the page too large.")
        profiles, notes = [], list(warnings)
        for identity, (launches, result) in kernels.items():
            assert isinstance(result, TimedResult)
            profiles += profiles_of(result, launches, recording.listing_of(identity))
            if result.estimate and len(notes) == len(warnings):
                notes.append("The chart over time and the window count only the cycles that were timed.")
        name = only_printable(name)
        run = Run(
            name, machine, profiles, recording.tracks, recording.utilization, recording.window, notes, recording.rate
        )
        write_atomically(self.html, to_html(Page([with_host(run, cpu, overlap)])).encode())
        return warnings


def _window_of(value: object, flag: str) -> tuple[int, int]:
    """Either end may be left out."""
    try:
        if isinstance(value, str) and (found := _WINDOW.fullmatch(value)):
            first, last = (int(re.sub("[,_]", "", text)) if text else None for text in found.groups())
        else:
            first, last = value  # type: ignore[misc]
        first, last = operator.index(first or 0), _LAST_CYCLE if last is None else operator.index(last)
        if first >= 0 and max(first, 1) <= last <= _LAST_CYCLE:
            return first, last
    except (TypeError, ValueError):
        pass
    example = "FROM:TO, as in 1000:3000" if flag else "a pair, as in (1000, 3000)"
    raise InputError(f"{flag}window cannot be {value!r:.60}. Give its first and last cycle as {example}.")
