"""Memory objects: what buffers and images share, and buffers themselves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanewise.hosts.opencl.addresses import Storage
from lanewise.hosts.opencl.api.contexts import Context, Resource, as_given, checked_properties
from lanewise.hosts.opencl.api.platform import BASE_ALIGNMENT, Device, since_1_2
from lanewise.hosts.opencl.entry import Address, Answers, Properties, Uint, counted, entry, query, uint
from lanewise.hosts.opencl.objects import Thread
from lanewise.hosts.opencl.status import Status, require, require_value
from lanewise.hosts.runtime.races import MemoryHistory, Races, Region, Touch
from lanewise.memory.sparse import never_written
from lanewise.model.launch import DeviceName, Size
from lanewise.system.engines import Direction
from lanewise.system.hazards import History, Ranges
from lanewise.system.ordering import Frontier, Operation

READ_WRITE, WRITE_ONLY, READ_ONLY, USE_HOST_PTR, ALLOC_HOST_PTR, COPY_HOST_PTR = (1 << bit for bit in range(6))
HOST_WRITE_ONLY, HOST_READ_ONLY, HOST_NO_ACCESS = (1 << bit for bit in range(7, 10))
KERNEL_ACCESS = READ_WRITE | WRITE_ONLY | READ_ONLY
_HOST_ACCESS = HOST_WRITE_ONLY | HOST_READ_ONLY | HOST_NO_ACCESS
_PLACEMENT = USE_HOST_PTR | ALLOC_HOST_PTR | COPY_HOST_PTR
_EXCLUSIVE = (KERNEL_ACCESS, _HOST_ACCESS, USE_HOST_PTR | ALLOC_HOST_PTR, USE_HOST_PTR | COPY_HOST_PTR)
_REGION = 0x1220  # CL_BUFFER_CREATE_TYPE_REGION


class Layout(NamedTuple):
    """Where a block of bytes starts, and how far apart its rows and slices are."""

    start: int
    row_pitch: int = 0
    slice_pitch: int = 0

    @classmethod
    def pitched(cls, start: int, row_pitch: int, slice_pitch: int, extent: Size, invalid: Status) -> "Layout":
        """A pitch of 0 leaves no gaps."""
        row_pitch = row_pitch or extent[0]
        slice_pitch = slice_pitch or row_pitch * extent[1]
        require(row_pitch >= extent[0] and slice_pitch >= row_pitch * extent[1], invalid, "a pitch is too small")
        return cls(start, row_pitch, slice_pitch)

    def at(self, origin: Size) -> "Layout":
        x, y, z = origin
        return self._replace(start=self.start + x + y * self.row_pitch + z * self.slice_pitch)

    def end(self, extent: Size) -> int:
        width, rows, slices = extent
        return self.start + (slices - 1) * self.slice_pitch + (rows - 1) * self.row_pitch + width

    def ranges(self, extent: Size) -> Ranges:
        width, rows, slices = extent
        if self.end(extent) - self.start == width * rows * slices:
            return np.array([[self.start, self.end(extent)]])
        starts = np.add.outer(np.arange(slices) * self.slice_pitch, np.arange(rows) * self.row_pitch)
        return np.asarray(starts.reshape(-1, 1) + np.array([self.start, self.start + width]))

    def touch(self, races: Races, extent: Size, writes: bool) -> Touch:
        """Of the program's memory."""
        return Touch(races.host, self.ranges(extent), writes)


