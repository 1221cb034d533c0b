"""Writes down the instructions of wavefronts and warps as they issue, with what each waited for."""

from collections.abc import Callable
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from lanewise.emulator.trace import BATCH_WORDS
from lanewise.machines.schema import Unit
from lanewise.model.recording import Code, Thread
from lanewise.timing.clock import NEVER
from lanewise.timing.gpu import steps
from lanewise.timing.gpu.waitcount import ENTRIES, WaitCount
from lanewise.timing.gpu.wavefront import PENDING, Wavefront
from lanewise.timing.groups import Member
from lanewise.timing.ledger import NO_WAVEFRONT, Account, Ledger
from lanewise.timing.mini import steps as mini_steps
from lanewise.timing.mini.warp import Warp
from lanewise.timing.pool import Pool
from lanewise.timing.recorder.rows import NOTHING, Rows
from lanewise.timing.scheduling import Contender

# The phases that follow one for each cause.
TURN: Final = NO_WAVEFRONT + 1
QUEUE: Final = TURN + 1
FETCH: Final = TURN + 2
DECODE: Final = TURN + 3
ISSUE: Final = TURN + 4
READ: Final = TURN + 5
EXECUTE: Final = TURN + 6
BANKS: Final = TURN + 7
LOCAL_MEMORY: Final = TURN + 8
MEMORY: Final = TURN + 9
WRITE: Final = TURN + 10
COMPLETE: Final = TURN + 11


class IssueLog:
    def __init__(
        self, rows: Rows, ledger: Ledger, code_of: Callable[[int], Code], thread_of: Callable[[int], Thread]
    ) -> None:
        """Those are given an instruction's index, and a wavefront's number."""
        self.rows = rows
        self._code_of = code_of
        self._thread_of = thread_of
        self._indexes = {account: index for index, account in enumerate(ledger.accounts)}
        self._code: dict[Account, int] = {ledger.nobody: NOTHING}
        self._threads: dict[int, int] = {}

    def begin(self, member: Member, cycle: i64) -> None:
        if member.launched not in self._threads:
            self._threads[member.launched] = self.rows.thread(self._thread_of(member.number))
        culprit = member.gate.user if member.gate.opens_at > member.ready_at else member.culprit
        self.rows.begin(self._threads[member.launched], self._place(member.account), cycle, self._place(culprit))

    def add_waits(self, member: Member, since: i64, now: i64) -> None:
        """For its own operands, then for its unit, and then for its turn."""
        ready = min(max(member.ready_at, since), now)
        admitted = min(max(member.gate.opens_at, ready), now)
        self.rows.add(member.cause, ready - since)
        self.rows.add(member.gate.cause, admitted - ready)
        self.rows.add(TURN, now - admitted)

    def close(self, pools: list[Pool], now: i64) -> None:
        """Adds the instructions that still wait to issue."""
        for pool in pools:
            for member in pool.wavefronts:
                if isinstance(member, Member) and not member.is_scheduled:  # or it has ended, and is about to leave
                    self.add_waiting(member, now)

    def add_waiting(self, member: Member, now: i64) -> None:
        raise NotImplementedError

    def _place(self, account: Account) -> i64:
        if account not in self._code:
            self._code[account] = self.rows.code(self._code_of(self._indexes[account]))
        return self._code[account]


@final
class WarpLog(IssueLog):
    def issued(self, warp: Warp, mask: int, now: int, latency: int) -> None:
        self._add_front(warp, now)
        rows, action = self.rows, warp.step.action
        rows.set_mask(mask)
        rows.add(ISSUE, 1)
        if action in (mini_steps.GLOBAL_ACCESS, mini_steps.SHARED_ACCESS):
            is_global = action == mini_steps.GLOBAL_ACCESS
            rows.add(EXECUTE if is_global else BANKS, latency + 1 - warp.step.latency)
            rows.add(MEMORY if is_global else LOCAL_MEMORY, warp.step.latency - 1)
        else:
            rows.add(EXECUTE, latency)
        rows.add(WRITE, 0 if warp.step.result == mini_steps.DISCARDED else 1)

    def add_waiting(self, member: Member, now: i64) -> None:
        assert isinstance(member, Warp)
        self._add_front(member, now)

    def _add_front(self, warp: Warp, now: i64) -> None:
        self.begin(warp, warp.fetched)
        self.rows.add(FETCH, warp.decoded - warp.fetched)
        self.rows.add(DECODE, 1)
        self.add_waits(warp, warp.decoded + 1, now)


