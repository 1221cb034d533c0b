"""A warp follows its trace through the pipeline: it issues an instruction, then works out when the next one can go."""

from collections.abc import Callable
from typing import Final, cast, final

from librt.vecs import vec
from mypy_extensions import i64

from lanewise.emulator.trace import BATCH_WORDS, RECORD_WORDS
from lanewise.gpus.mini.core import MiniCore
from lanewise.timing import ledger
from lanewise.timing.banks import Banks
from lanewise.timing.bits import count_ones, divide_up
from lanewise.timing.clock import NEVER, Halt
from lanewise.timing.coalescer import Coalescer
from lanewise.timing.groups import GroupQueue, GroupSlot, Member
from lanewise.timing.ledger import Account
from lanewise.timing.mini import steps
from lanewise.timing.mini.steps import Step
from lanewise.timing.pool import Pool
from lanewise.timing.scheduling import Gate

PENDING: Final = -1
"""In place of a cursor: the next instruction has not been emulated yet."""
WORD_BYTES: Final = 4


@final
class Sm:
    """What all warps of a launch share."""

    def __init__(
        self,
        core: MiniCore,
        code: list[Step],
        pool: Pool,
        trace: object,  # a vec[i64]. As an argument of that type, mypyc 2.5 would never free it.
        advance: Callable[[int, int], int],
        *,
        nobody: Account,
        threads: i64,
        shared_bytes: int,
    ) -> None:
        self.steps = vec[Step](code)
        self.pop: i64 = len(code)  # the emulator's operation that pops a stack, which takes no issue slot
        self.pool = pool
        self.trace = cast("vec[i64]", trace)
        self.advance = advance
        self.threads = threads  # in a CTA
        self.warp_size: i64 = core.warp_size
        self.line_words: i64 = core.line_words
        self.bandwidth: i64 = core.memory_bandwidth
        self.coalescer = Coalescer(core.line_words * WORD_BYTES, core.warp_size)
        self.banks = Banks(banks=core.banks, group_lanes=core.warp_size, lanes=core.warp_size, size_bytes=shared_bytes)
        causes = [ledger.SIMD_BUSY, ledger.VECTOR_MEMORY_BUSY, ledger.LOCAL_MEMORY_BUSY]
        self.gates = vec[Gate]([Gate(cause, nobody) for cause in causes])
        self.busy_cycles = vec[i64]([0] * len(causes))
        self.instructions_left: i64 = NEVER
        self.on_issue: Callable[[Warp, int, int, int], object] | None = None  # with mask, cycle and latency
        self.on_barrier: Callable[[Cta], object] | None = None


@final
class Cta(GroupSlot):
    def __init__(self, number: int, queue: GroupQueue, sm: Sm) -> None:
        super().__init__(number, queue)
        self.warps: list[Warp] = []
        self._sm = sm

    def start_member(self, place: int, launched: i64, now: i64) -> None:
        size = self._sm.warp_size
        self.warps[place].start(min(size, self._sm.threads - size * i64(place)), launched, now)

    def release_barrier(self, now: i64) -> None:
        if self._sm.on_barrier is not None:
            self._sm.on_barrier(self)
        super().release_barrier(now)


