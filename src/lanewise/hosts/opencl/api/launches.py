"""Commands that run kernels."""

from dataclasses import dataclass, field
from functools import lru_cache, partial
from math import prod

import numpy as np
from numpy.typing import NDArray

from lanewise import compiler
from lanewise.hosts.opencl.addresses import overlay
from lanewise.hosts.opencl.api import shadow
from lanewise.hosts.opencl.api.contexts import Resource
from lanewise.hosts.opencl.api.images import Image
from lanewise.hosts.opencl.api.kernels import Inside, Kernel, Value, max_group_size
from lanewise.hosts.opencl.api.memory import Layout, Memory
from lanewise.hosts.opencl.api.platform import Device
from lanewise.hosts.opencl.api.queues import RANGE, TASK, Queue, Work, command
from lanewise.hosts.opencl.entry import Address, Uint
from lanewise.hosts.opencl.objects import Thread
from lanewise.hosts.opencl.simulator import Simulator
from lanewise.hosts.opencl.status import ApiError, Status, require
from lanewise.hosts.runtime.changes import changes
from lanewise.hosts.runtime.races import Races, Touch
from lanewise.machines.catalogue import advice_on_local_memory
from lanewise.memory.space import overlapping
from lanewise.model.launch import Argument, Buffer, NDRange, Pointer, Size
from lanewise.model.result import Result
from lanewise.system.geometry import MAX_WORK_ITEMS, spelled
from lanewise.system.pointers import follows_stored_pointers, stores_pointers
from lanewise.system.streams import Launch

_USUAL_GROUP_SIZE = 256


@command("clEnqueueNDRangeKernel", RANGE)
def enqueue_range(
    thread: Thread, queue: Queue, kernel: Kernel, dimensions: Uint, offsets: Address, sizes: Address, parts: Address
) -> Work:
    require(1 <= dimensions <= 3, Status.INVALID_WORK_DIMENSION, "work_dim must be 1, 2 or 3")
    may_be_empty = thread.simulator.has_opencl_3
    require(sizes or may_be_empty, Status.INVALID_GLOBAL_WORK_SIZE, "no global size is given")

    def read(address: Address, rest: int) -> Size:
        x, y, z, *_ = *(thread.channel.read_words(address, dimensions) if address else ()), rest, rest, rest
        return x, y, z

    whole, offset, device = read(sizes, 1), read(offsets, 0), queue.device
    if may_be_empty and not (sizes and all(whole)):
        queue.check_context(kernel)
        return Work()
    if not all(whole) or max(whole) > device.family.abi.max_global_size or prod(whole) > MAX_WORK_ITEMS:
        reason = f"the global size {spelled(whole)} has a 0, a dimension of 2^32 or more, or a product above 2^48"
        raise ApiError(Status.INVALID_GLOBAL_WORK_SIZE, reason)
    reachable = all(start + size <= 1 << 64 for start, size in zip(offset, whole, strict=True))
    require(reachable, Status.INVALID_GLOBAL_OFFSET, "the offset and the global size together overflow a size_t")
    if parts:
        part = read(parts, 1)
    else:
        queue.check_context(kernel)
        most = min(_USUAL_GROUP_SIZE, max_group_size(code := kernel.code_for(device), device))
        part = code.info.required_group_size or choose_local_size(whole, most, device.wavefront_size_of(code.info))
    return _launch(thread, queue, kernel, NDRange(whole, part, offset, dimensions))


@command("clEnqueueTask", TASK)
def enqueue_task(thread: Thread, queue: Queue, kernel: Kernel) -> Work:
    return _launch(thread, queue, kernel, NDRange((1, 1, 1), (1, 1, 1), dimensions=1))


@lru_cache(maxsize=256)
def choose_local_size(whole: Size, most: int, lanes: int) -> Size:
    """The largest that divides the global size, in whole wavefronts if possible, and long in the first dimension."""
    shapes: list[tuple[int, ...]] = [()]
    for size in whole:
        divisors = [part for part in range(1, most + 1) if size % part == 0]
        shapes = [(*shape, part) for shape in shapes for part in divisors if prod(shape) * part <= most]
    x, y, z = max(shapes, key=lambda shape: (prod(shape) % lanes == 0, prod(shape), shape))
    return x, y, z


