"""Runs wavefronts one batch at a time, in whatever order a reader of the trace asks for."""

from typing import Any

import numpy as np
from librt.vecs import extend, vec
from mypy_extensions import i64

from lanewise.emulator.dispatch import Dispatch, Observer, Worker
from lanewise.emulator.state import Status
from lanewise.emulator.trace import BATCH_WORDS
from lanewise.memory.host import address_of, prefer_huge_pages


def _address_of(words: Any) -> int:
    return address_of(np.frombuffer(words, np.int64))


class Stepper(Worker):
    """Wavefront `slot * wavefronts_per_group + i` has its latest batch at `trace[wavefront * BATCH_WORDS]`.

    `advance(wavefront, cycle)` runs its next batch, and returns its status.
    """

    def __init__(self, dispatch: Dispatch, group_slots: int) -> None:
        super().__init__(dispatch, group_slots)
        # With thousands of wavefronts, small pages would cost more to fault in than a short launch does to simulate.
        words = len(self.wavefronts) * BATCH_WORDS
        first = vec[i64]([0], capacity=words)
        prefer_huge_pages(_address_of(first), 8 * words)
        self.trace = extend(first, memoryview(np.zeros(max(words - 1, 0), np.int64)))  # type: ignore[arg-type]
        self.state["traces"] = _address_of(self.trace)
        self.state["limit"] = BATCH_WORDS  # no limit, since fewer fit
        self.shown_slot = 0  # is added for the observers, where work-groups take turns in one slot
        self.advance = self.bind("advance")
        self._start_group = self.bind("start_group")
        for observer in dispatch.observers:
            self._show_to(observer)

    def start_group(self, slot: int, group: int) -> int:
        """Returns how many wavefronts the work-group has. Each is pending at the kernel's entry."""
        return self._start_group(slot * self.dispatch.wavefronts_per_group, group)

    def _show_to(self, observer: Observer) -> None:
        advance, start_group, per_group = self.advance, self._start_group, self.dispatch.wavefronts_per_group
        words = memoryview(self.trace)

        def observed_advance(wavefront: int, cycle: int) -> int:
            status, at = advance(wavefront, cycle), wavefront * BATCH_WORDS
            observer.advanced(wavefront + self.shown_slot * per_group, words[at : at + BATCH_WORDS], Status(status))
            return status

        def observed_start(first_wavefront: int, group: int) -> int:
            wavefronts = start_group(first_wavefront, group)
            observer.started(first_wavefront // per_group + self.shown_slot, group, wavefronts)
            return wavefronts

        self.advance, self._start_group = observed_advance, observed_start
