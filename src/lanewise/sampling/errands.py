"""Emulates work-groups in a worker's slots, without timing them."""

from collections.abc import Callable

from lanewise.emulator.calls import builtin
from lanewise.emulator.dispatch import Worker
from lanewise.emulator.state import ERRAND
from lanewise.memory.host import address_of, allocate_records
from lanewise.sampling.residents import Integers
from lanewise.timing.clock import Halt

PIECE = 1 << 20  # instructions that native code runs between two looks at the limits


class Errands:
    """A span counts a work-group's instructions as if none of its wavefronts had ended. A fault raises `Halt`."""

    def __init__(self, worker: Worker, fast_forward: int, watch: Callable[[], None]) -> None:
        loops = worker.dispatch.executable.loops
        self._per_group = worker.dispatch.wavefronts_per_group
        self._watch = watch
        self._forward = builtin(loops["entry"], fast_forward, worker.address)
        self._pass = worker.bind("pass_groups")
        self._errand = allocate_records(ERRAND)
        self._errand["start_group"], self._errand["fast_forward"] = loops["start_group"], fast_forward

    def forward(self, slot: int, span: int) -> int:
        """Runs the work-group in that slot for a span, and returns how much of it was used."""
        used = 0
        while True:
            piece = min(span - used, PIECE)
            if (done := self._forward(slot * self._per_group, piece)) < 0:
                raise Halt("fault", ~done)
            used += done
            if done < piece or used == span:
                return used
            self._watch()

    def run(self, slot: int, groups: Integers, longest: int) -> Integers:
        """Runs those work-groups and returns their spans. The first to reach the `longest` is left in the slot."""
        errand, piece, spans, ran = self._errand[0], min(longest, PIECE), groups.copy(), 0
        errand["first_wavefront"], errand["span"] = slot * self._per_group, piece
        while ran < len(spans):
            errand["groups"] = address_of(spans[ran:])
            if (more := self._pass(address_of(self._errand), len(spans) - ran)) < 0:
                raise Halt("fault", ~more)
            ran += more
            if spans[ran - 1] == piece < longest:
                self._watch()
                spans[ran - 1] += self.forward(slot, longest - piece)
            if spans[ran - 1] == longest:
                break
        return spans[:ran]
