"""A core: runs its hardware threads' stages, last first, and settles whose turn it is at each."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from lanewise.machines.cpu import Cpu
from lanewise.timing.clock import NEVER, Clock
from lanewise.timing.cpu.domain import Domain
from lanewise.timing.cpu.steps import OTHER_THREAD
from lanewise.timing.cpu.thread import HardwareThread
from lanewise.timing.cpu.window import Pool

COMMIT: Final = 0
ISSUE: Final = 1
DISPATCH: Final = 2
DECODE: Final = 3
FETCH: Final = 4

SHARED: Final = 0
TIME_SLICE: Final = 1
SWITCH_ON_EVENT: Final = 2

_FRONT_CYCLES: Final = 2  # from fetch to dispatch
_SAMPLE_CYCLES: Final = 61  # between looks at the queues: a prime, so as not to fall in step with a loop


@final
class Core(Domain):
    def __init__(self, name: str, clock: Clock, cycles: i64, ticks: i64, cpu: Cpu, kinds: list[int]) -> None:
        """`kinds` says for each stage how the threads share it."""
        super().__init__(name, clock, cycles, ticks)
        pipeline = cpu.pipeline
        self._threads = vec[HardwareThread]()
        self._pools = vec[Pool]()
        self._kinds: Final = vec[i64](kinds)
        self._widths: Final = vec[i64](
            [pipeline.commit_width, pipeline.issue_width, pipeline.dispatch_width, pipeline.decode_width, NEVER]
        )
        self._turns: Final = vec[i64]([0] * len(kinds))
        self._quantum: i64 = cpu.thread_quantum
        self._switch_penalty: i64 = cpu.thread_switch_penalty
        self._switches_at: i64 = 0
        self._sampled_at: i64 = 0

    def equip(self, threads: list[HardwareThread], pools: list[Pool]) -> None:
        self._threads, self._pools = vec[HardwareThread](threads), vec[Pool](pools)

    def run(self, cycle: i64) -> i64:
        if cycle - self._sampled_at >= _SAMPLE_CYCLES:
            for pool in self._pools:
                pool.used_cycles += (pool.size - pool.free) * (cycle - self._sampled_at)
            self._sampled_at = cycle
        if (self._run_alone(self._threads[0], cycle) if len(self._threads) == 1 else self._run_together(cycle)) > 0:
            return cycle + 1
        following: i64 = self._switches_at if self._switches_at > cycle else i64(NEVER)
        is_busy = False
        for thread in self._threads:
            if thread.is_busy:
                is_busy = True
                following = min(following, thread.next_event(cycle))
        return max(following, cycle + 1) if is_busy else i64(NEVER)

    def _run_alone(self, thread: HardwareThread, now: i64) -> i64:
        """Returns more than 0 if anything moved."""
        if not thread.is_busy:
            return 0
        moved = thread.commit(now, self._widths[COMMIT])
        moved += thread.write_back(now)
        if not thread.is_busy:
            return 0
        moved += thread.issuer.issue(now, self._widths[ISSUE])
        moved += thread.dispatch(now, self._widths[DISPATCH])
        moved -= thread.window.decoded
        thread.frontend.decode(now, self._widths[DECODE])
        return moved + thread.window.decoded + thread.frontend.fetch(now)

    def _run_together(self, now: i64) -> i64:
        moved = self._share(COMMIT, now)
        for thread in self._threads:
            if thread.is_busy:
                moved += thread.write_back(now)
        moved += self._share(ISSUE, now)
        moved += self._share(DISPATCH, now)
        moved += self._share(DECODE, now)
        return moved + (
            self._fetch_until_event(now) if self._kinds[FETCH] == SWITCH_ON_EVENT else self._share(FETCH, now)
        )

    def _share(self, stage: i64, now: i64) -> i64:
        """Offers a stage to each thread in turn. The first that uses it goes last in the next cycle."""
        count: i64 = len(self._threads)
        number, budget = self._turns[stage], self._widths[stage]
        moved: i64 = 0
        is_taken = False
        for _ in range(count):
            thread = self._threads[number]
            number = number + 1 if number + 1 < count else i64(0)
            if not thread.is_busy:
                continue
            decoded = thread.window.decoded
            if stage >= DECODE and budget < self._widths[stage] and (stage == DECODE or budget == 0):
                thread.passed_over_until = now + _FRONT_CYCLES
            used = self._run_stage(stage, thread, now, budget)
            moved += used + thread.window.decoded - decoded
            if used and not is_taken:
                is_taken = True
                self._turns[stage] = number
            budget = i64(0) if is_taken and self._kinds[stage] != SHARED else budget - used
        return moved

    def _run_stage(self, stage: i64, thread: HardwareThread, now: i64, budget: i64) -> i64:
        if stage == DISPATCH:  # It also charges the slots of a thread that gets none.
            return thread.dispatch(now, budget)
        if budget == 0:
            return 0
        if stage == COMMIT:
            return thread.commit(now, budget)
        if stage == ISSUE:
            return thread.issuer.issue(now, budget)
        return thread.frontend.decode(now, budget) if stage == DECODE else thread.frontend.fetch(now)

    def _fetch_until_event(self, now: i64) -> i64:
        """One thread fetches until it waits for a miss or its quantum is over, and another has something to fetch."""
        count: i64 = len(self._threads)
        running = self._threads[self._turns[FETCH]]
        for thread in self._threads:
            thread.passed_over_until = thread.passed_over_until if thread is running else now + _FRONT_CYCLES
        if now >= self._switches_at or not _can_fetch(running):
            for offset in range(1, count):
                number = (self._turns[FETCH] + offset) % count
                other = self._threads[number]
                if _can_fetch(other):
                    self._turns[FETCH], self._switches_at = number, now + self._switch_penalty + self._quantum
                    if other.frontend.resumes_at <= now + self._switch_penalty:
                        other.frontend.hold(now + self._switch_penalty, OTHER_THREAD)
                    return 1 + other.frontend.fetch(now)
        return running.frontend.fetch(now) if running.is_busy else i64(0)


def _can_fetch(thread: HardwareThread) -> bool:
    is_draining = thread.must_drain and thread.frontend.is_spent()
    return thread.is_busy and not (is_draining or thread.waits_for_miss() or thread.frontend.port.unanswered)
