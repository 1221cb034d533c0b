"""Caches that take no part in a coherence protocol. Whatever needs the level below holds an MSHR until it answers."""

from typing import final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from lanewise.machines import modules
from lanewise.timing.bits import ceiling_log2, scatter
from lanewise.timing.clock import NEVER
from lanewise.timing.memory.cache import Cache, Wiring
from lanewise.timing.memory.tags import ABSENT, Tags
from lanewise.timing.memory.terminals import widened
from lanewise.timing.ports import ATOMIC, PARTS, READ, WHOLE_LINE, WRITE, Message


@final
class Mshr(Message):
    """A cache's own request to the level below, with the requests from above that wait for it."""

    def __init__(self, cache: "PlainCache") -> None:
        super().__init__()
        self.cache = cache
        self.line: i64 = 0  # its address here, where lines may be shorter than below
        self.set_index: i64 = 0
        self.link: Mshr | None = None  # the next in its bucket of the hash table, or among the spares
        self.request: Message | None = None  # that caused it; none for a write-back or a prefetch
        self.merged = vec[Message]()

    def fire(self, now: i64) -> None:
        self.cache.answered(self, now)


class PlainCache(Cache):
    def __init__(self, name: str, shape: modules.Cache, tags: Tags, wiring: Wiring) -> None:
        super().__init__(name, shape, tags, wiring)
        self._spare_mshr: Mshr | None = None  # and the others behind it
        self._fetches = vec[Mshr | None]([None] * (2 << ceiling_log2(shape.mshrs)))  # a hash table, by address

    def send(self, message: Message, cycle: i64) -> None:
        message.due = cycle + self.latency
        if self.requests.length == 0:
            self.clock.at(max(message.due, self.free_at), self)
        self.requests.push(message)

    def fire(self, now: i64) -> None:
        if now >= self.free_at:
            due = self.take_requests(0, now)
            if due != NEVER:
                self.clock.at(max(due, self.free_at), self)

    def fill(self, mshr: Mshr, now: i64) -> None:
        """Takes in a line that has been fetched."""
        raise NotImplementedError

    def holds(self, address: i64) -> bool:
        address &= -self.line_bytes
        set_index = self.tags.set_of(address)
        frame = self.tags.find(set_index, address)
        if frame == ABSENT:
            return False
        self.hits += 1
        self.tags.use(set_index, frame)
        return True

    def has_or_awaits(self, address: i64) -> bool:
        return self.tags.find(self.tags.set_of(address), address) != ABSENT or self._fetch_of(address) is not None

    def prefetch(self, address: i64, now: i64) -> None:
        self._start_fetch(address, self.tags.set_of(address), now)

    def ask_below(self, kind: i64, address: i64, parts: i64, passes: i64, now: i64) -> Mshr:
        mshr = self._spare_mshr
        if mshr is None:
            mshr = Mshr(self)
        else:
            self._spare_mshr = mshr.link
        self.mshrs_in_use += 1
        below = self.router.find(address)
        mshr.kind = kind
        mshr.line = address
        mshr.address = address & -below.line_bytes
        mshr.parts = widened(parts, address, self.line_bytes, below.line_bytes)
        mshr.passes = passes
        self.lower.transmit(mshr, below, self.line_bytes if kind in (WRITE, ATOMIC) else i64(0), now)
        return mshr

    def forward(self, request: Message, now: i64) -> None:
        self.ask_below(request.kind, request.address, request.parts, request.passes, now).request = request
        self.dequeue(request)

    def fetch(self, request: Message, set_index: i64, now: i64) -> bool:
        """Has a request wait for its line, unless that needs an MSHR and none is free."""
        mshr = self._fetch_of(request.address)
        if mshr is not None:
            self.merged += 1
            mshr.merged = append(mshr.merged, request)
        elif self.is_out_of_mshrs():
            return False
        else:
            self._start_fetch(request.address, set_index, now).request = request
        self.misses += 1
        self.dequeue(request)
        return True

    def answered(self, mshr: Mshr, now: i64) -> None:
        self.mshrs_in_use -= 1
        if mshr.kind == READ:
            self._forget_fetch(mshr)
            self.fill(mshr, now)
        request = mshr.request
        if request is not None:
            mshr.request = None
            self.upper.send(request, now)
        while len(mshr.merged):
            mshr.merged, request = pop(mshr.merged)
            self.upper.send(request, now)
        mshr.link = self._spare_mshr
        self._spare_mshr = mshr
        if self.ends_stall(now):
            self.clock.at(self.free_at, self)

    def _start_fetch(self, address: i64, set_index: i64, now: i64) -> Mshr:
        mshr = self.ask_below(READ, address, WHOLE_LINE, 1, now)
        bucket = self._bucket(address)
        mshr.set_index = set_index
        mshr.link = self._fetches[bucket]
        self._fetches[bucket] = mshr
        return mshr

    def _fetch_of(self, address: i64) -> Mshr | None:
        mshr = self._fetches[self._bucket(address)]
        while mshr is not None and mshr.line != address:
            mshr = mshr.link
        return mshr

    def _bucket(self, address: i64) -> i64:
        return scatter(address >> 4) & (len(self._fetches) - 1)

    def _forget_fetch(self, mshr: Mshr) -> None:
        bucket = self._bucket(mshr.line)
        earlier = self._fetches[bucket]
        if earlier is mshr:
            self._fetches[bucket] = mshr.link
            return
        while earlier is not None:
            if earlier.link is mshr:
                earlier.link = mshr.link
                return
            earlier = earlier.link

    def waiting_for(self) -> str:
        if self.mshrs_in_use == 0:
            return ""
        return (
            f"{self.mshrs_in_use} of its {self.mshrs} MSHRs wait for {self.wiring.below}, "
            f"with {self.requests.length} requests queued behind them"
        )


