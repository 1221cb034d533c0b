"""A thread's registers, and the trace of its latest batch."""

import struct
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from librt.vecs import vec
from mypy_extensions import i64

from lanewise.cpu.engine.internals import FXSAVE_BYTES, MXCSR_FLAGS, MXCSR_IN_IMAGE, MXCSR_MASKS, X87_BYTES
from lanewise.cpu.engine.library import Registers, Unicorn, register_number
from lanewise.cpu.engine.memory import PAGE, READ, AddressSpace, host_address
from lanewise.cpu.engine.stops import Fault, Stop
from lanewise.cpu.engine.trace import BATCH_WORDS
from lanewise.cpu.kinds import I386, Cpu

GDT = 0xFFFF_E000
"""The page of an i386 process that has its segment descriptors."""

_DATA_SEGMENT = 3
THREAD_SEGMENTS = (12, 13, 14)
_THREAD_POINTERS = {"x86": "fs_base", "arm": "c13_c0_3", "mips": "cp0_userlocal"}
_AT_START = {
    "x86": {"eflags": 0x202},
    "arm": {"c1_c0_2": 0xF << 20, "fpexc": 1 << 30, "cpsr": 0x10},  # the floating-point unit is on; user mode
    # The floating-point unit and UserLocal are on. So is ERL, without which `ll` looks in the processor's empty TLB.
    "mips": {"cp0_status": 1 << 29 | 1 << 2, "cp0_config3": 1 << 13},
}
FRESH_FLOATS = struct.pack("<H22xI132x", 0x37F, MXCSR_MASKS)
"""The x87 and MXCSR of a new program or a signal's handler, as `fxsave` stores them."""


class Saved(NamedTuple):
    registers: Registers
    pc: int


class Context:
    def __init__(self, processor: "Core", saved: Saved, segments: dict[int, int]) -> None:
        self.processor = processor
        self.registers, self.pc = saved  # `registers` is stale while the context is the processor's current one
        self.segments = segments  # i386: the base of each of the thread's entries in the GDT
        self.number = 0  # the core, for cpuid and rdtscp
        self.executed = self.clock_reads = 0  # in the latest batch
        self.fault: Fault | None = None
        self.trace = vec[i64](memoryview(np.zeros(BATCH_WORDS, np.int64)))  # type: ignore[arg-type]
        self.trace_address = host_address(memoryview(self.trace))
        self._family = processor.cpu.family
        self._stack_pointer = "sp" if self._family != "x86" else "rsp" if processor.cpu.word == 8 else "esp"

    def run(self, limit: int, cycle: int = 0, ordered: bool = True, exact: bool = False) -> Stop:
        """Runs a batch, up to the first end of a block at or past `limit` instructions.

        `cycle` is the time-stamp counter at its start. Unless `ordered`, it runs through locked instructions and clock
        reads. With `exact`, x86 code stops at the limit itself, which costs as much as decoding everything again.
        """
        return self.processor.run(self, limit, cycle, ordered, exact)

    def __getitem__(self, name: str) -> int:
        if name in ("pc", "rip", "eip"):
            return self.pc
        return self._engine().read(register_number(self._family, name))

    def __setitem__(self, name: str, value: int) -> None:
        if name in ("pc", "rip", "eip"):
            self.pc = value
        else:
            self._engine().write(register_number(self._family, name), value)

    def read(self, names: tuple[str, ...]) -> list[int]:
        """Any registers but the pc."""
        return self._engine().read_many(names)

    def read_vectors(self) -> list[int]:
        """An x86-64's XMM registers."""
        return [self._engine().read_wide(register_number(self._family, f"xmm{number}")) for number in range(16)]

    @property
    def sp(self) -> int:
        return self[self._stack_pointer]

    @sp.setter
    def sp(self, value: int) -> None:
        self[self._stack_pointer] = value

    def set_thread_pointer(self, address: int) -> None:
        self[_THREAD_POINTERS[self._family]] = address

    def set_segment(self, entry: int, base: int) -> None:
        self.segments[entry] = base
        self._engine()
        self.write_segments()
        for name in ("fs", "gs"):
            if (selector := self[name]) >> 3 == entry:
                self[name] = selector

    def write_segments(self) -> None:
        for entry in THREAD_SEGMENTS:
            descriptor = _descriptor(self.segments[entry], 3) if entry in self.segments else bytes(8)
            self.processor.space.write(GDT + 8 * entry, descriptor, need=0)

    def save(self) -> Saved:
        return Saved(self._engine().save(), self.pc)

    def fingerprint(self) -> bytes:
        """Of all its registers, to be compared with its earlier ones."""
        return self._engine().image(self.registers) + self.pc.to_bytes(8, "little")

    def restore(self, saved: Saved) -> None:
        self._engine().restore(saved.registers)
        self.pc = saved.pc

    def floats(self) -> bytes:
        """An x86-64's x87, MXCSR and XMM registers, as `fxsave` stores them."""
        vectors = b"".join(vector.to_bytes(16, "little") for vector in self.read_vectors())
        x87 = bytearray(self._engine().spare.x87)
        struct.pack_into("<I", x87, MXCSR_IN_IMAGE, self["mxcsr"])
        return (bytes(x87) + vectors).ljust(FXSAVE_BYTES, b"\0")

    def set_floats(self, image: bytes) -> None:
        """From such an image, which may end before the XMM registers."""
        _set_floats(engine := self._engine(), image)
        for number, words in zip(range(16), struct.iter_unpack("<2Q", image[X87_BYTES:]), strict=False):
            engine.write(register_number("x86", f"xmm{number}"), *words)

    def unmasked_flags(self, of_x87: bool) -> int:
        """The exceptions that the x87 or else MXCSR has flagged and does not mask."""
        control, status = struct.unpack_from("<HH", self._engine().spare.x87)
        return int(status & ~control if of_x87 else self["mxcsr"] & ~self["mxcsr"] >> 7) & MXCSR_FLAGS

    def close(self) -> None:
        if self.processor.current is self:
            self.processor.current = None

    def _engine(self) -> Unicorn:
        self.processor.switch_to(self)
        return self.processor.unicorn


