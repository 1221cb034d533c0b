"""The threads that wait on words of memory."""

from collections.abc import Hashable

from lanewise.guest.linux.tasks import Thread

ANY = 0xFFFF_FFFF


class Waiter:
    def __init__(self, thread: Thread, address: int, bits: int) -> None:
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

    def take(self, thread: Thread, address: int, most: int, bits: int = ANY) -> list[Waiter]:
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

    def wake(self, thread: Thread, address: int, most: int, bits: int = ANY) -> int:
        woken = self.take(thread, address, most, bits)
        for waiter in woken:
            waiter.thread.wake()
        return len(woken)


def _key(thread: Thread, address: int) -> Hashable:
    region = thread.image.space.region_at(address)
    if region and region.shared:
        return region.name, region.offset + address - region.start
    return thread.image.id, address