def _check_groups(code: compiler.Kernel, device: Device, ndrange: NDRange) -> None:
    whole, part, info = ndrange.global_size, ndrange.local_size, code.info
    status, most = Status.INVALID_WORK_GROUP_SIZE, max_group_size(code, device)
    if info.required_group_size not in (None, part):
        problem = f"is not the kernel's reqd_work_group_size{info.required_group_size}"
    elif not all(part) or (info.uniform_groups and any(size % step for size, step in zip(whole, part, strict=True))):
        problem = f"does not divide the global size {spelled(whole)}"
    elif max(part) > device.machine.gpu.max_group_size:
        status, problem = Status.INVALID_WORK_ITEM_SIZE, f"has a dimension above {device.machine.gpu.max_group_size}"
    elif ndrange.group_size > most:
        problem = f"makes work-groups of more than {most}"
    else:
        return
    raise ApiError(status, f"the local size {spelled(part)} {problem}")


def _launch(thread: Thread, queue: Queue, kernel: Kernel, ndrange: NDRange) -> Work:
    queue.check_context(kernel)
    parameters = (code := kernel.code_for(queue.device)).info.parameters
    if len(kernel.values) < len(parameters):
        missing = ", ".join(
            each.name or str(index) for index, each in enumerate(parameters) if index not in kernel.values
        )
        raise ApiError(Status.INVALID_KERNEL_ARGS, f"these arguments of {code.name} are not set: {missing}")
    _check_groups(code, queue.device, ndrange)
    if (needed := kernel.local_bytes(code)) > (limit := queue.device.machine.gpu.max_local_bytes):
        advice = advice_on_local_memory(needed, queue.device.machine.name)
        reason = f"{code.name} needs {needed} bytes of local memory, and has {limit}.{advice}"
        raise ApiError(Status.OUT_OF_RESOURCES, reason.rstrip("."))
    values = [kernel.values[index] for index in range(len(parameters))]
    if claims := queue.device.claims:
        constants = (value for each, value in zip(parameters, values, strict=True) if each.address_space == "constant")
        needed = sum(value.size for value in constants if isinstance(value, Memory))
        reason = f"{code.name} needs {needed} bytes of constant memory, and has {claims.constant_bytes}"
        require(needed <= claims.constant_bytes, Status.OUT_OF_RESOURCES, reason)
    if not thread.simulator.checked:  # The checks find those themselves.
        values += [each for each in kernel.reached if not each.ended]
    given = (*(value.memory if isinstance(value, Inside) else value for value in values), *kernel.reached)
    objects = list(dict.fromkeys(each for each in given if isinstance(each, Memory) and not each.ended))
    if stores_pointers(code):
        _expose(thread, objects)
    roots = [each.root for each in objects + _reached_indirectly(thread, code, queue, objects) if _is_hosts(each)]
    # Each launch works on a copy of that memory, which a second launch would overwrite as it starts.
    launch = Launch(code, ndrange, queue.device.name, [range(it.host_start, it.host_start + it.size) for it in roots])
    run = _Run(queue, launch, values, objects, [kernel.program, *objects])
    touches = partial(_touches, thread.simulator, code)
    return Work(run.start, run.uses, launch=launch, conclude=run.conclude, touches=touches)


def _is_hosts(memory: Memory) -> bool:
    return memory.mirrors_host


def _touches(simulator: Simulator, code: compiler.Kernel, races: Races) -> list[Touch]:
    """Of the launch that has just ended."""
    return [
        memory.touch(races, ranges, writes, "" if each.parameter is None else code.info.parameters[each.parameter].name)
        for each in simulator.owner.device.touched
        if isinstance(memory := each.buffer.owner, Memory) and not memory.ended
        for ranges, writes in ((each.read, False), (each.written, True))
    ]


def _place(simulator: Simulator, memory: Memory) -> Pointer | Buffer | None:
    """A kernel does not keep its arguments alive. Without checks, one that has been released is a null pointer."""
    if simulator.checked:
        return shadow.as_buffer(memory)
    return None if memory.ended else Pointer(simulator.addresses.of(memory.storage))


