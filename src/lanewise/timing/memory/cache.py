"""Caches: requests are looked up in order, and those that need the level below each hold an MSHR until it answers."""

from typing import final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from lanewise.machines import schema
from lanewise.timing.bits import ceiling_log2, divide_up, spread
from lanewise.timing.clock import Clock
from lanewise.timing.memory.tags import ABSENT, Tags
from lanewise.timing.ports import ATOMIC, PARTS, READ, WHOLE_LINE, WRITE, Message, Port, Queue


@final
class Mshr(Message):
    """A cache's own request to the level below, with the requests from above that wait for it."""

    def __init__(self, cache: "Cache") -> None:
        super().__init__()
        self.cache = cache
        self.set_index: i64 = 0
        self.link: Mshr | None = None  # the next in its bucket of the hash table, or among the spares
        self.request: Message | None = None  # that caused it; none for a write-back
        self.merged = vec[Message]()

    def fire(self, now: i64) -> None:
        self.cache.answered(self, now)


class Cache(Port):
    """Answers leave through `above` and requests through `below`, on whose network this cache is number `node`.

    What is below must answer in a later cycle.
    """

    def __init__(self, name: str, clock: Clock, shape: schema.Level, tags: Tags, above: Port, below: Port, node: int):
        super().__init__(name, clock)
        self.tags = tags
        self.above = above
        self.below = below
        self.hits: i64 = 0
        self.misses: i64 = 0
        self.merged: i64 = 0
        self.writes: i64 = 0
        self.write_backs: i64 = 0
        self.stalled_cycles: i64 = 0
        self._lookups: i64 = 0
        self._ports: i64 = shape.ports
        self._node: i64 = node
        self._latency: i64 = shape.latency
        self._requests = Queue()
        self._free_at: i64 = 0  # for the next lookup
        self._stalled = False  # until an MSHR comes free
        self._mshrs: i64 = shape.mshrs
        self._mshrs_in_use: i64 = 0
        self._spare_mshr: Mshr | None = None  # and the others behind it
        self._fetches = vec[Mshr | None]([None] * (2 << ceiling_log2(shape.mshrs)))  # a hash table, by address

    def reset_counters(self) -> None:
        self.hits = self.misses = self.merged = self.writes = self.write_backs = self.stalled_cycles = self._lookups = 0

    def busy_cycles(self) -> float:
        return int(self._lookups) / int(self._ports)

    def send(self, message: Message, cycle: i64) -> None:
        message.due = cycle + self._latency
        if self._requests.length == 0:
            self.clock.at(max(message.due, self._free_at), self)
        self._requests.push(message)

    def fire(self, now: i64) -> None:
        lookups: i64 = 0
        request = self._requests.head
        while request is not None and request.due <= now and lookups < self._ports:
            passes = self.look_up(request, now)
            if passes == 0:
                self._stalled = True
                break
            lookups += passes
            request = self._requests.head
        self._lookups += lookups
        self._free_at = now + (1 if lookups <= self._ports else divide_up(lookups, self._ports))
        if request is not None and not self._stalled:
            self.clock.at(max(request.due, self._free_at), self)

    def look_up(self, request: Message, now: i64) -> i64:
        """Serves the first request and returns how many lookups that took: none if it must wait for an MSHR."""
        raise NotImplementedError

    def fill(self, mshr: Mshr, now: i64) -> None:
        """Takes in a line that has been fetched."""
        raise NotImplementedError

    def answer(self, request: Message, now: i64) -> None:
        request.has_data = request.kind != WRITE
        self.above.send(request, now)

    def dequeue(self, request: Message) -> None:
        if not request.move_on():
            self._requests.pop()

    def is_out_of_mshrs(self) -> bool:
        return self._mshrs_in_use == self._mshrs

    def ask_below(self, kind: i64, address: i64, parts: i64, passes: i64, now: i64) -> Mshr:
        mshr = self._spare_mshr
        if mshr is None:
            mshr = Mshr(self)
        else:
            self._spare_mshr = mshr.link
        self._mshrs_in_use += 1
        mshr.kind = kind
        mshr.address = address
        mshr.parts = parts
        mshr.passes = passes
        mshr.source = self._node
        mshr.has_data = kind in (WRITE, ATOMIC)
        self.below.send(mshr, now)
        return mshr

    def forward(self, request: Message, now: i64) -> None:
        self.ask_below(request.kind, request.address, request.parts, request.passes, now).request = request
        self.dequeue(request)

    def fetch(self, request: Message, set_index: i64, now: i64) -> bool:
        """Has a request wait for its line, unless that needs an MSHR and none is free."""
        address = request.address
        bucket = self._bucket(address)
        mshr = self._fetches[bucket]
        while mshr is not None and mshr.address != address:
            mshr = mshr.link
        if mshr is not None:
            self.merged += 1
            mshr.merged = append(mshr.merged, request)
        elif self.is_out_of_mshrs():
            return False
        else:
            mshr = self.ask_below(READ, address, WHOLE_LINE, 1, now)
            mshr.request = request
            mshr.set_index = set_index
            mshr.link = self._fetches[bucket]
            self._fetches[bucket] = mshr
        self.misses += 1
        self.dequeue(request)
        return True

    def answered(self, mshr: Mshr, now: i64) -> None:
        self._mshrs_in_use -= 1
        if mshr.kind == READ:
            self._forget_fetch(mshr)
            self.fill(mshr, now)
        request = mshr.request
        if request is not None:
            mshr.request = None
            self.answer(request, now)
        while len(mshr.merged):
            mshr.merged, request = pop(mshr.merged)
            self.answer(request, now)
        mshr.link = self._spare_mshr
        self._spare_mshr = mshr
        if self._stalled and not self.is_out_of_mshrs():
            self._stalled = False
            self.stalled_cycles += max(now + 1 - self._free_at, 0)
            self.clock.at(self._free_at, self)

    def _bucket(self, address: i64) -> i64:
        return spread(address >> 6) & (len(self._fetches) - 1)

    def _forget_fetch(self, mshr: Mshr) -> None:
        bucket = self._bucket(mshr.address)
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
        if self._mshrs_in_use == 0:
            return ""
        return (
            f"{self._mshrs_in_use} of its {self._mshrs} MSHRs wait for {self.below.name}, "
            f"with {self._requests.length} requests queued behind them"
        )


