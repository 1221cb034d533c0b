"""One hardware thread: dispatch, recovery and commit, and the account of its dispatch slots."""

from collections.abc import Callable
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from lanewise.machines.cpu import Cpu
from lanewise.timing.clock import NEVER
from lanewise.timing.cpu import steps
from lanewise.timing.cpu.accesses import NO_ACCESS, Stores
from lanewise.timing.cpu.frontend import Frontend
from lanewise.timing.cpu.issue import Issuer
from lanewise.timing.cpu.steps import FIRST_X87, KINDS, LOAD, NEVER_READ, NOP, STORE, Function, Step
from lanewise.timing.cpu.window import Pool, Uop

# What stops dispatch, in the order of cpu_counters.DISPATCH_STALLS.
NO_UOPS: Final = 0
REORDER_BUFFER: Final = 1
INSTRUCTION_QUEUE: Final = 2
LOAD_STORE_QUEUE: Final = 3
REGISTERS: Final = 4
FENCE: Final = 5
NO_TURN: Final = 6
NO_THREAD: Final = 7
_NOTHING: Final = -1


def _ignore(*arguments: int) -> None:
    pass


@final
class HardwareThread:
    def __init__(self, cpu: Cpu, frontend: Frontend, issuer: Issuer, stores: Stores, pools: list[Pool]) -> None:
        self.window: Final = frontend.window
        self.frontend: Final = frontend
        self.issuer: Final = issuer
        self.stores: Final = stores
        self.is_busy = False
        self.must_drain = False  # before the next batch
        self.drain_cause: i64 = steps.SYSTEM_CALL
        self.passed_over_until: i64 = 0  # up to this cycle, it lacks what another thread's fetch or decode cost it
        self.on_spent: Callable[[int], None] = _ignore  # given the cycle, once the batch has been fetched
        self.on_watched: Callable[[int, int], None] = _ignore  # given an address and the cycle of its commit
        self.on_retired: Callable[[int, int], None] = _ignore  # given a position and the cycle of its commit or squash
        self.records_from: i64 = NEVER

        self.accounted: i64 = 0  # the first cycle whose slots are not charged yet
        self.slots: Final = vec[i64]([0] * steps.CAUSES)
        self.stalls: Final = vec[i64]([0] * (NO_THREAD + 1))
        self.committed: Final = vec[i64]([0] * KINDS)
        self.squashed: Final = vec[i64]([0] * KINDS)  # of those that were dispatched
        self.squashed_issued: Final = vec[i64]([0] * KINDS)
        self.instructions: i64 = 0
        self.mispredictions: i64 = 0
        self.wrong_uops: i64 = 0  # that were fetched

        self._stall: i64 = NO_THREAD
        self.cause: i64 = steps.IDLE  # of the latest slot that went unused
        self._nobody = self._culprit = self.window.at(0).step.function
        self.width: i64 = cpu.pipeline.dispatch_width
        self._recovers_at_commit = cpu.pipeline.recover_at == "commit"
        self._reorder_buffer: Final = pools[0]
        self._instruction_queue: Final = pools[1]
        self._load_store_queue: Final = pools[2]
        self._integers: Final = pools[3]
        self._x87s: Final = pools[4]
        self._xmms: Final = pools[5]
        self._writers = vec[i64]([0] * (NEVER_READ + 1))  # the rename table: a position for each register
        self._right_writers = self._writers
        self._locked: i64 = 0  # the position of the latest locked instruction's end

    def vacate(self, now: i64) -> None:
        self.settle(now)
        self.is_busy = False
        self._stall, self.cause, self._culprit = NO_THREAD, steps.IDLE, self._nobody

    def settle(self, now: i64) -> None:
        """Nothing has changed in the cycles that the core slept through, so their cause is the last one."""
        if now > self.accounted:
            self._charge((now - self.accounted) * self.width)
            self.accounted = now

    def add_slots(self, function: Function, cause: i64, slots: i64) -> None:
        self.slots[cause] += slots
        function.slots[cause] += slots

    def is_drained(self) -> bool:
        return self.window.committed == self.window.dispatched and self.stores.written == self.stores.dispatched

    def waits_for_miss(self) -> bool:
        window = self.window
        return window.committed < window.dispatched and window.at(window.committed).unanswered > 0

    def next_event(self, now: i64) -> i64:
        """After a cycle in which nothing moved."""
        if self.accounted > now + 1:
            return self.accounted
        window = self.window
        cycle = min(self.frontend.next_event(now), min(self.issuer.next_event(now), self.stores.port.next_answer_at()))
        if window.committed < window.dispatched:
            cycle = min(cycle, window.done(window.committed) + 1)
        if window.wrong_from <= window.dispatched and not self._recovers_at_commit:
            cycle = min(cycle, window.done(window.wrong_from - 1))
        return cycle

    def commit(self, now: i64, budget: i64) -> i64:
        first = position = self.window.committed
        end = min(min(self.window.dispatched, self.window.wrong_from), first + budget)
        uops, mask, committed = self.window.uops, self.window.mask, self.committed
        while position < end and self.window.done_at[position & mask] < now and self.accounted <= now:
            step = uops[position & mask].step
            self._release(step)
            if step.kind == STORE and uops[position & mask].address != NO_ACCESS:
                self.stores.committed += 1
            else:
                self._load_store_queue.free += i64(step.size > 0)
            committed[step.kind] += 1
            self.instructions += step.instructions
            step.function.instructions += step.instructions
            if now >= self.records_from:
                self.on_retired(position, now)
            if step.is_watched:
                self.on_watched(step.address, now)
            position += 1
        self.window.committed = position
        return position - first

    def write_back(self, now: i64) -> i64:
        """Takes the caches' answers, squashes a wrong path, and asks for the next batch. Says if anything moved."""
        moved: i64 = 0
        if self.stores.written < self.stores.committed:
            moved = self.stores.write(now)
        if self.issuer.port.unanswered:
            self.issuer.take_answers(now)
        if self.frontend.port.unanswered:
            self.frontend.take_answers(now)
        wrong_from = self.window.wrong_from
        if wrong_from <= self.window.dispatched:
            is_resolved = self.window.done(wrong_from - 1) <= now
            if self.window.committed == wrong_from if self._recovers_at_commit else is_resolved:
                self._squash(now)
                moved = 1
        elif self.frontend.is_spent() and self._wants_batch(now):
            self.on_spent(now)
            moved = 1
        return moved

    def dispatch(self, now: i64, budget: i64) -> i64:
        if now < self.accounted:  # A marked loop's iterations that did not run have these cycles.
            return 0
        self.settle(now)
        first = position = self.window.dispatched
        uops, mask, wrong_from = self.window.uops, self.window.mask, self.window.wrong_from
        stall: i64 = NO_UOPS
        while position < self.window.decoded:
            uop = uops[position & mask]
            step = uop.step
            obstacle = self._obstacle(step, position)
            if obstacle != _NOTHING or position - first == budget:
                stall = NO_TURN if obstacle == _NOTHING else obstacle
                break
            if position < wrong_from:
                step.function.slots[steps.BASE] += 1
            elif position == wrong_from:
                self._right_writers = self._writers[:]
            self._rename(uop, step, position)
            self._enqueue(uop, step, position, now)
            position += 1
            self.window.dispatched = position
        wrong = max(position - max(first, wrong_from), 0)
        self.slots[steps.BASE] += position - first - wrong
        if wrong:
            self.add_slots(uops[(wrong_from - 1) & mask].step.function, steps.BRANCH, wrong)
        self.accounted = now + 1
        if position - first < self.width:
            self._blame(stall)
            self._charge(self.width - (position - first))
        return position - first

    def _wants_batch(self, now: i64) -> bool:
        if not self.must_drain:
            return True
        is_empty = self.window.dispatched == self.window.fetched and self.is_drained()
        return is_empty and now >= max(self.frontend.resumes_at, self.accounted)

    def _obstacle(self, step: Step, position: i64) -> i64:
        if (step.is_fence or position - 1 == self._locked) and not self.is_drained():
            return FENCE
        if self._reorder_buffer.free == 0:
            return REORDER_BUFFER
        if step.size:
            if self._load_store_queue.free == 0:
                return LOAD_STORE_QUEUE
        elif self._instruction_queue.free == 0 and step.kind != NOP:
            return INSTRUCTION_QUEUE
        if self._integers.free < step.integers or self._xmms.free < step.xmms or self._x87s.free < step.x87s:
            return REGISTERS
        return _NOTHING

    def _rename(self, uop: Uop, step: Step, position: i64) -> None:
        self._integers.free -= step.integers
        self._xmms.free -= step.xmms
        self._x87s.free -= step.x87s
        writers = self._writers
        uop.producer_a, uop.producer_b = writers[step.source_a], writers[step.source_b]
        uop.producer_c, uop.producer_d = writers[step.source_c], writers[step.source_d]
        writers[step.result_a] = writers[step.result_b] = writers[step.result_c] = position
        if step.x87_pops:
            self._turn_x87_stack(step.x87_pops)

    def _enqueue(self, uop: Uop, step: Step, position: i64, now: i64) -> None:
        self._reorder_buffer.free -= 1
        if step.is_locked and step.instructions and position < self.window.wrong_from:
            self._locked = position
        uop.first_waiter = 0
        uop.dispatched_at = uop.issued_at = now
        self.window.done_at[position & self.window.mask] = now if step.kind == NOP else NEVER + position
        if step.kind == NOP:
            return
        if step.size == 0:
            self._instruction_queue.free -= 1
        else:
            self._load_store_queue.free -= 1
            if uop.address != NO_ACCESS:
                self._order(uop, step, position)
        self.issuer.enter(uop, position)

    def _order(self, uop: Uop, step: Step, position: i64) -> None:
        """The trace has the addresses, so a load waits for just the store that it reads from."""
        if step.kind == STORE:
            self.stores.add(uop.address, step.size, position)
        elif step.kind == LOAD:
            uop.store = self.stores.latest_over(uop.address, step.size)
            if uop.store:
                uop.producer_d = self.stores.at(uop.store).position

    def _turn_x87_stack(self, pops: i64) -> None:
        for _ in range(pops & 7):
            top = self._writers[FIRST_X87]
            for register in range(FIRST_X87, FIRST_X87 + 7):
                self._writers[register] = self._writers[register + 1]
            self._writers[FIRST_X87 + 7] = top

    def _release(self, step: Step) -> None:
        """A commit frees the registers that the results replace, which are as many as a squash would free."""
        self._reorder_buffer.free += 1
        self._integers.free += step.integers
        self._xmms.free += step.xmms
        self._x87s.free += step.x87s

    def _squash(self, now: i64) -> None:
        window = self.window
        uops, mask, squashed, issued = window.uops, window.mask, self.squashed, self.squashed_issued
        for position in range(window.wrong_from, window.dispatched):
            step = uops[position & mask].step
            has_issued = i64(window.done_at[position & mask] < NEVER)
            self._release(step)
            if step.size:
                self._load_store_queue.free += 1
            else:
                self._instruction_queue.free += 1 - has_issued
            squashed[step.kind] += 1
            issued[step.kind] += has_issued
        if now >= self.records_from:
            for position in range(window.wrong_from, window.fetched):
                self.on_retired(position, now)
        if window.dispatched > window.wrong_from:
            self._writers = self._right_writers
        self.mispredictions += 1
        self.wrong_uops += window.fetched - window.wrong_from
        window.at(window.wrong_from - 1).step.function.mispredictions += 1
        self.issuer.forget_wrong_path()
        self.frontend.recover(now)

    def _blame(self, stall: i64) -> None:
        """A full back end is the fault of its oldest micro-operation, and an empty queue that of what held fetch up."""
        window, frontend = self.window, self.frontend
        position = min(window.dispatched, window.wrong_from) - 1
        is_draining = self.must_drain and frontend.is_spent() and window.dispatched == window.fetched
        self._stall = stall
        if stall == NO_TURN:
            self.cause = steps.OTHER_THREAD
        elif stall == NO_UOPS and not is_draining:
            if window.dispatched >= window.wrong_from:
                self.cause = steps.BRANCH
            elif window.dispatched == frontend.delayed:
                self.cause = frontend.delay
            else:
                self.cause = steps.OTHER_THREAD if self.accounted - 1 <= self.passed_over_until else i64(steps.FETCH)
        elif self.waits_for_miss():
            self.cause, position = steps.LOAD_MISS, window.committed
        elif self.stores.port.unanswered and (stall in (LOAD_STORE_QUEUE, FENCE) or is_draining):
            self.cause = steps.STORE_MISS
        elif stall == FENCE:
            self.cause = steps.SYNCHRONIZATION
        elif window.committed < window.dispatched:
            position = window.committed
            oldest = window.at(position).step
            if oldest.is_locked:
                self.cause = steps.SYNCHRONIZATION
            else:
                self.cause = steps.LOAD_HIT if oldest.kind == LOAD else i64(steps.EXECUTION)
        elif is_draining:
            self.cause = self.drain_cause
        else:
            self.cause = steps.OTHER_THREAD if self.is_drained() else i64(steps.EXECUTION)
        self._culprit = window.uops[position & window.mask].step.function
        if self.cause == steps.INSTRUCTION_MISS or position == 0:
            coming = window.at(window.dispatched).step if window.dispatched < window.fetched else frontend.step
            if coming is not None:
                self._culprit = coming.function

    def _charge(self, slots: i64) -> None:
        self.stalls[self._stall] += slots
        self.add_slots(self._culprit, self.cause, slots)
