"""Wake-up and select. A micro-operation waits on the list of one producer at a time, and then among the ready."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from lanewise.machines.cpu import Pipeline
from lanewise.timing.clock import NEVER
from lanewise.timing.cpu.accesses import NO_ACCESS, CachePort, Stores
from lanewise.timing.cpu.steps import GPU_ADDRESSES_END, LOAD, PREFETCH
from lanewise.timing.cpu.window import Pool, Unit, Uop, Window
from lanewise.timing.ports import ATOMIC, READ


@final
class Issuer:
    def __init__(
        self, shape: Pipeline, window: Window, units: list[Unit], entries: Pool, port: CachePort, stores: Stores
    ) -> None:
        self.window: Final = window
        self.port: Final = port
        self.forwarded: i64 = 0
        self.link_cycles: i64 = 0  # as the running thread's translator has them
        self.link_atomics: i64 = 0
        self._units: Final = vec[Unit](units)  # by kind
        self._entries: Final = entries
        self._stores: Final = stores
        self._forward_latency: i64 = shape.forward_latency
        self._takes_hints = shape.prefetch_hints
        self._hinted = vec[i64]([NO_ACCESS] * shape.prefetch_history)
        self._hints: i64 = 0
        # The positions of those that know when their operands come, oldest first.
        self._ready: Final = vec[i64]([0] * (window.mask + 1))
        self._count: i64 = 0

    def enter(self, uop: Uop, position: i64) -> None:
        floor, mask = self.window.committed - 1, self.window.mask
        first, second = max(uop.producer_a, floor) & mask, max(uop.producer_b, floor) & mask
        ready_at = max(self.window.done_at[first], self.window.done_at[second])
        if max(uop.producer_c, uop.producer_d) > floor:
            first, second = max(uop.producer_c, floor) & mask, max(uop.producer_d, floor) & mask
            ready_at = max(ready_at, max(self.window.done_at[first], self.window.done_at[second]))
        uop.ready_at = ready_at
        if ready_at < NEVER:
            self._ready[self._count] = position
            self._count += 1
        else:
            producer = self.window.uops[ready_at & mask]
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
        count, ready, uops, mask = self._count, self._ready, self.window.uops, self.window.mask
        kept: i64 = 0
        for index in range(count):
            position = ready[index]
            uop = uops[position & mask]
            if uop.ready_at > now or index - kept == budget or not self._has_started(uop, position, now):
                ready[kept] = position
                kept += 1
        self._sort_in(kept, count)
        return count - kept

    def next_event(self, now: i64) -> i64:
        cycle = self.port.next_answer_at()
        for index in range(self._count):
            cycle = min(cycle, self.window.at(self._ready[index]).ready_at)
        return max(cycle, now + 1)

    def forget_wrong_path(self) -> None:
        wrong_from, uops, mask = self.window.wrong_from, self.window.uops, self.window.mask
        while self._count and self._ready[self._count - 1] >= wrong_from:
            self._count -= 1
        for position in range(self.window.committed, wrong_from):
            if self.window.done_at[position & mask] >= NEVER:
                producer = uops[position & mask]
                waiter, producer.first_waiter = producer.first_waiter, 0
                while waiter:
                    uop = uops[waiter & mask]
                    following = uop.next_waiter
                    if waiter < wrong_from:
                        uop.next_waiter, producer.first_waiter = producer.first_waiter, waiter
                    waiter = following

    def _sort_in(self, kept: i64, first_woken: i64) -> None:
        """Closes the gap between those that were kept and those just woken, and restores their order."""
        ready = self._ready
        for index in range(first_woken, self._count):
            position, place = ready[index], kept
            while place and ready[place - 1] > position:
                ready[place] = ready[place - 1]
                place -= 1
            ready[place] = position
            kept += 1
        self._count = kept

    def _has_started(self, uop: Uop, position: i64, now: i64) -> bool:
        kind = uop.step.kind
        is_read = kind in (LOAD, PREFETCH) and uop.address != NO_ACCESS
        if is_read and kind == LOAD and uop.store >= self._stores.written and not self._has_all_bytes(uop):
            return False
        unit = self._units[kind]
        if not unit.take(now):
            return False
        unit.waited += now - max(uop.ready_at, uop.dispatched_at + 1)
        uop.issued_at = now
        self._entries.free += i64(uop.step.size == 0)
        latency = self._read(uop, position, unit.latency) if is_read else unit.latency
        if latency:
            self._finish(uop, position, now + latency)
        return True

    def _has_all_bytes(self, load: Uop) -> bool:
        """If its store has only some of them, the load waits until that is written."""
        store = self._stores.at(load.store)
        return store.address <= load.address and load.address + load.step.size <= store.end

    def _read(self, load: Uop, position: i64, hit_latency: i64) -> i64:
        """Returns its latency, or 0 after a miss."""
        if load.step.kind == PREFETCH:
            if self._takes_hints:
                self._prefetch(load.address & -self.port.line_bytes)
            return 1
        if load.step.is_locked and self.link_cycles and load.address < GPU_ADDRESSES_END:
            self.link_atomics += 1
            return self.link_cycles
        # Real cores squash a load whose line another core takes. To wait for the line costs about as much.
        if load.store >= self._stores.written and not self.port.has_lost(load.address):
            self.forwarded += 1
            return self._forward_latency
        kind: i64 = ATOMIC if load.step.is_locked else READ
        load.unanswered = self.port.access(kind, load.address, load.step.size, position)
        if load.unanswered == 0:
            return hit_latency
        load.step.function.load_misses += 1
        return 0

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
        mask = self.window.mask
        self.window.done_at[position & mask] = cycle
        waiter = producer.first_waiter
        while waiter:
            uop = self.window.uops[waiter & mask]
            following = uop.next_waiter
            self.enter(uop, waiter)
            waiter = following