class Core(ABC):
    """One set of real registers, which contexts take turns to use."""

    def __init__(self, cpu: Cpu, space: AddressSpace) -> None:
        self.cpu, self.space = cpu, space
        self.unicorn = Unicorn(cpu)
        self.current: Context | None = None

    @abstractmethod
    def run(self, context: Context, limit: int, cycle: int, ordered: bool, exact: bool) -> Stop:
        """As `Context.run`."""

    @abstractmethod
    def see_memory(self) -> None:
        """Brings Unicorn up to date with the address space."""

    def switch_to(self, context: Context) -> None:
        if context is not self.current:
            if self.current:
                self.unicorn.save(self.current.registers)
            self.unicorn.restore(context.registers)
            self.current = context
            if self.cpu == I386:
                context.write_segments()
        self.see_memory()

    def _reset(self) -> None:
        """Sets the registers as Linux leaves them for a new program."""
        family, engine = self.cpu.family, self.unicorn
        for name, value in _AT_START[family].items():
            engine.write(register_number(family, name), value)
        if family == "x86":
            _set_floats(engine, FRESH_FLOATS)
        if self.cpu == I386:
            self.space.map(GDT, PAGE, READ, name="[gdt]")
            self.space.write(GDT + 8 * _DATA_SEGMENT, _descriptor(0, 0), need=0)
            self.see_memory()
            engine.write(register_number(family, "gdtr"), 0, GDT, PAGE - 1)
            for name in ("ss", "ds", "es"):
                engine.write(register_number(family, name), 8 * _DATA_SEGMENT)


def _descriptor(base: int, privilege: int) -> bytes:
    """Of 4 GiB of writable data. It counts as accessed already, so that the processor need not write to it."""
    return struct.pack("<HHBBBB", 0xFFFF, base & 0xFFFF, base >> 16 & 0xFF, 0x93 | privilege << 5, 0xCF, base >> 24)


def _set_floats(engine: Unicorn, image: bytes) -> None:
    engine.spare.x87[:] = image[:X87_BYTES]
    engine.write(register_number("x86", "mxcsr"), *struct.unpack_from("<H", image, MXCSR_IN_IMAGE))
