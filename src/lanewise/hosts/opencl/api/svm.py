"""Coarse-grained shared virtual memory.

An allocation is a buffer without a handle. The device chooses its address, and the program maps the very same pages
there. So maps and unmaps move nothing, but have their usual costs and their meaning to the checks.
"""

import numpy as np

from lanewise.hosts.opencl.api import shadow, transfers
from lanewise.hosts.opencl.api.contexts import Context, Loan
from lanewise.hosts.opencl.api.kernels import Inside, Kernel
from lanewise.hosts.opencl.api.memory import KERNEL_ACCESS, READ_WRITE, Block, Buffer, Layout, Memory, check_flags
from lanewise.hosts.opencl.api.platform import require_opencl_3
from lanewise.hosts.opencl.api.queues import Queue, Work, command
from lanewise.hosts.opencl.api.transfers import Data
from lanewise.hosts.opencl.entry import MAX_LIST_LENGTH, Address, Bool, Uint, entry, read_list
from lanewise.hosts.opencl.objects import Thread
from lanewise.hosts.opencl.status import ApiError, Status, require, require_value
from lanewise.hosts.runtime.races import Races, Touch
from lanewise.hosts.transport.protocol import WORD
from lanewise.memory.host import round_up
from lanewise.memory.layout import PAGE
from lanewise.memory.slots import ALIGNMENT
from lanewise.model.errors import InputError

_FINE_GRAIN_FLAGS = 3 << 10
_POINTERS, _FINE_GRAIN_SYSTEM = 0x11B6, 0x11B7


class Allocation(Buffer):
    noun = "SVM allocation"

    def share(self, thread: Thread, alignment: int) -> None:
        simulator, storage = thread.simulator, self.storage
        self.is_shared, storage.is_alone = True, alignment > ALIGNMENT
        if simulator.checked:
            shadow.describe(self)
        with simulator.engines.between_launches(thread):
            wanted = self.addresses.of(storage)
            lead = wanted % PAGE
            start, pages = thread.channel.share(wanted - lead, round_up(lead + self.size, PAGE))
            require(start, Status.OUT_OF_HOST_MEMORY, "the program has no room for another mapping")
            self.host_start, storage.block = start + lead, pages[lead : lead + self.size]
            if self.host_start != wanted:  # The program has something else there, such as a sanitizer's shadow.
                self.addresses.forget(storage)
            try:
                self.addresses.of(storage, self.host_start)
            except InputError as error:
                raise ApiError(Status.OUT_OF_RESOURCES, str(error).rstrip("."), excused=True) from None

    def give_back_mapping(self, thread: Thread) -> None:
        lead = self.host_start % PAGE
        thread.channel.unshare(self.host_start - lead, round_up(lead + self.size, PAGE))


@entry("clSVMAlloc")
def allocate(thread: Thread, context: Context, flags: int, size: int, alignment: Uint) -> Address:
    require_opencl_3(thread, excused=True)
    if flags & _FINE_GRAIN_FLAGS:  # Programs ask in order to find out.
        raise ApiError(Status.INVALID_VALUE, "the device has only coarse-grained SVM", excused=True)
    require_value(not flags & ~KERNEL_ACCESS, f"{flags:#x} are not flags for SVM")
    check_flags(flags)
    largest = context.max_buffer_bytes
    require(0 < size <= largest, Status.INVALID_BUFFER_SIZE, f"the size is {size}, and must be from 1 to {largest}")
    require_value(alignment.bit_count() <= 1 and alignment <= PAGE, f"the alignment must be a power of two to {PAGE}")
    made = Allocation(thread, context, flags or READ_WRITE, size)
    made.references = 1
    try:
        made.initialize(thread, 0)
        made.share(thread, alignment)
    except Exception:
        made.release(thread)
        raise
    thread.process.shared.add(made.host_start, size, made)
    return made.host_start


def _around(thread: Thread, address: Address, reaches_end: bool = False) -> Memory | None:
    require_opencl_3(thread)
    shared = thread.process.shared
    found = shared.find(address) or (shared.find(address - 1) if reaches_end else None)
    return found if isinstance(found, Memory) else None


def _holder(
    thread: Thread, address: Address, invalid: Status = Status.INVALID_VALUE, reaches_end: bool = False
) -> Memory:
    if found := _around(thread, address, reaches_end):
        return found
    raise ApiError(invalid, f"{address:#x} is in no allocation of clSVMAlloc's, or that has been freed")


def _starting_at(thread: Thread, address: Address) -> Memory:
    found = _holder(thread, address)
    require_value(found.host_start == address, f"{address:#x} is not the start of its SVM allocation")
    return found


def _block(memory: Memory, address: Address, size: int) -> Block:
    return memory.block(Layout(address - memory.host_start), (size, 1, 1))


def _free(thread: Thread, memory: Memory) -> None:
    thread.process.shared.remove(memory.host_start)
    memory.release(thread)


@entry("clSVMFree")
def free(thread: Thread, context: Context, address: Address) -> None:
    if address:
        memory = _starting_at(thread, address)
        require(memory.context is context, Status.INVALID_CONTEXT, "the allocation belongs to another context")
        _free(thread, memory)


