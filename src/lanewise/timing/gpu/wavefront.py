"""A wavefront follows its trace: it issues an instruction, then works out when the next one can go."""

from collections.abc import Callable
from typing import Final, cast, final

from librt.vecs import vec
from mypy_extensions import i64

from lanewise.model.counters import CAUSES
from lanewise.emulator.trace import BATCH_WORDS, RECORD_WORDS
from lanewise.timing import ledger
from lanewise.timing.banks import Banks
from lanewise.timing.bits import count_ones
from lanewise.timing.clock import NEVER, Halt
from lanewise.timing.gpu import steps
from lanewise.timing.gpu.steps import Step
from lanewise.timing.gpu.units import Units
from lanewise.timing.gpu.waitcount import WaitCount
from lanewise.timing.groups import GroupSlot, Member
from lanewise.timing.ports import ATOMIC, Message

PENDING: Final = -1
"""In place of a cursor: the next instruction has not been emulated yet."""


@final
class Kernel:
    """What all wavefronts of a launch share."""

    def __init__(
        self,
        code: list[Step],
        trace: object,  # a vec[i64]. As an argument of that type, mypyc 2.5 would never free it.
        advance: Callable[[int, int], int],
        banks: Banks,
        *,
        entry: int,
        taken_cycles: i64,
        fetch_cycles: i64,
        most_instructions: i64,
    ) -> None:
        self.steps = vec[Step](code)
        self.trace = cast("vec[i64]", trace)
        self.advance = advance
        self.banks = banks
        self.entry = code[entry]
        self.taken_cycles = taken_cycles
        self.fetch_cycles = fetch_cycles  # for one line
        self.instructions_left = most_instructions


@final
class Fetch(Message):
    def __init__(self, wavefront: "Wavefront") -> None:
        super().__init__()
        self._wavefront = wavefront

    def fire(self, now: i64) -> None:
        self._wavefront.fetching = False
        self._wavefront.resume(now + 1)