class Memory(Resource):
    """With CL_MEM_USE_HOST_PTR the program's memory holds the truth, and `storage` is a copy for each command."""

    noun, invalid = "memory object", Status.INVALID_MEM_OBJECT
    type: int

    def __init__(
        self, thread: Thread, context: Context, flags: int, size: int, parent: "Memory | None" = None, offset: int = 0
    ) -> None:
        self.storage: Storage = _part(thread, parent, offset, size) if parent else _allocate(thread, size)
        self.storage.is_alone |= not isinstance(self, Buffer)
        self.addresses = thread.simulator.addresses
        super().__init__(context, *filter(None, [parent]))
        self.flags = flags
        self.size = self.used_size = size  # The last row of an image need not fill its pitch.
        self.parent = parent
        self.is_shared: bool = bool(parent and parent.is_shared)  # whether it is SVM, whose very bytes the program has
        self.offset = offset
        self.origin: int = offset + (parent.origin if parent else 0)  # in the root
        self.host_start = 0  # of the root, in the program's memory: CL_MEM_USE_HOST_PTR's, or where it is mapped
        self.mappings: dict[Address, list[Mapping]] = {}  # from the call that maps to the call that unmaps
        self.mapped: list[Mapping] = []  # of the root and under checks: from the one command to the other
        self.undefined: NDArray[np.uint8] | None = None  # likewise, as in `launch.Buffer`
        self.ended = False
        self.home: DeviceName | None = None  # of the root: whose memory holds it, from its first use on
        # These are for finding races.
        races = thread.process.races
        noun = "sub-buffer" if self.is_part and isinstance(self, Buffer) else self.noun
        self._name = f"{noun} {next(races.objects)}" if races else ""
        self.storage.name = self._name or self.storage.name
        self._history: MemoryHistory = parent._history if parent else History()
        self._users = Frontier(races.order) if races else None

    @property
    def is_part(self) -> bool:
        """As the program sees it. A buffer that was made over SVM has a parent too."""
        return bool(self.parent and self.parent.handle)

    @property
    def mirrors_host(self) -> bool:
        return bool(self.flags & USE_HOST_PTR) and not self.is_shared

    @property
    def is_mapped_in_place(self) -> bool:
        return bool(self.flags & USE_HOST_PTR) or self.is_shared

    def initialize(self, thread: Thread, host: Address) -> None:
        if self.flags & USE_HOST_PTR:
            self.host_start = host
        elif host:
            thread.reads_for_program(host, self.used_size)
            self.whole.fetch(thread, Layout(host))
        if host:
            self.used_on(self.context.devices[0])
            self.whole.transfer(thread, "to_device", in_place=bool(self.flags & USE_HOST_PTR))
        elif thread.simulator.checked and not self.parent:
            self.undefined = never_written(self.size)

    def used_on(self, device: Device) -> None:
        self.root.home = self.root.home or device.home

    def used_by(self, operation: Operation) -> None:
        if self._users is not None:
            self._users.add(operation)
        if self.parent:
            self.parent.used_by(operation)

    def touch(self, races: Races, ranges: Ranges, writes: bool, parameter: str = "") -> Touch:
        """Objects that lie in the program's memory go by its addresses, so that they race with all else there."""
        is_hosts = self.mirrors_host
        history, start = (races.host.history, self.root.host_start) if is_hosts else (self._history, 0)
        return Touch(Region(history, self._name, start + self.origin, self.size, is_hosts), ranges, writes, parameter)

    def move_to(self, thread: Thread, home: DeviceName) -> int:
        """Returns the cost."""
        root, simulator = self.root, thread.simulator
        moves, root.home = root.home not in (None, home) and not simulator.machine.host_link.zero_copy, home
        return simulator.engines.transfer("to_device" if home == "gpu" else "from_device", root.size) if moves else 0

    def end(self, thread: Thread) -> None:
        self.ended = True
        thread.process.exposed.pop(self, None)
        if self.destructors:  # They tell the program that its commands are over.
            thread.sees_finished(self._users or ())
        self._history, self._users = History(), None
        if not self.parent or self.storage is not self.parent.storage:
            thread.simulator.forget(self.storage)
        if self.root is self:
            thread.process.allocated_bytes -= self.size
            if self.host_start and not self.flags & USE_HOST_PTR:
                thread.uses_programs_memory(self.host_start, self.host_start + self.size)
                self.give_back_mapping(thread)
        self.root.mapped = [mapping for mapping in self.root.mapped if mapping.block.memory is not self]
        self.undefined = None
        self.storage = Storage(0)  # A kernel may still name it as an argument.

    def give_back_mapping(self, thread: Thread) -> None:
        thread.channel.free(self.host_start)

    @property
    def root(self) -> "Memory":
        return self.parent.root if self.parent else self

    @property
    def whole(self) -> "Block":
        return Block(self, Layout(0), (self.used_size, 1, 1))

    def block(self, layout: Layout, extent: Size) -> "Block":
        require_value(all(extent), "the size is 0")
        end = layout.end(extent)
        require_value(
            end <= self.size, f"the bytes from {layout.start} to {end} are not within the {self.size} there are"
        )
        return Block(self, layout, extent)

    def check_host_access(self, reads: object, writes: object) -> None:
        refusing = HOST_NO_ACCESS | (HOST_WRITE_ONLY if reads else 0) | (HOST_READ_ONLY if writes else 0)
        require(not self.flags & refusing, Status.INVALID_OPERATION, "a CL_MEM_HOST_ flag forbids this access")


