"""Loads an ELF program, or the interpreter that it or a script names, and lays out its stack."""

import errno
import os
import stat
from collections.abc import Sequence
from struct import pack
from typing import Any, NamedTuple

from lanewise.cpu.engine.memory import EXECUTE, PAGE, READ, WRITE, zeros
from lanewise.cpu.kinds import cpu_of
from lanewise.cpu.linux.abis import ABIS, Abi
from lanewise.cpu.linux.image import Image, whole_pages

MAX_ARGUMENT_BYTES = 2 << 20
_SCRIPT_DEPTH, _FIRST_LINE = 6, 256
_EXECUTABLE, _SHARED_OBJECT = 2, 3
_LOAD, _INTERPRETER, _STACK = 1, 3, 0x6474_E551
_MIPS_N32, _STACK_GAP = 0x20, 1 << 20


class UnloadableError(OSError):
    """`strerror` completes "it cannot be run: ..."."""


class Elf:
    """The headers of a file that can be loaded."""

    def __init__(self, path: bytes, head: bytes) -> None:
        cpu = cpu_of(head)
        if not head.startswith(b"\x7fELF"):
            raise UnloadableError(errno.ENOEXEC, "it is neither an ELF program nor a script that starts with #!")
        if cpu is None:
            raise UnloadableError(errno.ENOEXEC, "it is not for x86-64, i386, 32-bit ARM or 32-bit MIPS")
        self.path, self.abi = path, ABIS[cpu]
        layout, segment = self.abi.layouts["elf"], self.abi.layouts["segment"]
        self.header = header = layout.unpack(self._read(0, layout.size))
        if header["kind"] not in (_EXECUTABLE, _SHARED_OBJECT):
            raise UnloadableError(errno.ENOEXEC, "it is an object file or a core dump, not a linked program")
        if cpu.family == "mips" and header["flags"] & _MIPS_N32:
            raise UnloadableError(errno.ENOEXEC, "it is for the n32 ABI of MIPS. Build it with -mabi=32")
        table = self._read(header["headers"], header["header_count"] * segment.size)
        self.segments = [segment.unpack(table, start) for start in range(0, len(table), segment.size)]
        self.loads = [each for each in self.segments if each["kind"] == _LOAD and each["size"]]
        self._require(self.loads and header["header_size"] == segment.size and all(map(self._is_sound, self.loads)))
        self.low = min(each["address"] for each in self.loads) // PAGE * PAGE
        self.high = whole_pages(max(each["address"] + each["size"] for each in self.loads))
        self.is_movable = header["kind"] == _SHARED_OBJECT

    def interpreter(self) -> bytes | None:
        named = next((each for each in self.segments if each["kind"] == _INTERPRETER), None)
        return self._read(named["offset"], min(named["file_size"], PAGE)).partition(b"\0")[0] if named else None

    def map(self, image: Image, bias: int) -> None:
        self._require(self.low + bias >= PAGE and self.high + bias <= image.mappings_top)
        for each in self.loads:
            skipped, flags = each["address"] % PAGE, each["flags"]
            start, offset, filled = (
                each["address"] + bias - skipped,
                each["offset"] - skipped,
                skipped + each["file_size"],
            )
            data = zeros(whole_pages(skipped + each["size"]))
            data[:filled] = initial = self._read(offset, filled) if each["file_size"] else bytes(filled)
            protection = READ * (flags >> 2 & 1) | flags & WRITE | EXECUTE * (flags & 1)
            image.space.map(start, len(data), protection, data, os.fsdecode(self.path), max(offset, 0), initial=initial)

    def headers_address(self) -> int:
        offset = self.header["headers"]
        holders = (each for each in self.loads if 0 <= offset - each["offset"] < each["file_size"])
        return next((each["address"] + offset - each["offset"] for each in holders), 0)

    def _is_sound(self, segment: dict[str, Any]) -> bool:
        fits = segment["file_size"] <= segment["size"] and segment["address"] + segment["size"] <= self.abi.top
        return bool(fits and not (segment["file_size"] and (segment["address"] - segment["offset"]) % PAGE))

    def _read(self, offset: int, size: int) -> bytes:
        with open(self.path, "rb") as file:
            self._require(offset + size <= os.fstat(file.fileno()).st_size)
            return os.pread(file.fileno(), size, offset)

    @staticmethod
    def _require(condition: object) -> None:
        if not condition:
            raise UnloadableError(errno.ENOEXEC, "it is damaged or cut short")


class Request(NamedTuple):
    name: bytes  # of the program, as it was asked for
    path: bytes  # where the host has it
    arguments: Sequence[bytes]
    environment: Sequence[bytes]
    folder: bytes
    stack_bytes: int


class Start(NamedTuple):
    image: Image
    pc: int
    sp: int