@command("clEnqueueSVMFree", 0x1209)
def enqueue_free(thread: Thread, queue: Queue, count: Uint, listed: Address, function: Address, data: Address) -> Work:
    require_opencl_3(thread)
    addresses = read_list(thread, count, listed)
    if not function:
        freed = [_starting_at(thread, address) for address in addresses if address]

        def free_all(thread: Thread) -> int:
            for memory in filter(lambda each: each.references, freed):
                _free(thread, memory)
            return 0

        return Work(free_all, freed, touches=lambda races: [each.whole.touch(races, writes=True) for each in freed])

    def call_back(thread: Thread) -> int:
        copy = thread.channel.allocate(WORD.size * max(count, 1))
        require(copy, Status.OUT_OF_HOST_MEMORY, "the program has no memory left for the list")
        thread.channel.write_words(copy, *addresses)
        thread.channel.confirm()
        thread.post((function, queue.handle, count, copy, data), Loan(copy, queue))
        return 0

    thread.process.expects_callbacks = True
    return Work(call_back)


@command("clEnqueueSVMMemcpy", 0x120A)
def copy(thread: Thread, queue: Queue, blocking: Bool, target: Data, source: Data, size: int) -> Work:
    """Either side may be ordinary memory."""
    written, read = _around(thread, target), _around(thread, source)
    require(abs(target - source) >= size, Status.MEM_COPY_OVERLAP, "the source and the destination overlap")
    if not size:
        return Work(blocking=blocking)
    if written and read:
        return transfers.copy(_block(read, source, size), _block(written, target, size))._replace(blocking=blocking)
    if written:
        return transfers.write(_block(written, target, size), Layout(source), blocking)
    if read:
        return transfers.read(_block(read, source, size), Layout(target), blocking)

    def within_host(thread: Thread) -> int:
        for start in (source, target):
            thread.uses_programs_memory(start, start + size)
        thread.channel.read_rows(source, content := np.empty(size, np.uint8).data)
        thread.channel.write(target, content)
        thread.channel.confirm()
        return thread.simulator.engines.move_within(2 * size, "cpu")

    def touches(races: Races) -> list[Touch]:
        return [Layout(start).touch(races, (size, 1, 1), writes=start == target) for start in (source, target)]

    return Work(within_host, blocking=blocking, touches=touches)


@command("clEnqueueSVMMemFill", 0x120B)
def fill(thread: Thread, queue: Queue, address: Data, pattern: Data, period: int, size: int) -> Work:
    memory = _holder(thread, address)
    return transfers.fill_with_pattern(thread, memory, pattern, period, address - memory.host_start, size)


@command("clEnqueueSVMMap", 0x120C)
def map_range(thread: Thread, queue: Queue, blocking: Bool, flags: int, address: Data, size: int) -> Work:
    return transfers.map_block(thread, _block(_holder(thread, address), address, size), flags, blocking)


@command("clEnqueueSVMUnmap", 0x120D)
def unmap(thread: Thread, queue: Queue, address: Data) -> Work:
    return transfers.unmap(thread, queue, _holder(thread, address), address)


@command("clEnqueueSVMMigrateMem", 0x120E)
def migrate(thread: Thread, queue: Queue, count: Uint, listed: Address, sizes: Address, flags: int) -> Work:
    require_opencl_3(thread)
    addresses, blocks = read_list(thread, count, listed), []
    for address, size in zip(addresses, read_list(thread, count, sizes) if sizes else [0] * count, strict=True):
        memory = _holder(thread, address)
        blocks.append(_block(memory, address, size) if size else memory.whole)
    return transfers.migrate_blocks(queue, blocks, flags)


@entry("clSetKernelArgSVMPointer")
def set_argument(thread: Thread, kernel: Kernel, index: Uint, address: Address) -> None:
    require_opencl_3(thread)
    parameter, invalid = kernel.parameter(index), Status.INVALID_ARG_VALUE
    reason = f"argument {index} ({parameter.name}) of {kernel.code.name} is no pointer to global or constant memory"
    require(parameter.kind == "global_buffer", invalid, reason)
    memory = _holder(thread, address, invalid, reaches_end=True) if address else None
    kernel.values[index] = Inside(memory, address - memory.host_start) if memory else None


@entry("clSetKernelExecInfo")
def set_execution_info(thread: Thread, kernel: Kernel, name: Uint, size: int, address: Address) -> None:
    require_opencl_3(thread)
    if name == _FINE_GRAIN_SYSTEM:
        require_value(address and size == 4, "CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM takes a cl_bool")
        is_wanted = any(thread.channel.read(address, size))
        require(not is_wanted, Status.INVALID_OPERATION, "the device has no fine-grained system SVM")
        return
    require_value(name == _POINTERS, f"{name:#x} is nothing that a kernel can be told")
    count, rest = divmod(size, WORD.size)
    require_value(not rest and count <= MAX_LIST_LENGTH and (address or not size), "the list of pointers is malformed")
    addresses = filter(None, thread.channel.read_words(address, count) if count else ())
    kernel.reached = [*dict.fromkeys(_holder(thread, each, reaches_end=True) for each in addresses)]
