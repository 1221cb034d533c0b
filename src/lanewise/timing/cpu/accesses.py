"""A hardware thread's way into its caches, and the stores that are on that way."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from lanewise.timing.bits import ceiling_log2, spread
from lanewise.timing.clock import NEVER
from lanewise.timing.cpu.domain import Domain
from lanewise.timing.cpu.window import Pool
from lanewise.timing.ports import WRITE, EntryPoint, Message, Queue

NO_ACCESS: Final = -1  # as in the trace
_WORD_BUCKETS: Final = 512
_LINE_BUCKETS: Final = 64


@final
class Miss(Message):
    def __init__(self, core: Domain, answers: Queue) -> None:
        super().__init__()
        self.tag: i64 = 0
        self._core = core
        self._answers = answers

    def fire(self, now: i64) -> None:
        """The core may have had its turn in this tick already, so the data is there in the next."""
        self.due = self._core.first_cycle(now + 1)
        self._answers.push(self)
        self._core.wake(self.due)


@final
class CachePort:
    """A hit costs one call. Only a miss becomes a message."""

    def __init__(self, core: Domain, cache: EntryPoint) -> None:
        self.line_bytes = cache.line_bytes
        self.unanswered: i64 = 0
        self._core = core
        self._cache: Final = cache
        self._answers = Queue()
        self._spares = Queue()

    def access(self, kind: i64, address: i64, size: i64, tag: i64) -> i64:
        """Returns how many lines it missed. Each is answered later, with the tag."""
        missed: i64 = 0
        line = address & -self.line_bytes
        while line < address + size:
            if not self._cache.serves_at_once(kind, line):
                self._send(kind, line, tag)
                missed += 1
            line += self.line_bytes
        return missed

    def has_lost(self, address: i64) -> bool:
        return self._cache.has_lost(address & -self.line_bytes)

    def next_answer_at(self) -> i64:
        return i64(NEVER) if self._answers.head is None else self._answers.head.due

    def take_answer(self) -> i64:
        miss = self._answers.pop()
        assert isinstance(miss, Miss)
        self._spares.push(miss)
        self.unanswered -= 1
        return miss.tag

    def _send(self, kind: i64, line: i64, tag: i64) -> None:
        miss = self._spares.pop() if self._spares.length else Miss(self._core, self._answers)
        assert isinstance(miss, Miss)
        miss.kind, miss.address, miss.tag = kind, line, tag
        miss.sender = 0
        self.unanswered += 1
        self._cache.send(miss, self._core.clock.now)


@final
class Store:
    def __init__(self) -> None:
        self.address: i64 = 0
        self.end: i64 = 0
        self.position: i64 = 0  # in the window
        self.is_sent = False
        self.unanswered: i64 = 0


@final
class Stores:
    """The right path's stores, from dispatch until the cache has them. It takes them in order, as x86 has it."""

    def __init__(self, port: CachePort, entries: Pool, width: i64) -> None:
        self.port: Final = port
        self.dispatched: i64 = 1  # each of these is the number of the first store that has not got so far
        self.committed: i64 = 1
        self.written: i64 = 1
        self._looked_at: i64 = 1
        self._askers: Final = vec[i64]([0] * _LINE_BUCKETS)  # by the hash of a line: the latest store that missed it
        self._entries: Final = entries
        self._width = width
        self._mask: i64 = (1 << ceiling_log2(entries.size)) - 1
        self._ring: Final = vec[Store]([Store() for _ in range(self._mask + 1)])
        # By the hash of an 8-byte word, which spares most loads a search.
        self._latest: Final = vec[i64]([0] * _WORD_BUCKETS)

    def at(self, number: i64) -> Store:
        return self._ring[number & self._mask]

    def add(self, address: i64, size: i64, position: i64) -> None:
        store = self.at(self.dispatched)
        store.address, store.end, store.position, store.is_sent = address, address + size, position, False
        for word in range(address >> 3, (address + size + 7) >> 3):
            self._latest[word & (_WORD_BUCKETS - 1)] = self.dispatched
        self.dispatched += 1

    def latest_over(self, address: i64, size: i64) -> i64:
        """The number of the youngest store to any of these bytes, or 0."""
        number: i64 = 0
        for word in range(address >> 3, (address + size + 7) >> 3):
            number = max(number, self._latest[word & (_WORD_BUCKETS - 1)])
        while number >= self.written:
            store = self.at(number)
            if store.address < address + size and address < store.end:
                return number
            number -= 1
        return 0

    def write(self, now: i64) -> i64:
        """Returns how many moved on."""
        first = self.written
        while self.port.next_answer_at() <= now:
            self.at(self.port.take_answer()).unanswered -= 1
        while self.written < min(self.committed, first + self._width):
            if not self._is_served(self.written):
                return self.written - first + self._ask_ahead()
            self.written += 1
            self._entries.free += 1
        return self.written - first

    def _is_served(self, number: i64) -> bool:
        store = self.at(number)
        if not store.is_sent:
            store.is_sent = True
            store.unanswered = self.port.access(WRITE, store.address, store.end - store.address, number)
            if store.unanswered:
                self._askers[self._bucket(store)] = number
        return store.unanswered == 0

    def _ask_ahead(self) -> i64:
        """Behind a miss, the first store to each other line goes ahead, so that misses overlap."""
        first = max(self._looked_at, self.written + 1)
        self._looked_at = min(self.committed, first + self._width)
        for number in range(first, self._looked_at):
            store = self.at(number)
            asker = self._askers[self._bucket(store)]
            if asker < self.written or self.at(asker).address ^ (store.end - 1) >= self.port.line_bytes:
                self._is_served(number)
        return max(self._looked_at - first, 0)

    def _bucket(self, store: Store) -> i64:
        return spread(store.address & -self.port.line_bytes) >> 4 & (_LINE_BUCKETS - 1)
