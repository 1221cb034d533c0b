"""Sees the program touch its own memory while a command may still be using it.

A change shows in a digest of the bytes. A read shows in whole pages, which the library hides (watching.h). Where there
is none, it shows at the two ends, for which the processor has four debug registers.
"""

from typing import Generic, Literal, NamedTuple, TypeVar

from lanewise.hosts.transport.channel import Channel
from lanewise.hosts.transport.protocol import Use
from lanewise.system.hazards import Ranges

MOST_WATCHES = 256  # The oldest is then looked at for the last time.
_MOST_RANGES = 4096  # in a digest
_MOST_HIDDEN_BYTES = 64 << 20  # They are copied.
_PAGE = 4096

Action = Literal["read", "write"]
Label = TypeVar("Label")


class Watch(NamedTuple, Generic[Label]):
    label: Label
    ranges: Ranges
    start: int
    stop: int
    digest: int
    hidden: tuple[int, int, int] | None  # the pages' address and size, and where the real ones are meanwhile
    logs: list[int]  # of the uses of single words
    is_shared: bool  # with the device


class Watches(Generic[Label]):
    """No two overlap, so looking at one disturbs no other."""

    def __init__(self) -> None:
        self.all: list[Watch[Label]] = []  # the oldest first

    def overlapping(self, start: int, stop: int) -> list[Watch[Label]]:
        return [watch for watch in self.all if watch.start < stop and start < watch.stop]

    def begin(self, channel: Channel, ranges: Ranges, forbids_reads: bool, label: Label, is_shared: bool) -> None:
        ranges, hidden = ranges[:_MOST_RANGES], None
        digest = channel.digest(ranges.tobytes())
        first, last = ranges[(ranges[:, 1] - ranges[:, 0]).argmax()].tolist()
        page = first + -first % _PAGE
        size = min((last - page) // _PAGE * _PAGE, _MOST_HIDDEN_BYTES)
        for part in dict.fromkeys((size, _PAGE)) if forbids_reads and size > 0 else ():  # All must be in one mapping.
            if parked := channel.hide(page, part):
                hidden = page, part, parked
                break
        words = _ends(first, last) if forbids_reads and not hidden else []
        logs = [log for word in words if (log := channel.trip(*word))]
        self.all.append(Watch(label, ranges, int(ranges[0, 0]), int(ranges[-1, 1]), digest, hidden, logs, is_shared))

    def end(self, channel: Channel, watch: Watch[Label]) -> Action | None:
        """What the program has done to the memory."""
        self.all = [each for each in self.all if each is not watch]
        uses = (
            [channel.reveal(*watch.hidden, watch.is_shared)] if watch.hidden else list(map(channel.untrip, watch.logs))
        )
        if Use.WAS_WRITTEN in uses or channel.digest(watch.ranges.tobytes()) != watch.digest:
            return "write"
        return "read" if Use.WAS_READ in uses else None


def _ends(start: int, stop: int) -> list[tuple[int, int]]:
    """The address and the size of the first and of the last aligned word, each as wide as it can be."""
    first, last = (
        max(size for size in (1, 2, 4, 8) if at % size == 0 and size <= stop - start) for at in (start, stop)
    )
    return [*dict.fromkeys([(start, first), (stop - last, last)])]