def _head(path: bytes) -> bytes:
    mode = os.stat(path).st_mode
    if not stat.S_ISREG(mode) or not os.access(path, os.X_OK):
        cause = "it is not marked as executable. Use chmod +x" if stat.S_ISREG(mode) else "it is not a file"
        raise UnloadableError(errno.EACCES, cause)
    with open(path, "rb") as file:
        return file.read(_FIRST_LINE)


def _head_of_interpreter(name: bytes, folder: bytes) -> tuple[bytes, bytes]:
    path = os.path.join(folder, name)
    if not os.path.exists(path):
        advice = ". Save the script with Unix line ends" if name.endswith(b"\r") else ""
        advice = ". Link it with -static" if b"/ld" in name else advice
        raise UnloadableError(errno.ENOENT, f"it needs {os.fsdecode(name)!r}, which is not there{advice}")
    return path, _head(path)


def load(request: Request, number: int, random: bytes) -> Start:
    name, path, arguments, environment, folder, stack_bytes = request
    head, script = _head(path), name
    for _ in range(_SCRIPT_DEPTH):
        if not head.startswith(b"#!") or not (words := head[2:].split(b"\n")[0].strip(b" \t").replace(b"\t", b" ")):
            break
        interpreter, _, option = words.partition(b" ")
        arguments, script = [interpreter, *filter(None, [option.lstrip()]), script, *arguments[1:]], interpreter
        path, head = _head_of_interpreter(interpreter, folder)
    else:
        raise UnloadableError(errno.ELOOP, "too many scripts name another as their interpreter")
    program = Elf(os.path.realpath(path), head)
    abi = program.abi
    image = Image(number, abi)
    image.path, image.arguments = program.path, list(arguments)
    stack_bytes = whole_pages(min(max(stack_bytes, 2 * MAX_ARGUMENT_BYTES), 1 << (30 if abi.word == 8 else 28)))
    image.mappings_top = abi.top - stack_bytes - _STACK_GAP

    bias = abi.program_base * program.is_movable
    program.map(image, bias)
    image.heap_start = image.heap_end = program.high + bias
    pc = entry = program.header["entry"] + bias
    linker_bias = 0
    if (linker_name := program.interpreter()) is not None:
        linker = Elf(*_head_of_interpreter(linker_name, folder))
        if linker.abi is not abi:
            raise UnloadableError(errno.ELIBBAD, f"{os.fsdecode(linker_name)} is for another processor")
        linker_bias = (image.find_room(linker.high - linker.low) - linker.low) * linker.is_movable
        linker.map(image, linker_bias)
        pc = linker.header["entry"] + linker_bias

    executes = all(each["flags"] & 1 for each in program.segments if each["kind"] == _STACK)
    image.space.map(abi.top - stack_bytes, stack_bytes, READ | WRITE | EXECUTE * executes, name="[stack]")
    _map_fixed_code(image)
    auxiliary: dict[int, int | bytes] = {
        3: program.headers_address() + bias,  # AT_PHDR
        4: program.header["header_size"],
        5: program.header["header_count"],
        6: PAGE,
        7: linker_bias,  # AT_BASE
        9: entry,
        **dict(enumerate((os.getuid(), os.geteuid(), os.getgid(), os.getegid()), 11)),
        15: abi.machine.encode(),  # AT_PLATFORM
        16: abi.capabilities,
        17: 100,  # AT_CLKTCK
        23: 0,  # AT_SECURE
        25: random,
        31: name,  # AT_EXECFN
    }
    return Start(image, pc, _fill_stack(image, abi, arguments, environment, auxiliary))


def _map_fixed_code(image: Image) -> None:
    for address, code in image.abi.fixed_code.items():
        if image.space.region_at(address) is None:
            image.space.map(address // PAGE * PAGE, PAGE, READ | EXECUTE, name="[kernel]")
        image.space.write(address, code, need=0)


def _fill_stack(
    image: Image, abi: Abi, arguments: Sequence[bytes], environment: Sequence[bytes], auxiliary: dict[int, int | bytes]
) -> int:
    """Returns the stack pointer, at which is the count of arguments."""
    texts = [*arguments, *environment, *(value for value in auxiliary.values() if isinstance(value, bytes))]
    content = b"\0".join(texts) + bytes(1 + abi.word)
    if len(content) + len(texts) * abi.word > MAX_ARGUMENT_BYTES:
        raise UnloadableError(errno.E2BIG, f"its arguments and environment take over {MAX_ARGUMENT_BYTES >> 20} MiB")
    start = end = abi.top - len(content)
    image.space.write(start, content)

    def next_address(text: bytes) -> int:
        nonlocal end
        end += len(text) + 1
        return end - len(text) - 1

    words = [len(arguments), *map(next_address, arguments), 0, *map(next_address, environment), 0]
    for key, value in (*auxiliary.items(), (0, 0)):
        words += [key, next_address(value) if isinstance(value, bytes) else value]
    table = pack(f"{abi.order}{len(words)}{'Q' if abi.word == 8 else 'I'}", *words)
    sp = (start - len(table)) // 16 * 16
    image.space.write(sp, table)
    return sp
