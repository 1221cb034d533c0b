"""Scales marked loops. When a thread leaves one, it stands still for as long as the other iterations would take."""

from collections import defaultdict
from functools import partial

from msgspec.structs import astuple

from lanewise.cpu.engine.symbols import locate
from lanewise.cpu.linux.tasks import Thread
from lanewise.model.cpu_counters import CpuLoop
from lanewise.model.errors import InputError
from lanewise.timing.cpu.placement import Placement, Seat
from lanewise.timing.cpu.timebase import LAST_CYCLE
from lanewise.timing.cpu.translation import Spaces, Translator
from lanewise.timing.cpu.usage import INSTRUCTIONS, Usage, no_usage, usage_of


class _Loop:
    """One time through a marked loop."""

    def __init__(self, label: str, factor: float, translator: Translator, address: int, usage: Usage) -> None:
        self.label, self.factor, self.translator, self.address = label, factor, translator, address
        self.edges = translator.loop_after(address)
        self.is_open = True
        self.passes = 0
        self.first = self.middle = self._latest = usage

    def enter(self, usage: Usage) -> None:
        """Is called for the passes whose numbers are powers of two, so that `middle` lies in the second quarter."""
        if self.passes == 1:
            self.first = self._latest = usage
        self.middle, self._latest = self._latest, usage


class Scaling:
    def __init__(self, placement: Placement, spaces: Spaces) -> None:
        self.loops: dict[str, CpuLoop] = {}
        self._placement, self._spaces = placement, spaces
        self._nests: dict[Thread, list[_Loop]] = {}
        self._offsets: dict[Thread, Usage] = defaultdict(no_usage)  # what makes a thread's usage of its seat's
        placement.on_built.append(self._equip)
        placement.on_move.append(self._move)

    def begin(self, thread: Thread, label: str, factor: float) -> None:
        usage = self._usage(thread, self._placement.cycle)
        loop = _Loop(label, factor, self._spaces.translator(thread.image), thread.context.pc, usage)
        self._nests.setdefault(thread, []).append(loop)
        loop.is_open = factor > 1
        if loop.is_open:
            loop.translator.watch(loop.edges.heads | loop.edges.exits, 1)

    def end(self, thread: Thread) -> None:
        """The block around the mark is over. The loop has been too, unless it could not be found."""
        if nest := self._nests.get(thread):
            if (loop := nest.pop()).is_open:
                self._close(thread, loop, self._placement.cycle)
            if not nest:
                del self._nests[thread]
                self._offsets.pop(thread, None)

    def _equip(self, seat: Seat) -> None:
        seat.hardware.on_watched = partial(self._see, seat)

    def _move(self, seat: Seat, thread: Thread, has_come: bool, now: int) -> None:
        if not thread.is_alive:
            self._nests.pop(thread, None)
            self._offsets.pop(thread, None)
        elif thread in self._nests:
            self._offsets[thread] += (-1 if has_come else 1) * usage_of(seat.hardware, now)

    def _usage(self, thread: Thread, now: int) -> Usage:
        return usage_of(self._placement.seat_of[thread].hardware, now) + self._offsets[thread]

    def _see(self, seat: Seat, address: int, now: int) -> None:
        thread = seat.thread
        assert thread is not None
        loop = next((loop for loop in reversed(self._nests.get(thread, ())) if loop.is_open), None)
        if loop and address in loop.edges.heads:
            loop.passes += 1
            if loop.passes.bit_count() == 1:
                loop.enter(self._usage(thread, now))
        elif loop and address in loop.edges.exits:
            self._close(thread, loop, now)

    def _close(self, thread: Thread, loop: _Loop, now: int) -> None:
        """The skipped instructions take the time of the later ones that ran, as the first pay for cold misses."""
        loop.is_open = False
        loop.translator.watch(loop.edges.heads | loop.edges.exits, -1)
        usage, hardware = self._usage(thread, now), self._placement.seat_of[thread].hardware
        ran, steady = int((usage - loop.first)[INSTRUCTIONS]), (usage - loop.middle).tolist()
        instructions = round(ran * (loop.factor - 1))
        slots = [count * instructions // max(steady[INSTRUCTIONS], 1) for count in steady[:INSTRUCTIONS]]
        slots[slots.index(max(slots))] += -sum(slots) % hardware.width
        cycles = sum(slots) // hardware.width
        if now + cycles >= LAST_CYCLE:
            raise InputError(f"The loop marked {loop.label!r} would last beyond cycle 2^50. Lower its factor.")
        function = loop.translator.function_at(loop.address)
        hardware.settle(now)
        hardware.accounted += cycles
        hardware.instructions += instructions
        function.instructions += instructions
        for cause, count in enumerate(slots):
            hardware.add_slots(function, cause, count)
        name, *before = astuple(self.loops.get(loop.label) or _unseen(loop))
        added = (1, loop.passes, ran, instructions, cycles)
        self.loops[loop.label] = CpuLoop(name, *(old + new for old, new in zip(before, added, strict=True)))


def _unseen(loop: _Loop) -> CpuLoop:
    return CpuLoop(locate(loop.translator.space, loop.address).function, 0, 0, 0, 0, 0)