class Block(NamedTuple):
    """A box of bytes in a memory object."""

    memory: Memory
    layout: Layout
    extent: Size  # bytes, rows, slices

    @property
    def size(self) -> int:
        return self.extent[0] * self.extent[1] * self.extent[2]

    @property
    def view(self) -> NDArray[np.uint8]:
        return self.within(self.memory.root.storage.data)

    def within(self, storage: NDArray[np.uint8]) -> NDArray[np.uint8]:
        start, row_pitch, slice_pitch = self.layout
        strides = (slice_pitch * (self.extent[2] > 1), row_pitch * (self.extent[1] > 1), 1)
        return np.ndarray(self.extent[::-1], np.uint8, storage, self.memory.origin + start, strides)

    @property
    def in_host(self) -> Layout:
        return self.layout._replace(start=self.memory.root.host_start + self.memory.origin + self.layout.start)

    def touch(self, races: Races, writes: bool) -> Touch:
        return self.memory.touch(races, self.layout.ranges(self.extent), writes)

    def fetch(self, thread: Thread, host: Layout) -> None:
        channel = thread.channel
        thread.uses_programs_memory(host.start, host.end(self.extent))
        for index, plane in enumerate(self.view):
            rows = np.ascontiguousarray(plane)
            channel.read_rows(host.start + index * host.slice_pitch, rows.data.cast("B"), len(rows), host.row_pitch)
            if rows is not plane:
                plane[...] = rows

    def deliver(self, thread: Thread, host: Layout) -> None:
        channel = thread.channel
        thread.uses_programs_memory(host.start, host.end(self.extent))
        for index, plane in enumerate(self.view):
            rows = np.ascontiguousarray(plane)
            channel.write(host.start + index * host.slice_pitch, rows.data.cast("B"), len(rows), host.row_pitch)
        channel.confirm()

    def transfer(self, thread: Thread, direction: Direction, in_place: bool = False) -> int:
        """The cost of getting it to or from the program."""
        return thread.simulator.engines.transfer(direction, self.size, self.memory.root.home, in_place)

    def before_reading(self, thread: Thread) -> None:
        if self.memory.mirrors_host:
            self.fetch(thread, self.in_host)

    def after_writing(self, thread: Thread) -> None:
        if self.memory.mirrors_host:
            self.deliver(thread, self.in_host)


class Mapping(NamedTuple):
    block: Block
    reads: bool
    writes: bool


class Buffer(Memory):
    noun = "buffer"
    type = 0x10F0


def _allocate(thread: Thread, size: int) -> Storage:
    capacity, process = thread.simulator.machine.memory.size_bytes, thread.process
    thread.hasten(lambda: size <= capacity - process.allocated_bytes)  # Commands may hold released objects.
    free = capacity - process.allocated_bytes
    require(
        size <= free, Status.MEM_OBJECT_ALLOCATION_FAILURE, f"{size} bytes are needed, and the device has {free} left"
    )
    storage = Storage(size)
    thread.process.allocated_bytes += size
    return storage


def _part(thread: Thread, parent: Memory, offset: int, size: int) -> Storage:
    """Under checks each object has an address of its own, since each has its own flags."""
    is_whole = size == parent.size and not thread.simulator.checked
    return parent.storage if is_whole else Storage(size, parent.storage, offset)


def check_flags(flags: int) -> None:
    require_value(not flags & ~(KERNEL_ACCESS | _HOST_ACCESS | _PLACEMENT), f"{flags:#x} has unknown memory flags")
    require_value(all((flags & group).bit_count() <= 1 for group in _EXCLUSIVE), f"the flags {flags:#x} contradict")


