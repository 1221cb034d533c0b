"""The memory that a program allocates or registers, whatever call it uses."""

import ctypes
import os
from collections.abc import Callable
from typing import Literal

import numpy as np

from lanewise.hosts.hip.errors import HipError, require
from lanewise.hosts.hip.objects import Process, Thread
from lanewise.hosts.runtime.races import Races, Region
from lanewise.hosts.runtime.stacks import Stack
from lanewise.memory.allocation import Allocation
from lanewise.memory.host import Bytes, address_of, round_up
from lanewise.memory.layout import PAGE
from lanewise.model.errors import InputError
from lanewise.model.findings import ApiCall, CheckFinding, place_of
from lanewise.report.phrases import counted
from lanewise.system.hazards import History

Kind = Literal["device", "array", "variable", "pinned", "managed", "registered"]
_HOST_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


class Block:
    """The program and the device share the very pages of one that is mapped. Of a registered one each has a copy."""

    def __init__(self, process: Process, kind: Kind, allocation: Allocation, start: int = 0, size: int = -1) -> None:
        """It may be a part of the allocation. The program knows a registered one by its own `start` too."""
        self.kind, self.allocation = kind, allocation
        self.start = start or allocation.address
        self.size = allocation.size if size < 0 else size
        self.address = allocation.address if kind == "registered" else self.start  # on the device
        self.offset = self.address - allocation.address
        self.number = next(process.handles)
        self.flags = 0
        self.is_mapped = self.is_lasting = False  # The latter is the program's for as long as it runs.
        self.function = ""  # that made it
        self.stack: Stack = tuple
        self.on_free: Callable[[], None] = lambda: None
        self.notes: dict[str, object] = {}  # what the program has said of it
        self.untouched = np.zeros(0, np.intp)  # under checks: mapped pages that nobody has used yet
        for start in {self.start, self.address}:
            process.blocks.add(start, max(self.size, 1), self)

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

    def unlist(self, process: Process) -> None:
        """The program may no longer name it."""
        for start in {self.start, self.address}:
            if process.blocks.find(start) is self:
                process.blocks.remove(start)

    def free(self, thread: Thread) -> None:
        """It has the device."""
        if self in thread.process.hosts_blocks:
            thread.uses_programs_memory(self.start, self.start + self.size)
            if self.is_mapped:
                thread.channel.unshare(self.start - self.start % PAGE, round_up(self.start % PAGE + self.size, PAGE))
        self.destroy(thread.process)

    def destroy(self, process: Process) -> None:
        self.unlist(process)
        process.hosts_blocks.pop(self, None)
        process.regions.pop(self.allocation.address, None)
        process.simulator.site.part_lines(self)
        if self.kind != "variable" and not self.notes.get("is freed"):
            self.notes["is freed"] = True
            process.memory.free(self.allocation.address)
            process.memory.available -= self.size * self.is_hosts
            self.on_free()


def allocate(thread: Thread, kind: Kind, size: int, flags: int = 0, start: int = 0) -> Block:
    """Where the host and the GPU have one memory, the program can use all that it allocates."""
    process, simulator, memory = thread.process, thread.simulator, thread.process.memory
    is_mapped = kind in ("pinned", "managed") or (kind == "device" and simulator.machine.host_link.zero_copy)
    is_hosts = kind in ("pinned", "registered")
    room = _HOST_BYTES if is_hosts else min(memory.available, simulator.machine.memory.max_buffer_bytes)
    require(size <= room, f"{size:,} bytes are asked for, and there is room for {room:,}", "hipErrorOutOfMemory")
    with simulator.engines.between_launches(thread):
        memory.available += size * is_hosts  # The host's memory is not the device's.
        try:
            allocation = memory.allocate(size, may_pool=not is_mapped)
            allocation = _mapped(thread, allocation) if is_mapped else allocation
        except InputError as error:
            memory.available -= size * is_hosts
            raise HipError("hipErrorOutOfMemory", str(error).rstrip(".")) from None
    block = Block(process, kind, allocation, start)
    block.flags, block.is_mapped, block.function, block.stack = flags, is_mapped, thread.function, thread.stack()
    if is_mapped or start:
        process.hosts_blocks[block] = None
        if simulator.machine.host_link.zero_copy:
            simulator.site.join_lines(block, process, block.start, size, lambda: block.address)
    if allocation.undefined is not None:
        block.untouched = np.arange(-(-(block.start % PAGE + size) // PAGE) * is_mapped)
        allocation.undefined[: size * bool(start)] = 0
    return block


def _mapped(thread: Thread, allocation: Allocation) -> Allocation:
    memory, size, lead = thread.process.memory, allocation.size, allocation.address % PAGE
    start, pages = thread.channel.share(allocation.address - lead, round_up(lead + size, PAGE))
    if start + lead != allocation.address:  # The program has something else there, such as a sanitizer's shadow.
        memory.free(allocation.address)
        if not start:
            raise InputError("the program has no room for another mapping")
        allocation = memory.allocate(size, at=start + lead)
    return memory.move(allocation.address, pages[lead : lead + size])


def block_starting_at(thread: Thread, address: int, *kinds: Kind) -> Block:
    block = thread.process.blocks.find(address)
    if not block:
        raise HipError("hipErrorInvalidValue", f"{address:#x} is in no allocation of HIP's, or that has been freed")
    origin = f"the {counted(block.size, 'byte')} from {block.function or 'a symbol'}"
    require(block.start == address, f"{address:#x} is {block.offset_of(address):,} bytes into {origin}")
    require(block.kind in kinds and not block.is_lasting, f"this call does not take {origin}")
    return block


def region_of(process: Process, races: Races, allocation: Allocation) -> Region:
    """Where the program can use it, its history is that of the program's own memory."""
    if allocation.address not in process.regions:
        block = process.blocks.find(allocation.address)
        name = f"the {block.kind} memory at {block.start:#x}" if block and block.function else allocation.noun
        if block in process.hosts_blocks and block:
            region = Region(races.host.history, name, block.start, block.size, True, block.is_mapped)
        else:
            region = Region(History(), name, 0, allocation.size)
        process.regions[allocation.address] = region
    return process.regions[allocation.address]


def report_leaks(process: Process) -> None:
    """One finding for each place in the program."""
    places: dict[object, list[Block]] = {}
    for block in dict.fromkeys(process.blocks):
        if block.function and not block.is_lasting and block.kind != "registered":
            places.setdefault((block.function, block.stack()), []).append(block)
    for blocks in places.values():
        function, stack, size = blocks[0].function, blocks[0].stack(), sum(block.size for block in blocks)
        amount = counted(size, "byte") + f" in {len(blocks):,} allocations" * (len(blocks) > 1)
        message, call = (
            f"the program never frees {amount} from {function}.",
            ApiCall(function, "allocation", stack=stack),
        )
        process.simulator.owner.found(
            CheckFinding("leak", message, *place_of(stack), function, cause="leak", calls=(call,))
        )
