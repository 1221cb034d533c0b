"""What a coherent cache knows of each line, and the messages that it exchanges about them."""

from typing import final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from lanewise.timing.bits import ceiling_log2, scatter
from lanewise.timing.memory.protocol import INVALID, LOAD, NONCOHERENT, Rule
from lanewise.timing.memory.tags import ABSENT, Tags
from lanewise.timing.memory.terminals import CORE
from lanewise.timing.ports import Message


@final
class Packet(Message):
    """A message of the protocol, or an access that waits for its line. It carries data if it has `parts`."""

    def __init__(self) -> None:
        super().__init__()
        self.event: i64 = LOAD
        self.held: i64 = INVALID  # in a report, the sender's state
        self.peer: i64 = CORE  # the terminal that a forwarded line goes to
        self.origin: Message | None = None  # the access that it stands for
        self.later: Packet | None = None  # the next that waits for its line, or among the spares


@final
class Holder:
    """A directory's note that a cache above has a line, or the shorter line within it that starts at `address`."""

    def __init__(self) -> None:
        self.terminal: i64 = CORE
        self.address: i64 = 0
        self.end: i64 = 0
        self.state: i64 = INVALID  # E may have become M since
        self.next: Holder | None = None


@final
class Line:
    """It has no frame until it arrives, and none while it is being evicted."""

    def __init__(self) -> None:
        self.address: i64 = 0
        self.state: i64 = INVALID
        self.frame: i64 = ABSENT
        self.set_index: i64 = 0
        self.changes: i64 = 0  # in N, the parts that were written
        self.holders: Holder | None = None
        self.waiting: Packet | None = None  # requests, which share an MSHR
        self.last_waiting: Packet | None = None
        self.probe: Packet | None = None
        self.unanswered: i64 = 0  # messages that must come before anything else is done
        self.is_serving = False  # whether the first request has begun, and so goes before a probe
        self.is_leaving = False
        self.is_fetched = False  # at main memory, whether the data for the first request is at hand
        self.same_bucket: Line | None = None

    def is_transient(self) -> bool:
        return self.state > NONCOHERENT

    def is_busy(self) -> bool:
        return self.waiting is not None or self.unanswered > 0

    def holder(self, terminal: i64, address: i64) -> Holder | None:
        holder = self.holders
        while holder is not None and (holder.terminal != terminal or holder.address != address):
            holder = holder.next
        return holder


@final
class Lines:
    """The lines in a cache's frames, and a hash table of those on their way in or out. It reuses its objects."""

    def __init__(self, tags: Tags, mshrs: int) -> None:
        self.frames = vec[Line | None]([None] * tags.frames)
        self._tags = tags
        self._buckets = vec[Line | None]([None] * (4 << ceiling_log2(mshrs)))
        self._spare_line: Line | None = None
        self._spare_holder: Holder | None = None

    def find(self, address: i64) -> Line | None:
        line = self._buckets[self._bucket(address)]
        while line is not None:
            if line.address == address:
                return line
            line = line.same_bucket
        frame = self._tags.find(self._tags.set_of(address), address)
        return None if frame == ABSENT else self.frames[frame]

    def add(self, address: i64) -> Line:
        line = self._spare_line
        if line is None:
            line = Line()
        else:
            self._spare_line = line.same_bucket
        line.address = address
        self._link(line)
        return line

    def remove(self, line: Line) -> None:
        self._unlink(line)
        line.same_bucket = self._spare_line
        self._spare_line = line

    def seat(self, line: Line) -> Line | None:
        """Gives a line a frame, and returns the line that has lost it."""
        self._unlink(line)
        line.set_index = self._tags.set_of(line.address)
        line.frame = self._tags.victim(line.set_index)
        victim = self.frames[line.frame]
        self.frames[line.frame] = line
        self._tags.place(line.set_index, line.frame, line.address)
        if victim is not None:
            victim.frame = ABSENT
            self._link(victim)
        return victim

    def unseat(self, line: Line) -> None:
        if line.frame != ABSENT:
            self._tags.drop(line.frame)
            self.frames[line.frame] = None
            line.frame = ABSENT
            self._link(line)

    def all(self) -> list[Line]:
        lines = [seated for seated in self.frames if seated is not None]
        for first in self._buckets:
            line = first
            while line is not None:
                lines.append(line)
                line = line.same_bucket
        return lines

    def add_holder(self, line: Line, terminal: i64, address: i64, line_bytes: i64) -> Holder:
        holder = self._spare_holder
        if holder is None:
            holder = Holder()
        else:
            self._spare_holder = holder.next
        holder.terminal = terminal
        holder.address = address
        holder.end = address + line_bytes
        holder.next = line.holders
        line.holders = holder
        return holder

    def remove_holder(self, line: Line, terminal: i64, address: i64) -> None:
        earlier: Holder | None = None
        holder = line.holders
        while holder is not None and (holder.terminal != terminal or holder.address != address):
            earlier = holder
            holder = holder.next
        if holder is None:
            return
        if earlier is None:
            line.holders = holder.next
        else:
            earlier.next = holder.next
        holder.next = self._spare_holder
        self._spare_holder = holder

    def _link(self, line: Line) -> None:
        bucket = self._bucket(line.address)
        line.same_bucket = self._buckets[bucket]
        self._buckets[bucket] = line

    def _unlink(self, line: Line) -> None:
        bucket = self._bucket(line.address)
        earlier = self._buckets[bucket]
        if earlier is line:
            self._buckets[bucket] = line.same_bucket
        else:
            while earlier is not None and earlier.same_bucket is not line:
                earlier = earlier.same_bucket
            assert earlier is not None
            earlier.same_bucket = line.same_bucket

    def _bucket(self, address: i64) -> i64:
        return scatter(address >> 4) & (len(self._buckets) - 1)


@mypyc_attr(allow_interpreted_subclasses=True)
class Observer:
    """Sees where data would move, if the model had any. A tester keeps the data."""

    def applied(self, cache: str, line: Line, rule: Rule) -> None:
        """The line is now in the rule's next state."""

    def sent(self, cache: str, line: Line, packet: Packet) -> None:
        """The packet takes its `parts` of the line at its `address` along."""

    def received(self, cache: str, line: Line, packet: Packet) -> None:
        """What the packet brings goes into the line."""

    def accessed(self, cache: str, line: Line, request: Packet) -> None:
        """The request's `origin` reads or writes the line."""
