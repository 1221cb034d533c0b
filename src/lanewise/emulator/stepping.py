"""Runs wavefronts one batch at a time, in whatever order a reader of the trace asks for."""

import numpy as np
from librt.vecs import vec
from mypy_extensions import i64

from lanewise.emulator.dispatch import Dispatch, Worker
from lanewise.emulator.state import address_of
from lanewise.emulator.trace import BATCH_WORDS


class Stepper(Worker):
    """Wavefront `slot * wavefronts_per_group + i` has its latest batch at `trace[wavefront * BATCH_WORDS]`.

    `advance(wavefront, cycle)` runs its next batch, and returns non-zero if that ends in a fault.
    """

    def __init__(self, dispatch: Dispatch, group_slots: int) -> None:
        super().__init__(dispatch, group_slots)
        self.trace = vec[i64](memoryview(np.zeros(len(self.wavefronts) * BATCH_WORDS, np.int64)))  # type: ignore[arg-type]
        self.state["traces"] = address_of(np.frombuffer(self.trace, np.int64))  # type: ignore[call-overload]
        self.state["limit"] = BATCH_WORDS  # no limit, since fewer fit
        self.advance = self.bind("advance")
        self._start_group = self.bind("start_group")

    def start_group(self, slot: int, group: int) -> int:
        """Returns how many wavefronts the work-group has. Each is pending at the kernel's entry."""
        return self._start_group(slot * self.dispatch.wavefronts_per_group, group)