@final
class Wavefront(Member):
    def __init__(self, number: i64, kernel: Kernel, group: GroupSlot, units: Units) -> None:
        super().__init__(number, units.gates[steps.NO_UNIT])
        self.step = kernel.entry  # the next to issue
        self.fetching = False
        self._kernel = kernel
        self._group = group
        self._units = units
        self.cursor: i64 = PENDING  # the place of `step` in the trace
        self._earliest: i64 = 0  # what `ready_at` becomes once nothing else is awaited
        self._line: i64 = -1  # in its instruction buffer
        self._line_since: i64 = 0
        self._fetch: Fetch | None = None
        self._vector_count = WaitCount()
        self._export_count = WaitCount()
        self._other_count = WaitCount()  # local and scalar memory
        group.members.append(self)

    def start(self, units: Units, launched: i64, now: i64) -> None:
        units.pool.admit(self, now)
        self.launched = launched
        self.last_issue = -1
        self.running = True
        self._units = units
        self.cursor = PENDING
        self._line = -1
        self._line_since = now
        self._hold(now + 1, ledger.FETCH, self._kernel.entry)
        self._go_to(self._kernel.entry, now)
        units.pool.wake(self.ready_at)

    def issue(self, now: i64) -> None:
        kernel, step = self._kernel, self.step
        if kernel.instructions_left == 0:
            raise Halt("instructions", self.number)
        if self.cursor == PENDING:
            if kernel.advance(self.number, now):
                raise Halt("fault", self.number)
            self.cursor = self.number * BATCH_WORDS
        kernel.instructions_left -= 1
        step.account.issued += 1
        self._units.issued[step.kind] += 1
        step.account.active_lanes += count_ones(kernel.trace[self.cursor + 1])
        self.cursor += step.record_words
        self._hold(now + step.hold, step.hold_cause, step)
        if step.action == steps.NOTHING:
            if step.unit != steps.NO_UNIT:
                self._occupy(step, step.busy, now)
        elif step.action == steps.END:
            self.ready_at = NEVER
            self._units.pool.clock.at(now + 1, self)
            return
        else:
            self._act(step, now)
        following = self._read_step()
        if following.index != step.next_index:
            self._earliest += kernel.taken_cycles
            self._line_since = now
        self._go_to(self._instead_of(following) if following.is_disguised else following, now)

    def resume(self, cycle: i64) -> None:
        if self.ready_at == NEVER:
            self._earliest = max(self._earliest, cycle)
            self._check_ready()
            self._units.pool.wake(self.ready_at)

    def fire(self, now: i64) -> None:
        """Leaves its pool, in the cycle after s_endpgm."""
        self.running = False
        self._units.pool.remove(self, now)
        self._group.leave(now)

    def describe(self) -> str:
        return f"wavefront {self.number}, at instruction {self.step.index}: {list(CAUSES.values())[self.cause]}"

    def _read_step(self) -> Step:
        index = self._kernel.trace[self.cursor]
        if index < 0:
            index = ~index
            self.cursor = PENDING
        return self._kernel.steps[index]

    def _instead_of(self, step: Step) -> Step:
        while step.is_disguised and step.echo is None and self.cursor != PENDING:
            self.cursor += RECORD_WORDS
            step = self._read_step()
        return step if step.echo is None or step.echo is self.step else step.echo

    def _hold(self, until: i64, cause: i64, culprit: Step) -> None:
        self._earliest = until
        self.cause = cause
        self.culprit = culprit.account

    def _occupy(self, step: Step, cycles: i64, now: i64) -> i64:
        """Queues for the instruction's unit and returns its start. The pool sends no other until there is room."""
        unit = self._units.resources[step.unit]
        start = unit.reserve(now, cycles)
        self.gate.opens_at = unit.free_at
        self.gate.user = step.account
        return start

    def _act(self, step: Step, now: i64) -> None:
        if step.unit == steps.LOCAL_MEMORY_UNIT:
            self._access_local_memory(step, now)
        elif step.unit != steps.NO_UNIT:
            self._access_cache(step, now)
        elif step.action == steps.JOIN_BARRIER:
            self.at_barrier = True
            self._hold(now + 1, ledger.BARRIER, step)
            self._group.join_barrier(now)
        else:
            self._units.instruction_l1.invalidate(now)

    def _access_local_memory(self, step: Step, now: i64) -> None:
        cycles = step.busy
        if step.action == steps.ACCESS:
            banks = self._kernel.banks
            broadcast = step.request != ATOMIC
            direction: i64 = 1 if step.writes_memory else 0
            self._units.local_lanes[direction] += count_ones(self._kernel.trace[self.cursor]) * step.accesses
            self.cursor = banks.serve(self._kernel.trace, self.cursor, step.accesses, step.access_bytes, broadcast)
            step.account.replays += banks.replays
            cycles = banks.passes
            self._units.local_passes[direction] += cycles
        self._other_count.add(step.index, self._occupy(step, cycles, now) + step.lead + cycles + step.tail)

    def _access_cache(self, step: Step, now: i64) -> None:
        start = self._occupy(step, step.busy, now)
        path = self._units.vector_path if step.unit == steps.VECTOR_MEMORY_UNIT else self._units.scalar_path
        touched = path.coalescer
        self.cursor = touched.coalesce(self._kernel.trace, self.cursor, step.accesses, step.access_bytes)
        if step.unit == steps.VECTOR_MEMORY_UNIT:
            count = self._vector_count
            step.account.lines += touched.count
            step.account.ideal_lines += touched.fewest_lines()
            if step.exports_allowed < steps.MOST_EXPORTS:
                self._export_count.add(step.index, start + step.lead + step.busy)
        else:
            count = self._other_count
        if step.action == steps.INVALIDATE:
            path.cache.invalidate(now)
        path.access(self, count, step, touched, start)

    def _go_to(self, step: Step, now: i64) -> None:
        self.step = step
        self.account = step.account
        self.gate = self._units.gates[step.unit]
        if step.line != self._line:
            self._fetch_line(step, now)
        self._check_ready()

    def _fetch_line(self, step: Step, now: i64) -> None:
        """The buffer runs one line ahead, so a hit costs time only if the pool's fetches cannot keep up."""
        units = self._units
        fetched_at = units.fetch.reserve(self._line_since, self._kernel.fetch_cycles) + self._kernel.fetch_cycles
        self._line = step.line
        self._line_since = now
        if fetched_at > self._earliest:
            self._hold(fetched_at, ledger.FETCH, step)
        if not units.instruction_l1.holds(step.line):
            self._hold(self._earliest, ledger.FETCH, step)
            self.fetching = True
            if self._fetch is None:
                self._fetch = Fetch(self)
            self._fetch.address = step.line & -units.instruction_l1.line_bytes
            units.instruction_l1.send(self._fetch, now)

    def _check_ready(self) -> None:
        if self.fetching or self.at_barrier:
            self.ready_at = NEVER
            return
        self.ready_at = self._earliest
        step = self.step
        if step.exports_allowed < steps.MOST_EXPORTS:
            self._wait_for(self._export_count, step.exports_allowed)
        if step.other_allowed < steps.MOST_OTHER:
            self._wait_for(self._other_count, step.other_allowed)
        if step.vector_allowed < steps.MOST_VECTOR:
            self._wait_for(self._vector_count, step.vector_allowed)

    def _wait_for(self, count: WaitCount, allowed: i64) -> None:
        cycle = count.falls_at(allowed)
        if cycle != NEVER:
            self._earliest = max(self._earliest, cycle)
        if cycle > self.ready_at or cycle == NEVER:
            self.ready_at = cycle
            access = self._kernel.steps[count.slowest]
            self.cause = access.answer_cause
            self.culprit = access.account