def check_host_pointer(flags: int, host: Address) -> None:
    require(
        bool(host) == bool(flags & (USE_HOST_PTR | COPY_HOST_PTR)),
        Status.INVALID_HOST_PTR,
        "host_ptr must be given with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR, and only then",
    )


def inherited_flags(flags: int, parent: Memory) -> int:
    """For an object that shares a buffer's storage. It may allow less than the buffer does, but not more."""
    require_value(not flags & _PLACEMENT, "the host pointer flags come from the parent buffer, and cannot be given")
    for group, least in ((KERNEL_ACCESS, 0), (_HOST_ACCESS, HOST_NO_ACCESS)):
        own, inherited = flags & group, parent.flags & group
        allowed = inherited in (0, READ_WRITE) or own in (0, inherited, least)
        require_value(allowed, "the flags allow an access that the parent buffer forbids")
        flags |= own or inherited
    return flags | parent.flags & _PLACEMENT


@entry("clCreateBuffer")
def create_buffer(thread: Thread, context: Context, flags: int, size: int, host: Address) -> Buffer:
    check_flags(flags)
    largest = context.max_buffer_bytes
    require(0 < size <= largest, Status.INVALID_BUFFER_SIZE, f"the size is {size}, and must be from 1 to {largest}")
    check_host_pointer(flags, host)
    if flags & USE_HOST_PTR and isinstance(shared := thread.process.shared.find(host), Memory):
        offset = host - shared.host_start
        fits = offset + size <= shared.size and shared.context is context
        require(fits, Status.INVALID_BUFFER_SIZE, "the buffer is not within one SVM allocation of its context")
        return Buffer(thread, context, flags, size, shared, offset)
    buffer = Buffer(thread, context, flags or READ_WRITE, size)
    buffer.initialize(thread, host)
    return buffer


@entry("clCreateBufferWithProperties")
def create_buffer_with_properties(
    thread: Thread, context: Context, properties: Properties, flags: int, size: int, host: Address
) -> Buffer:
    checked_properties(properties, (), Status.INVALID_PROPERTY)
    return create_buffer(thread, context, flags, size, host).made_with(properties)


@entry("clCreateSubBuffer")
def create_sub_buffer(thread: Thread, parent: Buffer, flags: int, kind: Uint, region: Address) -> Buffer:
    require(not parent.is_part, Status.INVALID_MEM_OBJECT, "a sub-buffer cannot have sub-buffers")
    check_flags(flags)
    flags = inherited_flags(flags, parent)
    require_value(kind == _REGION and region, "a sub-buffer needs CL_BUFFER_CREATE_TYPE_REGION and a region")
    offset, size = thread.channel.read_words(region, 2)
    require(size, Status.INVALID_BUFFER_SIZE, "the size is 0")
    parent.block(Layout(offset), (size, 1, 1))
    aligned = offset % BASE_ALIGNMENT == 0
    require(aligned, Status.MISALIGNED_SUB_BUFFER_OFFSET, f"the origin {offset} is no multiple of {BASE_ALIGNMENT}")
    return Buffer(thread, parent.context, flags, size, parent, offset)


counted(Memory, "MemObject")


@query("clGetMemObjectInfo")
def memory_info(thread: Thread, memory: Memory) -> Answers:
    return {
        0x1100: uint(memory.type),  # CL_MEM_TYPE
        0x1101: memory.flags,  # FLAGS
        0x1102: memory.size,  # SIZE
        0x1103: memory.whole.in_host.start if memory.flags & USE_HOST_PTR else None,  # HOST_PTR
        0x1104: uint(sum(map(len, memory.mappings.values()))),  # MAP_COUNT
        0x1105: uint(memory.references),  # REFERENCE_COUNT
        0x1106: memory.context,  # CONTEXT
        0x1107: memory.parent,  # ASSOCIATED_MEMOBJECT
        0x1108: memory.offset * memory.is_part,  # OFFSET
        **since_1_2(thread, {0x1109: memory.is_shared, 0x110A: as_given(memory.properties_given)}),  # USES_SVM_POINTER
    }


@entry("clSetMemObjectDestructorCallback")
def set_destructor(thread: Thread, memory: Memory, function: Address, data: Address) -> None:
    require_value(function, "no function is given")
    thread.process.expects_callbacks = True
    memory.destructors.append((function, data))
