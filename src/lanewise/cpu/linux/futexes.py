"""The threads that wait on words of memory."""

from collections.abc import Hashable
from contextlib import suppress

from lanewise.cpu.engine.memory import BadAddress
from lanewise.cpu.linux.caller import Caller

ANY = 0xFFFF_FFFF
HAS_WAITERS, OWNER_DIED, OWNER = 1 << 31, 1 << 30, (1 << 30) - 1  # in the word of a mutex that names its owner
_MOST_ROBUST = 2048


class Waiter:
    def __init__(self, thread: Caller, address: int, bits: int) -> None:
        self.thread, self.address, self.bits = thread, address, bits
        self.key: Hashable | None = None  # until it is woken


class Futexes:
    def __init__(self) -> None:
        self._queues: dict[Hashable, dict[Waiter, None]] = {}

    def add(self, waiter: Waiter) -> None:
        waiter.key = _key(waiter.thread, waiter.address)
        self._queues.setdefault(waiter.key, {})[waiter] = None

    def remove(self, waiter: Waiter) -> None:
        if waiter.key is not None:
            del self._queues[waiter.key][waiter]
            if not self._queues[waiter.key]:
                del self._queues[waiter.key]
            waiter.key = None

    def take(self, thread: Caller, address: int, most: int, bits: int = ANY) -> list[Waiter]:
        """Those that have waited longest."""
        taken: list[Waiter] = []
        for waiter in self._queues.get(_key(thread, address), ()):
            if len(taken) >= most:
                break
            if waiter.bits & bits:
                taken.append(waiter)
        for waiter in taken:
            self.remove(waiter)
        return taken

    def wake(self, thread: Caller, address: int, most: int, bits: int = ANY) -> int:
        woken = self.take(thread, address, most, bits)
        for waiter in woken:
            waiter.thread.wake()
        return len(woken)

    def release(self, thread: Caller) -> None:
        """However a thread ends, this tells those who wait for its robust mutexes, and then whoever joins it."""
        with suppress(BadAddress):
            head = thread.load("robust_list", thread.robust_list)
            entry = head["next"] & ~1
            for _ in range(_MOST_ROBUST):
                if entry == thread.robust_list:
                    break
                self._abandon(thread, entry + head["offset"])
                entry = thread.load_value("word", entry) & ~1
            if changing := head["pending"] & ~1:  # It was in the middle of locking or unlocking this one.
                self._abandon(thread, changing + head["offset"])
        with suppress(BadAddress):
            thread.store("int", thread.cleared_at_exit, value=0)
            self.wake(thread, thread.cleared_at_exit, 1)

    def _abandon(self, thread: Caller, address: int) -> None:
        value = thread.load_value("int", address)
        if value & OWNER == thread.id:
            thread.store("int", address, value=value & HAS_WAITERS | OWNER_DIED)
        if value & OWNER == thread.id or not value:
            self.wake(thread, address, 1)


def _key(thread: Caller, address: int) -> Hashable:
    region = thread.image.space.region_at(address)
    if region and region.shared:
        return region.source.identity if region.source else region.name, region.offset + address - region.start
    return thread.image.id, address
