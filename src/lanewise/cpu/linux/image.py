"""A program in memory, and the processor that runs it. Threads share one, and so do the two sides of a vfork."""

import errno
from functools import cached_property

from lanewise.cpu.engine.memory import PAGE, AddressSpace
from lanewise.cpu.engine.processor import Processor
from lanewise.cpu.linux.abis import Abi
from lanewise.cpu.linux.files import fail

LOWEST = 0x1_0000  # Nothing is mapped below this, so that a null pointer faults.


def whole_pages(size: int) -> int:
    return size + -size % PAGE


class Image:
    def __init__(self, number: int, abi: Abi, space: AddressSpace | None = None) -> None:
        self.id = number
        self.abi = abi
        self.space = space or AddressSpace()
        self.path = b""
        self.arguments: list[bytes] = []
        self.heap_start = self.heap_end = 0
        self.mappings_top = abi.top
        self.users = 0

    @cached_property
    def processor(self) -> Processor:
        return Processor(self.abi.cpu, self.space)

    def fork(self, number: int) -> "Image":
        child = Image(number, self.abi, self.space.fork())
        child.path, child.arguments, child.mappings_top = self.path, self.arguments, self.mappings_top
        child.heap_start, child.heap_end = self.heap_start, self.heap_end
        return child

    def leave(self) -> None:
        self.users -= 1
        if not self.users:
            self.processor.close()

    def find_room(self, size: int) -> int:
        return self.space.find_free(size, LOWEST, self.mappings_top) or fail(errno.ENOMEM)

    def describe_mappings(self) -> str:
        """As /proc/self/maps has them."""
        lines = []
        for region in self.space.regions:
            rights = "".join(letter if region.protection >> bit & 1 else "-" for bit, letter in enumerate("rwx"))
            rights += "s" if region.shared else "p"
            lines.append(f"{region.start:08x}-{region.end:08x} {rights} {region.offset:08x} 00:00 0 {region.name}\n")
        return "".join(lines)
