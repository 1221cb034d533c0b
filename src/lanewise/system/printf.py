"""The buffer in which kernels record their calls of printf, and the way from there to the user.

A record is a run of 32-bit words, which the builtin library's workitem_printf.cl and the compiler's printf.py write:

    its size in bytes, 1 once it is complete, the work-group (64 bits), the work-item's place in it,
    and then for each argument, the format included, its size in bytes and its value, padded to whole words

Strings are recorded as their addresses. A kernel that wants the length of a record's text leaves the record's address
in the buffer's header and interrupts the host, which puts 2 more than the length in place of the 1.
"""

import struct
import sys
from array import array
from collections.abc import Callable, Iterator
from functools import cache as once
from hashlib import blake2b
from typing import IO
from weakref import finalize

import numpy as np

from lanewise.memory.host import allocate
from lanewise.memory.layout import PAGE
from lanewise.memory.space import DeviceMemory
from lanewise.system.formatting import Formatter

PRINTF_BUFFER_BYTES = 64 << 20
"""For one launch. The host commits only the pages that are written."""

Printer = Callable[[bytes], object]

_HEADER = struct.Struct("<4Q")  # the bytes asked for, the calls refused, the room for records, and a question
_RECORD_HEADER_WORDS = 5
_ANSWERED = 2
_CHUNK_BYTES = 1 << 16


def to_standard_output(text: bytes) -> None:
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(text)
    else:  # as in a notebook
        sys.stdout.write(text.decode(errors="replace"))
    sys.stdout.flush()


def _warn(text: str) -> None:
    print(text, file=sys.stderr)


class Transcript:
    """A printer that holds back a launch's text and warnings, for a launch that is run more than once."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self._text: IO[bytes] | None = None
        self._hash = blake2b()

    def __call__(self, text: bytes) -> None:
        if self._text is None:
            from tempfile import SpooledTemporaryFile

            self._text = SpooledTemporaryFile(PRINTF_BUFFER_BYTES)  # noqa: SIM115
            finalize(self, self._text.close)
        self._text.write(text)
        self._hash.update(text.replace(b"-nan", b"nan").replace(b"-NAN", b"NAN"))

    @property
    def digest(self) -> bytes:
        """Of the text, but for the sign of a NaN."""
        return self._hash.digest()

    def pass_on(self, print_to: Printer) -> None:
        if self._text:
            self._text.seek(0)
            while text := self._text.read(_CHUNK_BYTES) + self._text.readline(_CHUNK_BYTES):  # whole characters
                print_to(text)
        for warning in self.warnings:
            _warn(warning)


def warner_for(print_to: Printer) -> Callable[[str], None]:
    return print_to.warnings.append if isinstance(print_to, Transcript) else _warn


class PrintfBuffer:
    def __init__(self, memory: DeviceMemory) -> None:
        self._memory = memory
        self._block = allocate(PRINTF_BUFFER_BYTES + PAGE)  # The CPU uses whole pages without a copy.
        self.address = memory.map(self._block, "the printf buffer", writable=True, internal=True)
        _HEADER.pack_into(self._block.data, 0, 0, 0, PRINTF_BUFFER_BYTES, 0)

    def drain(self, kernel: str, print_to: Printer, item: str = "work-item") -> None:
        """Prints what a launch has recorded, and empties the buffer."""
        asked_for, refused, room, _ = _HEADER.unpack_from(self._block.data)
        if not asked_for:
            return
        records = self._block[_HEADER.size :][:asked_for]
        formatter = Formatter(once(self._memory.string_at))
        try:
            text = bytearray()
            for arguments in _calls(records.data):
                for piece in formatter.pieces(arguments):
                    text += piece
                    if len(text) >= _CHUNK_BYTES:
                        print_to(bytes(text))
                        text.clear()
            if text:
                print_to(bytes(text))
        finally:
            records[:] = 0
            _HEADER.pack_into(self._block.data, 0, 0, 0, PRINTF_BUFFER_BYTES, 0)
        warn = warner_for(print_to)
        for problem in formatter.problems:
            warn(f"warning: kernel {kernel}: {problem}")
        if refused:
            warn(
                f"warning: kernel {kernel}: the printf buffer of {room >> 20} MiB is full, and the text of {refused} "
                f"call{'s' * (refused > 1)} is lost. Print less, or from fewer {item}s."
            )

    def answer(self) -> None:
        """For an interrupt."""
        records, question = self._block[_HEADER.size :].data, _HEADER.unpack_from(self._block.data)[-1]
        words = records.cast("I")
        if 0 <= (at := (question - self.address - _HEADER.size) // 4) <= len(words) - _RECORD_HEADER_WORDS:
            pieces = Formatter(self._memory.string_at).pieces(_arguments(records, at))
            words[at + 1] = _ANSWERED + sum(map(len, pieces))


def _calls(records: memoryview) -> Iterator[list[memoryview]]:
    """The arguments of each complete call, by work-group, then by work-item, then in the order of the calls."""
    words, starts, at = records.cast("I"), array("q"), 0
    while at + _RECORD_HEADER_WORDS <= len(words):
        # A launch that stops early can leave a record incomplete. Until its size is written, it is all zeros.
        if words[at] and words[at + 1]:
            starts.append(at)
        at += words[at] // 4 or 1
    first, table = np.asarray(starts), np.asarray(words)
    for start in first[np.lexsort((table[first + 4], table[first + 2], table[first + 3]))]:
        yield _arguments(records, int(start))


def _arguments(records: memoryview, at: int) -> list[memoryview]:
    """Of the record that starts at this word."""
    words = records.cast("I")
    end, arguments = min(at + words[at] // 4, len(words)), []
    at += _RECORD_HEADER_WORDS
    while at < end:
        arguments.append(records[4 * at + 4 : 4 * at + 4 + words[at]])
        at += 1 + (words[at] + 3) // 4
    return arguments
