"""Wake-up and select. A micro-operation waits on the list of one producer at a time, and then among the ready."""

from typing import final

from librt.vecs import vec
from mypy_extensions import i64

from lanewise.machines.cpu import Pipeline
from lanewise.timing.clock import NEVER
from lanewise.timing.cpu.accesses import NO_ACCESS, CachePort, Stores
from lanewise.timing.cpu.steps import LOAD, PREFETCH
from lanewise.timing.cpu.window import Pool, Unit, Uop, Window
from lanewise.timing.ports import ATOMIC, READ


@final
class Issuer:
    def __init__(
        self, shape: Pipeline, window: Window, units: list[Unit], entries: Pool, port: CachePort, stores: Stores
    ) -> None:
        self.window = window
        self.port = port
        self.forwarded: i64 = 0
        self._units = vec[Unit](units)  # by kind
        self._entries = entries
        self._stores = stores
        self._forward_latency: i64 = shape.forward_latency
        self._takes_hints = shape.prefetch_hints
        self._hinted = vec[i64]([NO_ACCESS] * shape.prefetch_history)
        self._hints: i64 = 0
        # The positions of those that know when their operands come, oldest first.
        self._ready = vec[i64]([0] * (window.mask + 1))
        self._count: i64 = 0

    def enter(self, uop: Uop, position: i64) -> None:
        window = self.window
        floor = window.committed - 1
        uop.ready_at = max(
            max(window.done(max(uop.producer_a, floor)), window.done(max(uop.producer_b, floor))),
            max(window.done(max(uop.producer_c, floor)), window.done(max(uop.producer_d, floor))),
        )
        if uop.ready_at < NEVER:
            self._ready[self._count] = position
            self._count += 1
        else:
            producer = window.at(uop.ready_at)
            uop.next_waiter = producer.first_waiter
            producer.first_waiter = position

    def take_answers(self, now: i64) -> None:
        while self.port.next_answer_at() <= now:
            position = self.port.take_answer()
            if position == 0:  # of a prefetch
                continue
            load = self.window.at(position)
            load.unanswered -= 1
            if load.unanswered == 0:
                count = self._count
                self._finish(load, position, now)
                self._sort_in(count, count)

    def issue(self, now: i64, budget: i64) -> i64:
        count = self._count
        kept: i64 = 0
        for index in range(count):
            position = self._ready[index]
            uop = self.window.at(position)
            if uop.ready_at > now or index - kept == budget or not self._has_started(uop, position, now):
                self._ready[kept] = position
                kept += 1
        self._sort_in(kept, count)
        return count - kept

    def next_event(self, now: i64) -> i64:
        cycle = self.port.next_answer_at()
        for index in range(self._count):
            cycle = min(cycle, self.window.at(self._ready[index]).ready_at)
        return max(cycle, now + 1)

    def forget_wrong_path(self) -> None:
        window = self.window
        while self._count and self._ready[self._count - 1] >= window.wrong_from:
            self._count -= 1
        for position in range(window.committed, window.wrong_from):
            if window.done(position) >= NEVER:
                producer = window.at(position)
                waiter, producer.first_waiter = producer.first_waiter, 0
                while waiter:
                    uop = window.at(waiter)
                    following = uop.next_waiter
                    if waiter < window.wrong_from:
                        uop.next_waiter, producer.first_waiter = producer.first_waiter, waiter
                    waiter = following

    def _sort_in(self, kept: i64, first_woken: i64) -> None:
        """Closes the gap between those that were kept and those just woken, and restores their order."""
        for index in range(first_woken, self._count):
            position, place = self._ready[index], kept
            while place and self._ready[place - 1] > position:
                self._ready[place] = self._ready[place - 1]
                place -= 1
            self._ready[place] = position
            kept += 1
        self._count = kept

    def _has_started(self, uop: Uop, position: i64, now: i64) -> bool:
        kind = uop.step.kind
        is_load = kind == LOAD and uop.address != NO_ACCESS
        is_forwarded = is_load and uop.store >= self._stores.written
        if is_forwarded:
            store = self._stores.at(uop.store)
            if uop.address < store.address or uop.address + uop.step.size > store.end:
                return False  # The store has only some of the bytes, so the load waits until it is written.
        unit = self._units[kind]
        if not unit.take(now):
            return False
        unit.waited += now - max(uop.ready_at, uop.dispatched_at + 1)
        uop.issued_at = now
        self._entries.free += i64(uop.step.size == 0)
        if is_forwarded:
            self.forwarded += 1
            self._finish(uop, position, now + self._forward_latency)
        elif kind == PREFETCH:
            if self._takes_hints and uop.address != NO_ACCESS:
                self._prefetch(uop.address & -self.port.line_bytes)
            self._finish(uop, position, now + 1)
        elif not is_load or self._hits(uop, position):
            self._finish(uop, position, now + unit.latency)
        return True

    def _hits(self, load: Uop, position: i64) -> bool:
        kind: i64 = ATOMIC if load.step.is_locked else READ
        load.unanswered = self.port.access(kind, load.address, load.step.size, position)
        if load.unanswered:
            load.step.function.load_misses += 1
        return load.unanswered == 0

    def _prefetch(self, line: i64) -> None:
        """A hint is dropped if it repeats a recent one, or if so many lines are awaited that it could only queue."""
        for hinted in self._hinted:
            if hinted == line:
                return
        if len(self._hinted):
            self._hinted[self._hints % len(self._hinted)] = line
            self._hints += 1
        if self.port.unanswered <= self.window.mask:
            self.port.access(READ, line, 1, 0)

    def _finish(self, producer: Uop, position: i64, cycle: i64) -> None:
        self.window.done_at[position & self.window.mask] = cycle
        waiter = producer.first_waiter
        while waiter:
            uop = self.window.at(waiter)
            following = uop.next_waiter
            self.enter(uop, waiter)
            waiter = following
