"""Which lines a cache holds. The data itself stays with the emulator."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from lanewise.timing.bits import ceiling_log2
from lanewise.timing.memory.replacement import Replacement

ABSENT: Final = -1


@final
class Tags:
    """Lines are kept in numbered frames, set after set."""

    def __init__(self, replacement: Replacement, line_bytes: int, banks: int, interleave_bytes: int) -> None:
        """`banks` is how many caches the addresses are dealt out to, this one included."""
        self.frames: i64 = replacement.sets * replacement.ways
        self.addresses = vec[i64]([ABSENT] * self.frames)
        self._replacement = replacement
        self._sets: i64 = replacement.sets
        self._ways: i64 = replacement.ways
        self._empty = self.frames
        self._banks: i64 = banks
        self._line_shift = ceiling_log2(line_bytes)
        self._interleave_shift = ceiling_log2(interleave_bytes)

    def set_of(self, address: i64) -> i64:
        if self._banks > 1:
            # A bank closes the gaps that the other banks leave in its addresses, or some sets would go unused.
            run = address >> self._interleave_shift
            address += (run // self._banks - run) << self._interleave_shift
        line = address >> self._line_shift
        return line % self._sets if self._sets & (self._sets - 1) else line & (self._sets - 1)

    def find(self, set_index: i64, address: i64) -> i64:
        """The frame that holds a line, or ABSENT."""
        addresses = self.addresses
        first = set_index * self._ways
        for frame in range(first, first + self._ways):
            if addresses[frame] == address:
                return frame
        return ABSENT

    def use(self, set_index: i64, frame: i64) -> None:
        self._replacement.hit(set_index, frame - set_index * self._ways)

    def victim(self, set_index: i64) -> i64:
        """The frame for a new line: an empty one if there is any."""
        frame = self.find(set_index, ABSENT) if self._empty else ABSENT
        if frame != ABSENT:
            return frame
        way = self._replacement.victim(set_index)
        if way < 0 or way >= self._ways:
            raise IndexError(f"it chose way {way} of {self._ways}")
        return set_index * self._ways + way

    def place(self, set_index: i64, frame: i64, address: i64) -> None:
        if self.addresses[frame] == ABSENT:
            self._empty -= 1
        self.addresses[frame] = address
        self._replacement.filled(set_index, frame - set_index * self._ways)

    def drop(self, frame: i64) -> None:
        if self.addresses[frame] != ABSENT:
            self.addresses[frame] = ABSENT
            self._empty += 1

    def drop_all(self) -> None:
        frame: i64 = 0
        while self._empty < self.frames:
            self.drop(frame)
            frame += 1
