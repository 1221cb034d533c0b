"""Writes down the instructions that one kind of core runs in a window."""

from typing import Final, final

from mypy_extensions import i64

from lanewise.model.recording import Code, Core, Pipeline, Stay, Thread

NOTHING: Final = -1
_MASK: Final = 2  # places in a row
_SQUASHED: Final = 4
_COUNT: Final = 6


@final
class Rows:
    """An instruction is a call of `begin`, and then one of `add` for each phase in turn. Instructions need no order."""

    def __init__(self, core: Core, origin: i64) -> None:
        self.core = core
        self.words: list[int] = []
        self._origin = origin
        self._threads: dict[Thread, int] = {}
        self._code: dict[Code, int] = {}
        self._masks: dict[int, int] = {0: 0}
        self._row: i64 = 0

    def thread(self, thread: Thread) -> i64:
        """Its number, for `begin`."""
        return self._threads.setdefault(thread, len(self._threads))

    def code(self, code: Code) -> i64:
        return self._code.setdefault(code, len(self._code))

    def begin(self, thread: i64, code: i64, cycle: i64, awaited: i64 = NOTHING) -> None:
        """Its first phase starts in this cycle of the clock. `awaited` is the code that held it up."""
        self._row = len(self.words)
        self.words.extend([thread, code, 0, awaited, 0, cycle - self._origin, 0])

    def set_mask(self, mask: i64) -> None:
        self.words[self._row + _MASK] = self._masks.setdefault(mask, len(self._masks))

    def add(self, phase: i64, cycles: i64) -> None:
        """`phase` is a place in the core's list. One that takes no time is left out."""
        if cycles > 0:
            self.words[self.add_unfinished(phase)] = cycles

    def add_unfinished(self, phase: i64) -> i64:
        """Returns the place in `words` for its length, should that become known."""
        self.words[self._row + _COUNT] += 1
        self.words.append(phase)
        self.words.append(NOTHING)
        return len(self.words) - 1

    def size(self) -> int:
        """In numbers, or as many as would take the same room in the page."""
        return len(self.words) + 3 * len(self._masks) + 12 * len(self._code) + 8 * len(self._threads)

    def squash(self) -> None:
        """The latest instruction was on a wrong path."""
        self.words[self._row + _SQUASHED] = 1

    def pipeline(self, stays: list[Stay]) -> Pipeline:
        masks = [format(mask & ((1 << 64) - 1), "x") for mask in self._masks]
        return Pipeline(self.core, list(self._threads), list(self._code), masks, self.words, stays)