@final
class WriteThroughCache(Cache):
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
            self.answer(request, now)
            return 1
        if self.is_out_of_mshrs():
            return 0
        if request.kind == WRITE:
            self.writes += 1
        elif frame != ABSENT:
            self.tags.drop(frame)
        self.forward(request, now)
        return 1

    def fill(self, mshr: Mshr, now: i64) -> None:
        self.tags.place(mshr.set_index, self.tags.victim(mshr.set_index), mshr.address)

    def holds(self, address: i64) -> bool:
        """A lookup that takes no time, for a reader that runs far enough ahead to hide a hit."""
        set_index = self.tags.set_of(address)
        frame = self.tags.find(set_index, address)
        if frame == ABSENT:
            return False
        self.hits += 1
        self.tags.use(set_index, frame)
        return True


@final
class WriteBackCache(Cache):
    """Carries out atomics, and keeps writes until it evicts them. A write does not fetch the rest of its line."""

    def __init__(self, name: str, clock: Clock, shape: schema.Level, tags: Tags, above: Port, below: Port, node: int):
        super().__init__(name, clock, shape, tags, above, below, node)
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
                frame = self._allocate(set_index, request.address, now)
            self.writes += 1
            self._parts[frame] |= request.parts
        elif frame == ABSENT or request.parts & ~self._parts[frame]:
            return passes if self.fetch(request, set_index, now) else 0
        else:
            self.hits += 1
            self.tags.use(set_index, frame)
        self._note_changes(frame, request)
        self.dequeue(request)
        self.answer(request, now)
        return passes

    def fill(self, mshr: Mshr, now: i64) -> None:
        frame = self.tags.find(mshr.set_index, mshr.address)
        if frame == ABSENT:
            frame = self._allocate(mshr.set_index, mshr.address, now)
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
