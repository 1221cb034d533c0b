"""Fetch and decode. Fetch follows the trace until it guesses a branch wrong, and then the code that it guessed."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from lanewise.machines.cpu import Cpu
from lanewise.timing.clock import NEVER
from lanewise.timing.cpu.accesses import NO_ACCESS, CachePort
from lanewise.timing.cpu.steps import BRANCH, FETCH, INSTRUCTION_MISS, NEXT, Program, Step
from lanewise.timing.cpu.targets import UNKNOWN, Guesser
from lanewise.timing.cpu.trace_cache import FIRST_BRANCH, LENGTH, TraceCache
from lanewise.timing.cpu.window import Window
from lanewise.timing.ports import READ

END: Final = -1  # of a trace
FROM_TRACE_CACHE: Final = -1


def _nowhere(address: int) -> Step:
    raise LookupError("there is no program yet")


@final
class Frontend:
    def __init__(self, cpu: Cpu, window: Window, guesser: Guesser, port: CachePort, latency: i64) -> None:
        self.window = window
        self.guesser = guesser
        self.port = port
        self.trace_cache = TraceCache(cpu.trace_cache) if cpu.trace_cache.present else None
        self.step: Step | None = None  # the next to fetch
        self.resumes_at: i64 = 0
        self.delay: i64 = FETCH  # the cause of the latest
        self.delayed: i64 = 0  # the position that it held up

        self._program = Program(0, _nowhere, _nowhere)
        self._trace = vec[i64]()
        self._cursor: i64 = 0
        self._line: i64 = UNKNOWN  # the one that fetch holds
        self._awaited: i64 = UNKNOWN  # the place of one that it has missed
        self._has_jumped = False
        self._right_step: Step | None = None  # these two are kept over a wrong path
        self._right_returns_top: i64 = 0

        self._latency = latency
        self._fetch_bytes: i64 = cpu.pipeline.fetch_bytes
        self._queue_bytes: i64 = cpu.queues.fetch_bytes
        self._free_bytes = self._queue_bytes
        self._queue_uops: i64 = cpu.queues.uops
        self._recover_penalty: i64 = cpu.pipeline.recover_penalty

    def begin(self, program: Program, trace: vec[i64]) -> None:
        if program is not self._program:
            self._program, self._line = program, UNKNOWN
        self._trace, self._cursor = trace, 1
        self.step = None if trace[0] == END else program.block(trace[0])

    def hold(self, until: i64, cause: i64) -> None:
        self.resumes_at, self.delay, self.delayed = until, cause, self.window.fetched

    def is_spent(self) -> bool:
        return self.step is None and self.window.wrong_from == NEVER

    def next_event(self, now: i64) -> i64:
        cycle = self.port.next_answer_at()
        if self.resumes_at > now:
            cycle = min(cycle, self.resumes_at)
        if self.window.decoded < self.window.fetched:
            arrives_at = self.window.at(self.window.decoded).fetched_at + self._latency
            cycle = min(cycle, arrives_at) if arrives_at > now else cycle
        return cycle

    def take_answers(self, now: i64) -> None:
        """One that a wrong path asked for may come when nothing waits for it any more."""
        while self.port.next_answer_at() <= now:
            if self.port.take_answer() == self._awaited:
                self._awaited, self.resumes_at = UNKNOWN, now

    def fetch(self, now: i64) -> i64:
        """Takes instructions from one line, up to a taken branch. Returns how many micro-operations they have."""
        step, window = self.step, self.window
        if now < self.resumes_at or step is None:
            return 0
        first = window.fetched
        cache = self.trace_cache
        if cache is not None and not cache.is_filling and step.bytes:
            if not cache.has_room():
                return 0
            trace = cache.find(step.address, window.wrong_from == NEVER)
            if trace != UNKNOWN:
                self._fetch_trace(cache, step, trace, now)
                return window.fetched - first
        line_mask = -self.port.line_bytes
        line = (step.following - 1) & line_mask
        if step.bytes > self._free_bytes or (line != self._line and not self._has_read(line)):
            return 0
        budget = self._fetch_bytes
        self._has_jumped = False
        while window.fetched - window.committed < window.mask:
            budget -= step.bytes
            self._free_bytes -= step.bytes
            is_filling = cache is not None and cache.is_filling and window.wrong_from == NEVER
            following = self._take(step, step.bytes, now)
            if cache is not None and is_filling:
                cache.fill(step, self._has_jumped)
                budget = budget if cache.is_filling else i64(0)
            step = following
            if step is None or self._has_jumped:
                break
            if step.bytes and (step.bytes > min(budget, self._free_bytes) or (step.following - 1) & line_mask != line):
                break
        self.step = step
        return window.fetched - first

    def decode(self, now: i64, budget: i64) -> i64:
        """Returns how many instructions it decoded. Those of a trace are decoded already."""
        window = self.window
        position, end = window.decoded, min(window.fetched, window.dispatched + self._queue_uops)
        decoded: i64 = 0
        while position < end:
            uop = window.at(position)
            if uop.bytes == FROM_TRACE_CACHE:
                assert self.trace_cache is not None
                self.trace_cache.room += 1
            elif uop.bytes:
                if decoded == budget or uop.fetched_at + self._latency > now:
                    break
                decoded += 1
                self._free_bytes += uop.bytes
            uop.decoded_at = now
            position += 1
        window.decoded = position
        return decoded

    def recover(self, now: i64) -> None:
        """Empties both queues, and turns back to the right path."""
        window = self.window
        if self.trace_cache is not None:
            self.trace_cache.is_filling = False  # It has noted the guess, not the outcome.
            for position in range(window.decoded, window.fetched):
                self.trace_cache.room += i64(window.at(position).bytes == FROM_TRACE_CACHE)
        window.fetched = window.decoded = window.dispatched = window.wrong_from
        window.wrong_from = NEVER
        self._free_bytes = self._queue_bytes
        self.step = self._right_step
        self.guesser.returns_top = self._right_returns_top
        if self._awaited != UNKNOWN:
            self._awaited = self._line = UNKNOWN
        self.hold(now + 1 + self._recover_penalty, BRANCH)

    def _has_read(self, line: i64) -> bool:
        self._line = line
        place = self._program.place_of(line)
        if self.port.access(READ, place, 1, place) == 0:
            return True
        self._awaited = place
        self.hold(NEVER, INSTRUCTION_MISS)
        return False

    def _fetch_trace(self, cache: TraceCache, first: Step, trace: i64, now: i64) -> None:
        """Takes as much of a trace as the guesses follow, with no look at the instruction cache."""
        window = self.window
        is_right = window.wrong_from == NEVER
        end = min(window.fetched + (trace & LENGTH), window.committed + window.mask)
        step: Step | None = first
        branch: i64 = FIRST_BRANCH
        is_followed = True
        while step is not None and window.fetched < end and is_followed:
            is_branch = step.flow != NEXT
            step = self._take(step, FROM_TRACE_CACHE, now)
            cache.room -= 1
            cache.supplied += 1
            if is_branch:
                is_followed = self._has_jumped == bool(trace & branch) or window.fetched == end
                branch <<= 1
        self.step = step
        if is_right:
            cache.judge(first.address, trace, is_followed)

    def _take(self, step: Step, size: i64, now: i64) -> Step | None:
        """Puts a step in the fetch queue, and returns the next."""
        window = self.window
        uop = window.at(window.fetched)
        window.fetched += 1
        uop.step, uop.bytes, uop.fetched_at = step, size, now
        if step.size:
            uop.address = NO_ACCESS
            if window.wrong_from == NEVER:
                address = self._trace[self._cursor]
                self._cursor += 1
                if address != NO_ACCESS:
                    uop.address = self._program.place_of(address)
        following = step.next
        if following is not None:
            return following
        if window.wrong_from == NEVER:
            return self._leave_block(step, now)
        return self._program.at(step.following if step.flow == NEXT else self._guess(step, now))

    def _leave_block(self, last: Step, now: i64) -> Step | None:
        number = self._trace[self._cursor]
        self._cursor += 1
        following = None if number == END else self._program.block(number)
        if last.flow == NEXT:
            return following
        actual = self._trace[self._cursor] if following is None else following.address
        if self.guesser.is_perfect:
            self._has_jumped = actual != last.following
            return following
        guess = self._guess(last, now)
        self.guesser.learn(last, actual)
        if guess == actual:
            return following
        self.window.wrong_from = self.window.fetched
        self._right_step, self._right_returns_top = following, self.guesser.returns_top
        return self._program.at(guess)

    def _guess(self, branch: Step, now: i64) -> i64:
        guess = self.guesser.guess(branch)
        self._has_jumped = guess != branch.following
        if self.guesser.is_late:
            self.hold(now + self._latency + 1, BRANCH)
        return guess