@final
class WriteThroughCache(PlainCache):
    """Passes on every write, and whatever must be coherent. It keeps only lines that plain reads asked for."""

    def look_up(self, request: Message, now: i64) -> i64:
        set_index = self.tags.set_of(request.address)
        frame = self.tags.find(set_index, request.address)
        if request.kind == READ:
            if frame == ABSENT:
                return 1 if self.fetch(request, set_index, now) else 0
            self.hits += 1
            self.tags.use(set_index, frame)
            self.dequeue(request)
            self.upper.send(request, now)
            return 1
        if self.is_out_of_mshrs():
            return 0
        if request.kind == WRITE:
            self.writes += 1
            self.write_misses += 1 if frame == ABSENT else 0
        elif frame != ABSENT:
            self.tags.drop(frame)
        self.forward(request, now)
        return 1

    def fill(self, mshr: Mshr, now: i64) -> None:
        self.tags.place(mshr.set_index, self.tags.victim(mshr.set_index), mshr.line)

    def invalidate(self, now: i64) -> None:
        self.tags.drop_all()


@final
class WriteBackCache(PlainCache):
    """Carries out atomics, and keeps writes until it evicts them. A write does not fetch the rest of its line."""

    def __init__(self, name: str, shape: modules.Cache, tags: Tags, wiring: Wiring) -> None:
        super().__init__(name, shape, tags, wiring)
        self._parts = vec[i64]([0] * tags.frames)  # of each frame: those that are valid, and above them the dirty ones

    def look_up(self, request: Message, now: i64) -> i64:
        set_index = self.tags.set_of(request.address)
        frame = self.tags.find(set_index, request.address)
        passes = request.passes
        if request.kind == WRITE:
            if frame != ABSENT:
                self.tags.use(set_index, frame)
            elif self.is_out_of_mshrs():
                return 0
            else:
                self.write_misses += 1
                frame = self._allocate(set_index, request.address, now)
            self.writes += 1
            self._parts[frame] |= request.parts
        elif frame == ABSENT or request.parts & ~self._parts[frame]:
            return passes if self.fetch(request, set_index, now) else i64(0)
        else:
            self.hits += 1
            self.tags.use(set_index, frame)
        self._note_changes(frame, request)
        self.dequeue(request)
        self.upper.send(request, now)
        return passes

    def fill(self, mshr: Mshr, now: i64) -> None:
        frame = self.tags.find(mshr.set_index, mshr.line)
        if frame == ABSENT:
            frame = self._allocate(mshr.set_index, mshr.line, now)
        self._parts[frame] |= WHOLE_LINE
        if mshr.request is not None:
            self._note_changes(frame, mshr.request)
        for request in mshr.merged:
            self._note_changes(frame, request)

    def _note_changes(self, frame: i64, request: Message) -> None:
        if request.kind in (WRITE, ATOMIC):
            self._parts[frame] |= request.parts << PARTS

    def _allocate(self, set_index: i64, address: i64, now: i64) -> i64:
        """Needs a free MSHR, in case the victim must be written back."""
        frame = self.tags.victim(set_index)
        dirty = self._parts[frame] >> PARTS
        if dirty:
            self.write_backs += 1
            self.ask_below(WRITE, self.tags.addresses[frame], dirty, 1, now)
        self.tags.place(set_index, frame, address)
        self._parts[frame] = 0
        return frame
