"""The requests of one direction that wait for a DRAM channel, and the choice among them."""

from typing import final

from mypy_extensions import i64

from lanewise.machines.dram import Dram
from lanewise.timing.clock import NEVER
from lanewise.timing.memory.dram_banks import CLOSED, TICK_SHIFT, Chips, Request
from lanewise.timing.ports import Queue


@final
class RequestQueue:
    """The scheduler sees a few requests, oldest first. Behind them are messages that have found no room yet."""

    def __init__(self, dram: Dram, chips: Chips) -> None:
        self.arrivals = Queue()
        self.length: i64 = 0
        self._chips = chips
        self._entries: i64 = dram.queue_entries
        self._most_overtakes: i64 = dram.overtakes
        self._overtakes: i64 = 0
        self._admits_from: i64 = 0
        self._front = Request(chips.banks[0])  # stands before the oldest, so that every request has a predecessor
        self._youngest = self._front
        self._spare: Request | None = None  # and the others behind it

    def is_full(self) -> bool:
        return self.length == self._entries

    def next_cycle(self) -> i64:
        """When there is something to schedule."""
        if self.length:
            return 0
        return NEVER if self.arrivals.head is None else self.arrivals.head.due

    def admit(self, now: i64) -> Request | None:
        """Takes in the next message, if it has arrived and there is room."""
        message = self.arrivals.head
        if message is None or message.due > now or self.is_full():
            return None
        request = self._spare
        if request is None:
            request = Request(self._front.bank)
        self._spare = request.younger
        request.younger = None
        request.message = self.arrivals.pop()
        request.since = self._admits_from = max(message.due << TICK_SHIFT, self._admits_from)
        self._youngest.younger = request
        self._youngest = request
        self.length += 1
        return request

    def take(self) -> Request:
        """Removes the request that goes next. It is valid until the next `admit`."""
        before = self._first_ready() if self._overtakes < self._most_overtakes else self._front
        self._overtakes = 0 if before is self._front else self._overtakes + 1
        request = before.younger
        assert request is not None
        before.younger = request.younger
        if request is self._youngest:
            self._youngest = before
        request.younger = self._spare
        self._spare = request
        if self.is_full():
            self._admits_from = max(self._admits_from, self._chips.ready_at(request))
        self.length -= 1
        return request

    def _first_ready(self) -> Request:
        """FR-FCFS: the predecessor of the oldest request that can go soonest, without closing a row that is wanted."""
        chips = self._chips
        best = before = self._front
        soonest: i64 = NEVER
        request = before.younger
        while request is not None:
            ready = chips.ready_at(request)
            if ready < soonest and not self._closes_wanted_row(request):
                if ready == chips.access_at:
                    return before
                best = before
                soonest = ready
            before = request
            request = request.younger
        return best

    def _closes_wanted_row(self, request: Request) -> bool:
        bank = request.bank
        if bank.row in (request.row, CLOSED):
            return False
        other = self._front.younger
        while other is not None:
            if other.row == bank.row and other.bank is bank:
                return True
            other = other.younger
        return False
