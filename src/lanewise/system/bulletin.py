"""Tells the user of a launch that goes on for long what would otherwise wait for its end."""

from collections.abc import Callable, Sequence
from time import monotonic

from msgspec.structs import replace

from lanewise.emulator.dispatch import Worker
from lanewise.emulator.state import Status
from lanewise.model.result import Finding, Stop
from lanewise.system.findings import near_misses, place_of

Tell = Callable[[Finding | Stop], None]
"""Is given a finding, or where a launch is that goes on."""

SILENT_SECONDS = 30.0
_LONGEST_GAP = 2.0  # seconds between checkpoints. More was spent at the debugger's prompt, or suspended.


class Bulletin:
    """The onlooker of one launch."""

    def __init__(self, tell: Tell) -> None:
        self._tell = tell
        self._told: set[object] = set()
        self._misses = 0  # instructions that have had one
        self._stalled_seconds, self._looked_at = 0.0, monotonic()

    def checkpoint(self, workers: Sequence[Worker], is_stalled: bool) -> None:
        dispatch, now = workers[0].dispatch, monotonic()
        misses = sum(len(worker.steps["near_misses"]["count"].nonzero()[0]) for worker in workers)
        if misses > self._misses and not dispatch.record["forgiving"]:  # The checks report their own.
            self._misses = misses
            for finding in near_misses(dispatch, workers):
                self._once((finding.kind, finding.file, finding.line), replace(finding, count=1))
        self._stalled_seconds = (self._stalled_seconds + min(now - self._looked_at, _LONGEST_GAP)) * is_stalled
        self._looked_at = now
        if self._stalled_seconds > SILENT_SECONDS and "long" not in self._told:
            message = (
                f"kernel {dispatch.kernel.title} is still running, and no {dispatch.words.group} has finished for "
                f"{SILENT_SECONDS:g} seconds. It may only be long. Ctrl-C stops it, with the report so far."
            )
            self._once("long", Stop(message, *_place_in(workers)))

    def waits_for_host(self, stop: Stop) -> None:
        self._once("long", stop)

    def _once(self, key: object, news: Finding | Stop) -> None:
        if key not in self._told:
            self._told.add(key)
            self._tell(news)


def _place_in(workers: Sequence[Worker]) -> tuple[str | None, int | None, str, str]:
    for worker in workers:
        for number in ((worker.wavefronts["status"] == Status.READY) & (worker.wavefronts["step"] != 0)).nonzero()[0]:
            return place_of(worker.dispatch, worker.index_of(int(number)))
    return None, None, "", ""
