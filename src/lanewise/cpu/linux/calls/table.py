"""Declares system calls. A parameter's annotation says how it is read from the registers; a bare `int` is a word."""

import errno
import re
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeVar

from lanewise.cpu.linux import proc_contents, procfs
from lanewise.cpu.linux.files import File, HostFile, fail, require
from lanewise.cpu.linux.tasks import Thread
from lanewise.cpu.linux.waiting import Outcome
from lanewise.model.words import signed

WORKING_FOLDER, LEAVE_LINK, EMPTY_PATH = -100, 0x100, 0x1000  # AT_FDCWD, AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH
_TAKES_FOLDER = re.compile(r"statx|(?!l?stat|creat).*at(2|64|_time64)?")


class Arguments:
    """Those of the system call that a thread has stopped at, in turn."""

    def __init__(self, thread: Thread, address: int | None = None) -> None:
        self._thread, self._address = thread, address  # where they are, if not in registers
        self._taken = 0

    def word(self) -> int:
        thread, index = self._thread, self._taken
        self._taken += 1
        if self._address is not None:
            return thread.load_value("word", self._address + index * thread.abi.word)
        if index < len(thread.abi.arguments):
            return thread.context[thread.abi.arguments[index]]
        return thread.load_value("word", thread.context.sp + index * thread.abi.word)

    def int32(self) -> int:
        return signed(self.word(), 32)

    def long(self) -> int:
        return signed(self.word(), 8 * self._thread.abi.word)

    def int64(self) -> int:
        abi = self._thread.abi
        if abi.word == 8:
            return self.long()
        self._taken += self._taken % 2 * abi.aligns_pairs
        first, second = self.word(), self.word()
        return signed(second << 32 | first if abi.order == "<" else first << 32 | second, 64)

    def text(self) -> bytes:
        return self._thread.read_string(self.word())

    def file(self) -> File:
        return self._thread.process.descriptors[self.int32()]

    def signal(self) -> int:
        return self._thread.abi.signals.ours(self.int32())

    def open_flags(self) -> int:
        return self._thread.abi.open_flags.our_bits(self.word() & 0xFFFF_FFFF)

    def place(self) -> "Place":
        folder = self.int32() if _TAKES_FOLDER.fullmatch(self._thread.call_name) else WORKING_FOLDER
        address = self.word()
        return Place(self._thread, folder, self._thread.read_string(address) if address else b"")


class Place(NamedTuple):
    """A path, with the descriptor of the folder that it starts from."""

    thread: Thread
    folder: int
    path: bytes

    @property
    def absolute(self) -> bytes:
        require(self.path, errno.ENOENT)
        process = self.thread.process
        if self.path.startswith(b"/"):
            return self.path
        start = process.folder if self.folder == WORKING_FOLDER else process.descriptors[self.folder].name
        require(start.startswith(b"/"), errno.ENOTDIR)
        return start + b"/" + self.path

    def find(self, flags: int = 0) -> procfs.Found:
        if self.path or not flags & EMPTY_PATH:
            found = proc_contents.find(self.thread, self.absolute)
            return found.target if isinstance(found, procfs.Link) else found
        process = self.thread.process
        return process.folder if self.folder == WORKING_FOLDER else process.descriptors[self.folder]

    def on_host(self, flags: int = 0) -> bytes:
        found = self.find(flags)
        if isinstance(found, HostFile):
            return found.path
        return found if isinstance(found, bytes) else fail(errno.EACCES)

    def follows(self, flags: int) -> bool:
        return not (flags & LEAVE_LINK and self.path)


Int = Annotated[int, Arguments.int32]
Long = Annotated[int, Arguments.long]
Int64 = Annotated[int, Arguments.int64]
Signal = Annotated[int, Arguments.signal]
OpenFlags = Annotated[int, Arguments.open_flags]
_READERS = {int: Arguments.word, bytes: Arguments.text, File: Arguments.file, Place: Arguments.place}

Function = TypeVar("Function", bound=Callable[..., Outcome])

CALLS: dict[str, Callable[..., Outcome]] = {}


def handler_of(function: Callable[..., Outcome], **fixed: Any) -> Callable[..., Outcome]:
    """Its first parameter is the thread. Those that are `fixed` take no register."""
    readers = [
        (name, _READERS.get(kind) or kind.__metadata__[0])
        for name, kind in list(function.__annotations__.items())[1:]
        if name not in ("return", *fixed)
    ]

    def handler(thread: Thread, address: int | None = None) -> Outcome:
        arguments = Arguments(thread, address)
        return function(thread, **{name: read(arguments) for name, read in readers}, **fixed)

    return handler


def call(*names: str, **fixed: Any) -> Callable[[Function], Function]:
    """The call has the function's name, unless names are given."""

    def declare(function: Function) -> Function:
        CALLS.update(dict.fromkeys(names or [function.__name__], handler_of(function, **fixed)))
        return function

    return declare


def call_from_memory(thread: Thread, name: str, arguments: int) -> Outcome:
    return CALLS[name](thread, arguments)


def in_variant(thread: Thread, layout: str) -> str:
    """On a 32-bit processor, the calls whose names end in 64 take wider structures."""
    return f"{layout}64" if thread.abi.word == 4 and thread.call_name.endswith("64") else layout
