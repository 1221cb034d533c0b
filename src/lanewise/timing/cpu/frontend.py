"""Fetch and decode. Fetch follows the trace until it guesses a branch wrong, and then the code that it guessed."""

from typing import Final, cast, final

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
        self.window: Final = window
        self.guesser: Final = guesser
        self.port: Final = port
        self.trace_cache: Final = TraceCache(cpu.trace_cache) if cpu.trace_cache.present else None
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

    def begin(self, program: Program, trace: object) -> None:
        """`trace` is a vec[i64]. As an argument of that type, mypyc 2.5 would never free it."""
        if program is not self._program:
            self._program, self._line = program, UNKNOWN
        self._trace, self._cursor = cast("vec[i64]", trace), 1
        self.step = None if self._trace[0] == END else program.block(self._trace[0])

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
        """Returns how many micro-operations it fetched."""
        step, cache, first = self.step, self.trace_cache, self.window.fetched
        if now < self.resumes_at or step is None:
            return 0
        if cache is None or cache.is_filling or step.bytes == 0:
            self._fetch_line(step, now)
        elif cache.has_room():
            trace = cache.find(step.address, self.window.wrong_from == NEVER)
            if trace == UNKNOWN:
                self._fetch_line(step, now)
            else:
                self._fetch_trace(cache, step, trace, now)
        return self.window.fetched - first

    def decode(self, now: i64, budget: i64) -> i64:
        """Returns how many instructions it decoded. Those of a trace are decoded already."""
        position, end = self.window.decoded, min(self.window.fetched, self.window.dispatched + self._queue_uops)
        uops, mask, arrived = self.window.uops, self.window.mask, now - self._latency
        decoded: i64 = 0
        while position < end:
            uop = uops[position & mask]
            if uop.bytes > 0:
                if decoded == budget or uop.fetched_at > arrived:
                    break
                decoded += 1
                self._free_bytes += uop.bytes
            elif self.trace_cache is not None and uop.bytes == FROM_TRACE_CACHE:
                self.trace_cache.room += 1
            uop.decoded_at = now
            position += 1
        self.window.decoded = position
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

    def _fetch_line(self, first: Step, now: i64) -> None:
        """Takes instructions that end in one line, up to a taken branch."""
        line = (first.following - 1) & -self.port.line_bytes
        if first.bytes > self._free_bytes or (line != self._line and not self._has_read(line)):
            return
        cache = self.trace_cache
        room = budget = min(self._fetch_bytes, self._free_bytes)
        line_end, window_end = line + self.port.line_bytes, self.window.committed + self.window.mask
        self._has_jumped = False
        step: Step | None = first
        while step is not None and self.window.fetched < window_end:
            room -= step.bytes
            is_filling = cache is not None and cache.is_filling and self.window.wrong_from == NEVER
            following = self._take(step, step.bytes, now)
            if cache is not None and is_filling:
                cache.fill(step, self._has_jumped)
                line_end = line_end if cache.is_filling else i64(0)
            step = following
            if step is None or self._has_jumped or (step.bytes and (step.bytes > room or step.following > line_end)):
                break
        self.step = step
        self._free_bytes -= budget - room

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
        uop = self.window.uops[self.window.fetched & self.window.mask]
        self.window.fetched += 1
        uop.step, uop.bytes, uop.fetched_at = step, size, now
        is_right = self.window.wrong_from == NEVER
        if step.size:
            uop.address = self._next_place() if is_right else i64(NO_ACCESS)
        if step.next is not None:
            return step.next
        if is_right:
            return self._leave_block(step, now)
        return self._program.at(step.following if step.flow == NEXT else self._guess(step, now))

    def _next_place(self) -> i64:
        address = self._trace[self._cursor]
        self._cursor += 1
        return address if address == NO_ACCESS else self._program.place_of(address)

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
