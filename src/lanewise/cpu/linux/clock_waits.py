"""Finds the threads that only wait for a clock, so that their time may pass without their instructions.

A thread that has read clocks many times in a row is rehearsed with every clock standing still. If its registers and
memory then come back to the same values, it does nothing but wait. A loop that counts its passes or does any other
work never comes back, and is emulated in full.
"""

from contextlib import closing
from copy import copy

from lanewise.cpu.engine.memory import WRITE, BadAddress
from lanewise.cpu.engine.rehearsal import Rehearsal
from lanewise.cpu.engine.stops import Stop
from lanewise.cpu.linux.calls import CALLS
from lanewise.cpu.linux.image import Image
from lanewise.cpu.linux.tasks import Thread

LONGEST_BATCH = 20_000  # instructions between two readings of a clock

_CLOCK_CALLS = frozenset(("clock_gettime", "clock_gettime64", "gettimeofday", "time", "times", "getrusage"))
_IDLE_CALLS = _CLOCK_CALLS | {"sched_yield"}
_CALL_WEIGHT = 200  # A system call takes us as long as so many `rdtsc`.
_FIRST_REHEARSAL = 1000 * _CALL_WEIGHT  # by when the readings have cost as much as it will
_MOST_BATCHES, _MOST_PAGES = 256, 64
_OVERSHOOT, _LONGEST_LEAP_NS = 256, 10**9

Batch = tuple[int, int]  # where it ended, and its instructions


class ClockWait:
    """One thread's readings of clocks since it last made another system call."""

    def __init__(self) -> None:
        self.loop: frozenset[Batch] = frozenset()  # its batches, once it is known to be waiting
        self._since = 0  # when that was found
        self._is_in_step = False  # Its first batch may start anywhere in the loop.
        self._weight, self._next_rehearsal = 0, _FIRST_REHEARSAL

    def after_call(self, thread: Thread) -> bool:
        """Returns whether the wait may be going on."""
        self._weight += _CALL_WEIGHT * (thread.call_name in _CLOCK_CALLS)
        return thread.call_name in _IDLE_CALLS

    def after_batch(self, thread: Thread) -> bool:
        context = thread.context
        if self.loop:
            was_in_step, self._is_in_step = self._is_in_step, True
            return not was_in_step or (context.pc, context.executed) in self.loop
        self._weight += context.clock_reads
        return True

    def look(self, thread: Thread, now: int) -> None:
        """Before a batch."""
        if not self.loop and self._weight >= self._next_rehearsal:
            self._next_rehearsal *= 4
            with closing(Rehearsal(thread.abi.cpu, thread.image.space)) as rehearsal:
                self.loop, self._since = _idle_loop(thread, rehearsal), now

    def leap(self, now: int) -> int:
        """The time that a batch of the loop takes: the wait ends at most 0.4% late."""
        return min((now - self._since) // (_OVERSHOOT * len(self.loop)), _LONGEST_LEAP_NS)


def reads_a_clock(thread: Thread) -> bool:
    return thread.call_name in _CLOCK_CALLS


def _idle_loop(thread: Thread, rehearsal: Rehearsal) -> frozenset[Batch]:
    double = copy(thread)
    double.image = Image(thread.image.id, thread.abi, rehearsal.space)
    context = double.context = rehearsal.processor.context(like=thread.context)
    context.number, rehearsal.processor.cores = thread.cpu, thread.linux.cpus
    batches, seen = list[Batch](), dict[int, int]()
    for _ in range(_MOST_BATCHES):
        stop = context.run(LONGEST_BATCH, thread.linux.cycle)
        if fault := context.fault:
            if fault.access != WRITE or len(rehearsal.copies) > _MOST_PAGES or not rehearsal.copy_page(fault.address):
                break
            seen.clear()  # The fault has cut a batch in two.
            continue
        if stop == Stop.QUANTUM or (stop == Stop.SYSTEM_CALL and not _make_idle_call(double, rehearsal)):
            break
        batches.append((context.pc, context.executed))
        state = hash((context.fingerprint(), *map(bytes, rehearsal.copies.values())))
        if state in seen:
            return frozenset(batches[seen[state] :])
        seen[state] = len(batches)
    return frozenset()


def _make_idle_call(thread: Thread, rehearsal: Rehearsal) -> bool:
    thread.call_name = thread.abi.calls.get(thread.context[thread.abi.number], "")
    while thread.call_name in _IDLE_CALLS:
        try:
            result = CALLS[thread.call_name](thread)
        except BadAddress as bad:
            if not rehearsal.copy_page(bad.address):
                break
        except OSError:
            break
        else:
            thread.set_result(result if isinstance(result, int) else 0)
            return True
    return False
