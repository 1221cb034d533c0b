"""What the host does for a running kernel that another compiler built: it prints, and it gives out memory."""

from collections.abc import Iterator

from lanewise.memory.allocation import Allocation
from lanewise.memory.host import round_up
from lanewise.system.formatting import Formatter, argument_letters
from lanewise.system.heap import Heap
from lanewise.system.printf import Printer, warner_for

_CHUNK_BYTES = 1 << 16
_WORD = 8


class HostServices:
    """For one launch. Text comes in the order in which the calls end."""

    def __init__(self, kernel: str, print_to: Printer, heap: Allocation | None) -> None:
        self._kernel, self._print_to, self._warn = kernel, print_to, warner_for(print_to)
        self._heap = Heap(heap) if heap else None
        self._strings: list[bytes] = []  # of the call at hand. Their places, from 1, stand for addresses.
        self._formatter = Formatter(lambda place: self._strings[place - 1])
        self._text, self._errors = bytearray(), bytearray()

    def print(self, call: bytes, to_errors: bool) -> int:
        self._strings = []
        text = b"".join(self._formatter.pieces([memoryview(each) for each in self._arguments(call)]))
        (self._errors if to_errors else self._text).extend(text)
        if len(self._text) + len(self._errors) >= _CHUNK_BYTES:
            self._flush()
        return len(text)

    def warn(self, problem: str) -> None:
        self._flush()
        self._warn(f"warning: kernel {self._kernel}: {problem}")

    def allocate(self, size: int) -> int:
        return self._heap.allocate(size) if self._heap else 0

    def free(self, address: int) -> None:
        if self._heap:
            self._heap.free(address)

    def close(self) -> None:
        self._flush()
        for problem in self._formatter.problems:
            self.warn(problem)

    def _arguments(self, call: bytes) -> Iterator[bytes]:
        at = 0
        for letter in "s" + argument_letters(call.partition(b"\0")[0]):
            if letter == "s" and (end := call.find(b"\0", at)) >= 0:
                self._strings.append(call[at:end])
                yield len(self._strings).to_bytes(_WORD, "little")
                at = round_up(end + 1, _WORD)
            elif letter != "s" and at + _WORD <= len(call):
                yield call[at : at + _WORD]
                at += _WORD
            else:
                return

    def _flush(self) -> None:
        text, errors, self._text, self._errors = self._text, self._errors, bytearray(), bytearray()
        if text:
            self._print_to(bytes(text))
        if errors:
            self._warn(errors.decode(errors="replace").removesuffix("\n"))