@final
class Unanswered:
    def __init__(self, count: WaitCount, entry: i64, place: i64, overhead: i64) -> None:
        self.count = count
        self.entry = entry
        self.place = place  # in the rows, of its time in memory
        self.overhead = overhead  # when it would be done if that were none


@final
class WavefrontLog(IssueLog):
    def __init__(
        self,
        rows: Rows,
        ledger: Ledger,
        code_of: Callable[[int], Code],
        thread_of: Callable[[int], Thread],
        units: list[Unit],
    ) -> None:
        """`units` is in the order of their numbers in steps.py."""
        super().__init__(rows, ledger, code_of, thread_of)
        self._stages = vec[i64]([n for unit in units for n in (unit.decode, unit.read, unit.write, unit.complete)])
        self._unanswered: dict[Wavefront, list[Unanswered]] = {}

    def issue(self, wavefront: Contender, now: int) -> None:
        assert isinstance(wavefront, Wavefront)
        step, units, cursor, rows = wavefront.step, wavefront._units, wavefront.cursor, self.rows
        self._note_answers(wavefront)
        row = len(rows.words)
        self._add_front(wavefront, now)
        start: i64 = now if step.unit == steps.NO_UNIT else max(i64(now), units.resources[step.unit].free_at)
        count = wavefront._vector_count if step.unit == steps.VECTOR_MEMORY_UNIT else wavefront._other_count
        entry = 2 * (count._added & (ENTRIES - 1))
        try:
            wavefront.issue(now)
        except BaseException:
            del rows.words[row:]
            raise
        rows.set_mask(wavefront._kernel.trace[(wavefront.number * BATCH_WORDS if cursor == PENDING else cursor) + 1])
        rows.add(ISSUE, 1)
        if step.unit == steps.NO_UNIT:
            return
        decode, read = self._stages[4 * step.unit], self._stages[4 * step.unit + 1]
        write, complete = self._stages[4 * step.unit + 2], self._stages[4 * step.unit + 3]
        rows.add(QUEUE, start - i64(now))
        rows.add(DECODE, decode)
        rows.add(READ, read)
        rows.add(EXECUTE, (step.hold - write - complete if step.action == steps.NOTHING else step.lead) - decode - read)
        if step.unit == steps.LOCAL_MEMORY_UNIT:
            rows.add(BANKS, count._entries[entry] - start - step.lead - step.tail)
            rows.add(LOCAL_MEMORY, step.tail - write - complete)
        elif step.action != steps.NOTHING:
            access = Unanswered(count, entry, rows.add_unfinished(MEMORY), start + step.lead + step.tail)
            self._unanswered.setdefault(wavefront, []).append(access)
        rows.add(WRITE, write)
        rows.add(COMPLETE, complete)

    def add_waiting(self, member: Member, now: i64) -> None:
        assert isinstance(member, Wavefront)
        self._note_answers(member)
        self._add_front(member, now)

    def _add_front(self, wavefront: Wavefront, now: i64) -> None:
        """No wait counts before the pool's next turn."""
        is_new = wavefront.last_issue < 0
        since = min(wavefront._line_since + 1 if is_new else wavefront.last_issue + wavefront._units.pool._period, now)
        self.begin(wavefront, since)
        self.add_waits(wavefront, since, now)

    def _note_answers(self, wavefront: Wavefront) -> None:
        """A count keeps each access's end until its wavefront issues again."""
        if accesses := self._unanswered.get(wavefront):
            left = []
            for access in accesses:
                done = access.count._entries[access.entry]
                if done == NEVER:
                    left.append(access)
                else:
                    self.rows.words[access.place] = done - access.overhead
            self._unanswered[wavefront] = left
