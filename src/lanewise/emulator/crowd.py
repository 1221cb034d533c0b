"""Keeps as many work-groups resident as the GPU would, once it turns out that some wait for later ones."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lanewise.emulator.dispatch import Dispatch, Worker
from lanewise.emulator.state import Status

_TURN = 512  # instructions
_TURNS_AT_ONCE = 64


class _Seat(NamedTuple):
    worker: Worker
    first_wavefront: int
    forward: Callable[[int, int], int]
    start: Callable[[int, int], int] | None  # if another work-group may take it


def _seats(worker: Worker, is_reused: bool) -> list[_Seat]:
    forward, start = worker.bind("fast_forward"), worker.bind("start_group") if is_reused else None
    firsts = range(0, len(worker.wavefronts), worker.dispatch.wavefronts_per_group)
    return [_Seat(worker, first, forward, start) for first in firsts]


class Crowd:
    """They take turns on one host thread. It takes over from `workers` that have each paused in a work-group."""

    def __init__(self, dispatch: Dispatch, workers: Sequence[Worker], work: int) -> None:
        paused = sorted(workers, key=lambda worker: int(worker.state["group"]))
        self.worker = Worker(dispatch, max(dispatch.most_resident() - 1, 1))
        self.work = work  # about the instructions so far
        self.has_faulted = False
        self._record = dispatch.record
        # Other threads may be far ahead, so only the earliest counts against the room.
        self._resident = deque(seat for worker in paused for seat in _seats(worker, worker is paused[0]))
        self._vacant = deque(_seats(self.worker, True)[: dispatch.most_resident() - 1])
        self._claimed = deque(filter(None, map(claim_of, paused)))
        self._fault = 0

    @property
    def is_done(self) -> bool:
        return not self._resident and not self.unstarted

    def can_start_more(self, running: int) -> bool:
        """If so many work-groups have not ended."""
        return self.unstarted > 0 and running < len(self._resident) + len(self._vacant)

    @property
    def unstarted(self) -> int:
        return sum(map(len, self._claimed)) + len(unclaimed(self.worker.dispatch))

    def place(self) -> tuple[Worker, int]:
        """The wavefront that faulted, or else the one whose turn it is."""
        worker, first, *_ = (self._resident or self._vacant)[0]
        statuses = worker.wavefronts["status"][first : first + worker.dispatch.wavefronts_per_group]
        return worker, self._fault if self.has_faulted else first + int((statuses == Status.ENDED).argmin())

    def run(self, most: int) -> None:
        """Some turns, with about so many instructions at the most."""
        resident, span = self._resident, min(most, _TURN)
        for _ in range(min(most // (2 * _TURN) + 1, _TURNS_AT_ONCE)):
            while self._vacant and (group := self._take_group()) is not None:
                resident.append(seat := self._vacant.popleft())
                assert seat.start
                seat.start(seat.first_wavefront, group)
            if not resident:
                return
            seat = resident[0]
            if (used := seat.forward(seat.first_wavefront, span)) < 0:
                self.has_faulted, self._fault = True, ~used
                return
            self.work += used
            if used == span:
                resident.rotate(-1)
                continue
            seat.worker.state["finished_groups"] += 1
            if resident.popleft().start:
                self._vacant.append(seat)

    def _take_group(self) -> int | None:
        if self._claimed:
            claim = self._claimed.popleft()
            self._claimed.extendleft(filter(None, [claim[1:]]))
            return claim[0]
        if rest := unclaimed(self.worker.dispatch):
            self._record["next_group"] += 1
            return rest[0]
        return None


def claim_of(worker: Worker) -> range:
    """The work-groups that it has taken and not started."""
    return range(int(worker.state["group"]), int(worker.state["last_group"]))


def unclaimed(dispatch: Dispatch) -> range:
    return range(int(dispatch.record["next_group"]), int(dispatch.record["group_count"]))
