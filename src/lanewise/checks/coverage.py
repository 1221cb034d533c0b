"""Which bytes of a buffer a launch has read, or written."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

PAGE_SHIFT: Final = 12
WORD_SHIFT: Final = 5  # A word has the bits of 32 bytes, so that no shift reaches its sign.
WORD_BYTES: Final = 1 << WORD_SHIFT
PAGE_WORDS: Final = 1 << PAGE_SHIFT - WORD_SHIFT
WHOLE_WORD: Final = (1 << WORD_BYTES) - 1


@final
class Bits:
    def __init__(self) -> None:
        self.words = vec[i64]([0] * PAGE_WORDS)


@final
class Coverage:
    """A bit for each byte, in pages that are made when they are first touched."""

    def __init__(self) -> None:
        self._pages: dict[int, Bits] = {}
        self._number: i64 = -1  # of the page that was used last
        self._page: Bits | None = None

    def add(self, start: i64, size: i64) -> None:
        stop = start + size
        while start < stop:
            page = self._page
            if page is None or start >> PAGE_SHIFT != self._number:
                self._number = start >> PAGE_SHIFT
                page = self._pages.get(self._number)
                if page is None:
                    page = self._pages[self._number] = Bits()
                self._page = page
            first = start & (WORD_BYTES - 1)
            count = min(WORD_BYTES - first, stop - start)
            page.words[(start >> WORD_SHIFT) & (PAGE_WORDS - 1)] |= ((i64(1) << count) - 1) << first
            start += count

    def edges(self) -> vec[i64]:
        """The start and the stop of each run of bytes, in ascending order."""
        edges = vec[i64]()
        for number in sorted(self._pages):
            page = self._pages[number]
            for index in range(i64(PAGE_WORDS)):
                word, start = page.words[index], (i64(number) << PAGE_SHIFT) + (index << WORD_SHIFT)
                while word:
                    size = i64(WORD_BYTES) if word == WHOLE_WORD else i64(1)
                    if word & 1 and len(edges) and edges[len(edges) - 1] == start:
                        edges[len(edges) - 1] = start + size
                    elif word & 1:
                        edges = append(append(edges, start), start + size)
                    word, start = word >> size, start + size
        return edges