@final
class Warp(Member):
    def __init__(self, number: i64, sm: Sm, cta: Cta) -> None:
        super().__init__(number, sm.gates[steps.NOTHING])
        self.cta = cta
        self.step = sm.steps[0]  # the next to issue
        self.fetched: i64 = 0  # the cycle in which that entered the fetch stage
        self.decoded: i64 = 0  # and the decode stage
        self._sm = sm
        self._threads: i64 = 0  # that have not exited
        self._cursor: i64 = PENDING  # the place of `step` in the trace
        self._scoreboard = vec[i64]([0] * steps.ENTRIES)  # the cycle from which each register can be used
        self._writers = vec[i64]([0] * steps.ENTRIES)  # and the instruction that it waits for
        cta.members.append(self)

    def start(self, threads: i64, launched: i64, now: i64) -> None:
        sm = self._sm
        sm.pool.admit(self, now)
        self.launched = launched
        self.last_issue = -1
        self.running = True
        self._threads = threads
        self._cursor = PENDING
        self._go_to(sm.steps[0])
        self._fetch(now, ledger.FETCH, self.account)
        sm.pool.wake(self.ready_at)

    def issue(self, now: i64) -> None:
        sm, step = self._sm, self.step
        if sm.instructions_left == 0:
            raise Halt("instructions", self.number)
        if self._cursor == PENDING:
            self._emulate(now)
        mask = sm.trace[self._cursor + 1]
        lanes = count_ones(mask)
        self._cursor += RECORD_WORDS
        sm.instructions_left -= 1
        step.account.issued += 1
        step.account.active_lanes += lanes
        if step.gate == steps.NOTHING:
            self._execute(step, mask, now, 1)
        else:
            cycles = self._coalesce(step) if step.action == steps.GLOBAL_ACCESS else self._pass_over_banks(step)
            self._execute(step, mask, now, cycles)
            self.gate.opens_at = now + cycles
            self.gate.user = step.account
            sm.busy_cycles[step.gate] += cycles
        if step.action == steps.EXIT:
            self._threads -= lanes
            if self._threads == 0:
                self.ready_at = NEVER
                sm.pool.clock.at(now + 1, self)
                return
        self._follow(step, now)

    def resume(self, cycle: i64) -> None:
        """The barrier is complete."""
        self.ready_at = max(cycle, self.decoded + 1)
        self._check_scoreboard()
        self._sm.pool.wake(self.ready_at)

    def fire(self, now: i64) -> None:
        """Leaves the SM, as its last exit executes."""
        self.running = False
        self._sm.pool.remove(self, now)
        self.cta.leave(now)

    def _emulate(self, now: i64) -> None:
        """An instruction that faults stays pending. So its fault is met again, and counts, once it starts a batch."""
        self._sm.advance(self.number, now)
        self._cursor = self.number * BATCH_WORDS
        if self._sm.trace[self._cursor] < 0:
            raise Halt("fault", self.number)

    def _coalesce(self, step: Step) -> i64:
        """Returns the cycles for which the lines fill the memory pipe."""
        sm = self._sm
        self._cursor = sm.coalescer.coalesce(sm.trace, self._cursor, 1, WORD_BYTES)
        step.account.lines += sm.coalescer.count
        step.account.ideal_lines += sm.coalescer.fewest_lines()
        return divide_up(sm.coalescer.count * sm.line_words, sm.bandwidth)

    def _pass_over_banks(self, step: Step) -> i64:
        banks = self._sm.banks
        self._cursor = banks.serve(self._sm.trace, self._cursor, 1, WORD_BYTES, True)
        step.account.replays += banks.passes - 1
        return banks.passes

    def _execute(self, step: Step, mask: i64, now: i64, cycles: i64) -> None:
        """The latency counts from the last of the cycles for which the instruction has its unit."""
        done = now + cycles - 1 + step.latency
        self._scoreboard[step.result] = done
        self._writers[step.result] = step.pc
        if done > self._scoreboard[steps.EVERYTHING]:
            self._scoreboard[steps.EVERYTHING] = done
            self._writers[steps.EVERYTHING] = step.pc
        if self._sm.on_issue is not None:
            self._sm.on_issue(self, mask, now, done - now)

    def _follow(self, issued: Step, now: i64) -> None:
        """The front end runs straight on. If the warp goes anywhere else, it starts again once that is known."""
        pc = self._next_pc(now)
        self._go_to(self._sm.steps[pc])
        if pc == issued.pc + 1:
            self.fetched = self.decoded
            self.decoded = now
            self.ready_at = now + issued.hold
            self.cause = ledger.BRANCH
            self.culprit = issued.account
        else:
            self._fetch(now + issued.hold + 1, ledger.BRANCH, issued.account)
        if issued.action == steps.JOIN_BARRIER:
            self.at_barrier = True
            self.ready_at = NEVER
            self.cause = ledger.BARRIER
            self.cta.join_barrier(now)
        else:
            self._check_scoreboard()

    def _next_pc(self, now: i64) -> i64:
        sm = self._sm
        while True:
            pc = sm.trace[self._cursor]
            if pc == sm.pop:
                self._cursor += RECORD_WORDS
            elif pc == ~sm.pop:
                self._emulate(now)
            elif pc < 0:
                self._cursor = PENDING
                return ~pc
            else:
                return pc

    def _go_to(self, step: Step) -> None:
        self.step = step
        self.account = step.account
        self.gate = self._sm.gates[step.gate]

    def _fetch(self, cycle: i64, cause: i64, culprit: Account) -> None:
        self.fetched = cycle
        self.decoded = cycle + 1
        self.ready_at = cycle + 2
        self.cause = cause
        self.culprit = culprit

    def _check_scoreboard(self) -> None:
        self._wait_for(self.step.first)
        self._wait_for(self.step.second)
        self._wait_for(self.step.third)

    def _wait_for(self, entry: i64) -> None:
        if self._scoreboard[entry] > self.ready_at:
            writer = self._sm.steps[self._writers[entry]]
            self.ready_at = self._scoreboard[entry]
            self.cause = writer.cause
            self.culprit = writer.account
