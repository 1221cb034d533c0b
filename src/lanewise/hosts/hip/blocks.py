"""The memory that a program allocates or registers, whatever call it uses."""

import ctypes
from collections.abc import Callable
from itertools import count
from typing import Literal

import numpy as np

from lanewise.hosts.runtime.directory import Directory
from lanewise.hosts.runtime.processes import Simulator, Thread
from lanewise.hosts.runtime.races import Races, Region
from lanewise.hosts.runtime.stacks import Stack
from lanewise.memory.allocation import Allocation
from lanewise.memory.host import Bytes, address_of, round_up
from lanewise.memory.layout import PAGE
from lanewise.model.findings import ApiCall, CheckFinding, place_of
from lanewise.report.phrases import counted
from lanewise.system.hazards import History

Kind = Literal["device", "array", "variable", "pinned", "managed", "registered"]


class Block:
    """The program and the device share the very pages of one that is mapped. Of a registered one each has a copy."""

    def __init__(self, blocks: "Blocks", kind: Kind, allocation: Allocation, start: int = 0, size: int = -1) -> None:
        """It may be a part of the allocation. The program knows a registered one by its own `start` too."""
        self._blocks, self.kind, self.allocation = blocks, kind, allocation
        self.start = start or allocation.address
        self.size = allocation.size if size < 0 else size
        self.address = allocation.address if kind == "registered" else self.start  # on the device
        self.offset = self.address - allocation.address
        self.number = next(blocks.numbers)
        self.flags = 0
        self.is_mapped = self.is_freed = False
        self.is_spoken_for = False  # The program is not to free it, because something else will.
        self.keepers = 0  # graphs that allocate it at each launch, so that it must keep its addresses
        self.is_given_back = False  # whether only they do
        self.function = ""  # that made it
        self.stack: Stack = tuple
        self.on_free: Callable[[], None] = lambda: None
        self.notes: dict[str, object] = {}  # what the program has said of it
        self.untouched = np.zeros(0, np.intp)  # under checks: mapped pages that nobody has used yet
        self.enlist()

    @property
    def is_hosts(self) -> bool:
        """Whether it lies on the host's side of the link."""
        return self.kind in ("pinned", "registered")

    def offset_of(self, address: int) -> int:
        return address - (self.start if 0 <= address - self.start < self.size else self.address)

    @property
    def data(self) -> Bytes:
        return self.allocation.data[self.offset : self.offset + self.size]

    @property
    def undefined(self) -> Bytes | None:
        self.notice_host()
        whole = self.allocation.undefined
        return None if whole is None else whole[self.offset : self.offset + self.size]

    def notice_host(self) -> None:
        """The program's stores cannot be seen, but Linux knows which pages exist. All of those count as written."""
        if not len(self.untouched) or (undefined := self.allocation.undefined) is None:
            return
        lead = address_of(self.allocation.data) % PAGE
        exists = np.ones(-(-(lead + self.size) // PAGE), np.uint8)
        arguments = address_of(self.allocation.data) - lead, lead + self.size, address_of(exists)
        ctypes.CDLL(None).mincore(*map(ctypes.c_void_p, arguments))
        is_new = exists[self.untouched] & 1 == 1
        new, self.untouched = self.untouched[is_new], self.untouched[~is_new]
        for run in np.split(new, np.flatnonzero(np.diff(new) > 1) + 1) if len(new) else ():
            undefined[max(run[0] * PAGE - lead, 0) : (run[-1] + 1) * PAGE - lead] = 0

    def enlist(self) -> None:
        """The program may name it."""
        for start in {self.start, self.address}:
            if self._blocks.find(start) is not self:
                self._blocks.add(start, max(self.size, 1), self)

    def unlist(self) -> None:
        """The program may no longer name it."""
        for start in {self.start, self.address}:
            if self._blocks.find(start) is self:
                self._blocks.remove(start)

    def free(self, thread: Thread | None = None) -> None:
        """The caller has the device. Without a thread, the program has ended or never had it mapped."""
        blocks, lead = self._blocks, self.start % PAGE
        self.is_given_back = True
        if self.is_freed or self.keepers:
            return
        if thread and self in blocks.of_host:
            thread.uses_programs_memory(self.start, self.start + self.size)
            if self.is_mapped:
                thread.channel.unshare(self.start - lead, round_up(lead + self.size, PAGE))
        self.is_freed = True
        self.unlist()
        blocks.of_host.pop(self, None)
        blocks.regions.pop(self.allocation.address, None)
        blocks.simulator.site.part_lines(self)
        if self.kind != "variable":
            memory = blocks.simulator.owner.device.memory
            memory.free(self.allocation.address)
            memory.available -= self.size * self.is_hosts
        self.on_free()


class Blocks(Directory[Block]):
    """Those of a process, by the addresses that it knows."""

    def __init__(self, simulator: Simulator) -> None:
        super().__init__()
        self.simulator = simulator
        self.numbers = count(1)
        self.of_host: dict[Block, None] = {}  # those that the program can use directly
        self.regions: dict[int, Region] = {}  # by allocation, if races are looked for

    def region_of(self, races: Races, allocation: Allocation) -> Region:
        """Where the program can use it, its history is that of the program's own memory."""
        if allocation.address not in self.regions:
            block = self.find(allocation.address)
            name = allocation.noun
            if block and block in self.of_host:
                region = Region(races.host.history, name, block.start, block.size, True, block.is_mapped)
            else:
                region = Region(History(), name, 0, allocation.size)
            self.regions[allocation.address] = region
        return self.regions[allocation.address]

    def report_leaks(self) -> None:
        """One finding for each place in the program."""
        places: dict[object, list[Block]] = {}
        for block in self:
            if block.function and not block.is_spoken_for and block.kind != "registered":
                places.setdefault((block.function, block.stack()), []).append(block)
        for blocks in places.values():
            function, stack, size = blocks[0].function, blocks[0].stack(), sum(block.size for block in blocks)
            amount = counted(size, "byte") + f" in {len(blocks):,} allocations" * (len(blocks) > 1)
            message, call = (
                f"the program never frees {amount} from {function}.",
                ApiCall(function, "allocation", stack=stack),
            )
            self.simulator.owner.found(
                CheckFinding("leak", message, *place_of(stack), function, cause="leak", calls=(call,))
            )