def _place_of(simulator: Simulator, value: Memory | Inside) -> Pointer | Buffer | None:
    """A buffer over SVM has the addresses that the program knows it by."""
    if isinstance(value, Memory):
        if not value.is_shared or value.ended or isinstance(value, Image):
            return _place(simulator, value)
        value = Inside(value.root, value.origin)
    place = _place(simulator, value.memory)
    return Pointer(place.address + value.offset) if isinstance(place, Pointer) else place


def _expose(thread: Thread, objects: list[Memory]) -> None:
    """A kernel may store their addresses. Later launches need to know only some, since the device finds the rest."""
    owner = thread.simulator.owner
    needs_all = owner.devices != ("gpu",) or owner.device.plugins  # for the CPU's copies, and to tell parts apart
    buffers = (each for each in objects if not isinstance(each, Image))
    thread.process.exposed.update((each, None) for each in buffers if needs_all or _is_hosts(each))


def _reached_indirectly(thread: Thread, code: compiler.Kernel, queue: Queue, objects: list[Memory]) -> list[Memory]:
    """The other exposed buffers that stored pointers may lead the kernel to."""
    exposed = thread.process.exposed
    if not exposed or not follows_stored_pointers(code):
        return []
    return [it for it in exposed if isinstance(it, Memory) and it.context is queue.context and it not in objects]


def _overlay_host_memory(objects: list[Memory]) -> None:
    """Objects that were made over the same memory of the program's get one copy of it."""
    roots = dict.fromkeys(memory.root for memory in objects)
    for group in overlapping(roots, lambda root: (root.host_start, root.host_start + root.size)):
        overlay({root.storage: root.host_start for root in group})


def _argument(memory: Memory | Inside, place: Pointer | Buffer | None) -> Argument:
    return memory.as_argument(place) if isinstance(memory, Image) and place is not None else place


def _write_back_changes(thread: Thread, memory: Memory, before: NDArray[np.uint8]) -> None:
    new = memory.whole.view.ravel()
    for start, differs in changes(before.ravel(), new):
        block, span = memory.block(Layout(start), (len(differs), 1, 1)), new[start : start + len(differs)]
        if thread.process.submitter.may_overlap and not differs.all():  # The rest may be mapped on another queue.
            written = span.copy()
            block.before_reading(thread)
            np.copyto(span, written, where=differs)
        block.after_writing(thread)


@dataclass
class _Run:
    queue: Queue
    launch: Launch
    values: list[Value]
    objects: list[Memory]
    uses: list[Resource]  # They are held until the command is over.
    before: dict[Memory, NDArray[np.uint8]] = field(
        default_factory=dict
    )  # the program's memory, as the kernel found it

    def start(self, thread: Thread) -> int:
        simulator, device, objects = thread.simulator, self.queue.device, self.objects
        # The fused device pays for its own copies.
        moving = sum(memory.move_to(thread, device.home) for memory in objects if device.name != "fused")
        others = _reached_indirectly(thread, self.launch.kernel, self.queue, objects)
        for memory in others:
            memory.hold()
            self.uses.append(memory)
        if in_hosts := [*filter(_is_hosts, objects + others)]:
            _overlay_host_memory(in_hosts)
        for memory in in_hosts:
            memory.whole.before_reading(thread)
            self.before[memory] = memory.whole.view.copy()
        simulator.addresses.unmap_forgotten()
        values = (
            self.values if simulator.checked else self.values + others
        )  # The checks keep track of those themselves.
        places = {value: _place_of(simulator, value) for value in values if isinstance(value, Memory | Inside)}
        self.launch.arguments = [_argument(it, places[it]) if isinstance(it, Memory | Inside) else it for it in values]
        return moving

    def conclude(self, thread: Thread, result: Result) -> None:
        for memory, old in self.before.items():
            _write_back_changes(thread, memory, old)
        if result.stop:
            raise ApiError(Status.OUT_OF_RESOURCES, result.stop.message.rstrip("."), excused=True)
