"""Runs a thread ahead to see what it would do, and changes nothing of its process."""

import numpy as np

from lanewise.cpu.engine.memory import PAGE, WRITE, AddressSpace
from lanewise.cpu.engine.processor import Processor
from lanewise.cpu.kinds import Cpu


class Rehearsal:
    """A processor of its own, to which the memory is read-only until a page has been copied."""

    def __init__(self, cpu: Cpu, real: AddressSpace, traced: bool = False) -> None:
        self.space, self._real = AddressSpace(), real
        for region in real.regions:
            if size := region.usable_end - region.start:
                # As the memory of an array, it is not given back to the system when we unmap it.
                data = np.frombuffer(region.data, np.uint8).data
                self.space.map(region.start, size, region.protection & ~WRITE, data)
        self.processor = Processor(cpu, self.space, traced)
        self.copies: dict[int, memoryview] = {}  # by page

    def copy_page(self, address: int) -> bool:
        """After a write there has failed. Returns whether it is worth trying again."""
        page = address & -PAGE
        region = self._real.region_at(page)
        if page in self.copies or not (region and region.protection & WRITE and page < region.usable_end):
            return False
        self.copies[page] = np.frombuffer(self._real.read(page, PAGE), np.uint8).copy().data
        self.space.map(page, PAGE, region.protection, self.copies[page])
        return True

    def close(self) -> None:
        self.processor.close()
