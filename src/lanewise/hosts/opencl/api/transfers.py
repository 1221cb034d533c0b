"""Commands that read, write, copy, fill and map. Each comes down to blocks of bytes, for buffers and images alike."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import numpy as np

from lanewise.hosts.opencl.api import shadow
from lanewise.hosts.opencl.api.images import Image
from lanewise.hosts.opencl.api.memory import Block, Buffer, Layout, Mapping, Memory
from lanewise.hosts.opencl.api.queues import Queue, Work, command
from lanewise.hosts.opencl.entry import Address, Bool, Decoder, list_of
from lanewise.hosts.opencl.objects import Thread
from lanewise.hosts.opencl.status import Status, require, require_value
from lanewise.hosts.runtime.races import Races, Touch
from lanewise.model.launch import DeviceName, Size

_MAP_READ, _MAP_WRITE, _MAP_INVALIDATE = 1, 2, 4
_TO_HOST, _CONTENT_UNDEFINED = 1, 2
_PATTERN_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)


def _triple(thread: Thread, address: Address) -> tuple[int, ...]:
    require_value(address, "an origin or a region is NULL")
    return thread.channel.read_words(address, 3)


class Pitches(NamedTuple):
    row: int
    slice: int

    def at(self, origin: Size, region: Size, base: int = 0) -> Layout:
        require_value(all(region), "the region is empty")
        layout = Layout.pitched(base, *self, region, Status.INVALID_VALUE)
        require_value(layout.slice_pitch % layout.row_pitch == 0, "the slice pitch is no multiple of the row pitch")
        return layout.at(origin)


def _host_pointer(_: Thread, address: Address) -> Address:
    require_value(address, "the pointer to the program's data is NULL")
    return address


Triple = Annotated[Size, Decoder(_triple)]
Pitched = Annotated[Pitches, Decoder(lambda _, *pitches: Pitches(*pitches), 2)]
Data = Annotated[Address, Decoder(_host_pointer)]
Transfer = Callable[[Block, Layout, bool], Work]


def _between(block: Block, host: Layout, to_host: bool) -> Callable[[Races], list[Touch]]:
    return lambda races: [block.touch(races, not to_host), host.touch(races, block.extent, to_host)]


def read(block: Block, host: Layout, blocking: bool) -> Work:
    block.memory.check_host_access(reads=True, writes=False)

    def action(thread: Thread) -> int:
        block.before_reading(thread)
        block.deliver(thread, host)
        return block.transfer(thread, "from_device")

    return Work(action, [block.memory], blocking, touches=_between(block, host, to_host=True))


def write(block: Block, host: Layout, blocking: bool) -> Work:
    block.memory.check_host_access(reads=False, writes=True)

    def action(thread: Thread) -> int:
        block.fetch(thread, host)
        shadow.note_write(block)
        block.after_writing(thread)
        return block.transfer(thread, "to_device")

    return Work(action, [block.memory], blocking, touches=_between(block, host, to_host=False))


def _add_transfers(verb: str, transfer: Transfer, buffer_kind: int, rectangle_kind: int, image_kind: int) -> None:
    @command(f"clEnqueue{verb}Buffer", buffer_kind)
    def of_buffer(_: Thread, queue: Queue, buffer: Buffer, blocking: Bool, offset: int, size: int, data: Data) -> Work:
        return transfer(buffer.block(Layout(offset), (size, 1, 1)), Layout(data), blocking)

    @command(f"clEnqueue{verb}BufferRect", rectangle_kind)
    def of_rectangle(
        _: Thread,
        queue: Queue,
        buffer: Buffer,
        blocking: Bool,
        origin: Triple,
        host_origin: Triple,
        region: Triple,
        pitches: Pitched,
        host_pitches: Pitched,
        data: Data,
    ) -> Work:
        block = buffer.block(pitches.at(origin, region), region)
        return transfer(block, host_pitches.at(host_origin, region, data), blocking)

    @command(f"clEnqueue{verb}Image", image_kind)
    def of_image(
        _: Thread, queue: Queue, image: Image, blocking: Bool, origin: Triple, region: Triple, host: Pitched, data: Data
    ) -> Work:
        block, shape = image.pixels(origin, region), image.shape
        require_value(shape.has_slices or not host.slice, "a slice pitch is given for an image without slices")
        return transfer(block, Layout.pitched(data, *host, block.extent, Status.INVALID_VALUE), blocking)


_add_transfers("Read", read, 0x11F3, 0x1201, 0x11F6)
_add_transfers("Write", write, 0x11F4, 0x1202, 0x11F7)


def copy(source: Block, target: Block) -> Work:
    overlap = source.memory.root is target.memory.root and np.shares_memory(source.view, target.view)
    require(not overlap, Status.MEM_COPY_OVERLAP, "the source and the destination overlap")

    def action(thread: Thread) -> int:
        source.before_reading(thread)
        target.view[...] = source.view.reshape(target.extent[::-1])
        shadow.note_copy(source, target)
        target.after_writing(thread)
        home = target.memory.root.home or "gpu"
        return source.memory.move_to(thread, home) + thread.simulator.engines.move_within(2 * source.size, home)

    def touches(races: Races) -> list[Touch]:
        return [source.touch(races, writes=False), target.touch(races, writes=True)]

    return Work(action, [source.memory, target.memory], touches=touches)


@command("clEnqueueCopyBuffer", 0x11F5)
def copy_buffer(_: Thread, queue: Queue, source: Buffer, target: Buffer, start: int, offset: int, size: int) -> Work:
    return copy(source.block(Layout(start), (size, 1, 1)), target.block(Layout(offset), (size, 1, 1)))


@command("clEnqueueCopyBufferRect", 0x1203)
def copy_rectangle(
    _: Thread,
    queue: Queue,
    source: Buffer,
    target: Buffer,
    source_origin: Triple,
    target_origin: Triple,
    region: Triple,
    source_pitches: Pitched,
    target_pitches: Pitched,
) -> Work:
    given, written = source_pitches.at(source_origin, region), target_pitches.at(target_origin, region)
    alike = given.row_pitch == written.row_pitch or given.slice_pitch == written.slice_pitch
    require_value(alike or source is not target, "within one buffer, the pitches must not both differ")
    return copy(source.block(given, region), target.block(written, region))


@command("clEnqueueCopyImage", 0x11F8)
def copy_image(
    _: Thread, queue: Queue, source: Image, target: Image, source_origin: Triple, target_origin: Triple, region: Triple
) -> Work:
    require(source.format is target.format, Status.IMAGE_FORMAT_MISMATCH, "the images have different formats")
    return copy(source.pixels(source_origin, region), target.pixels(target_origin, region))


@command("clEnqueueCopyImageToBuffer", 0x11F9)
def copy_image_to_buffer(
    _: Thread, queue: Queue, image: Image, buffer: Buffer, origin: Triple, region: Triple, offset: int
) -> Work:
    require(image.parent is not buffer, Status.INVALID_MEM_OBJECT, "the image was made from that buffer")
    pixels = image.pixels(origin, region)
    return copy(pixels, buffer.block(Layout(offset), (pixels.size, 1, 1)))


@command("clEnqueueCopyBufferToImage", 0x11FA)
def copy_buffer_to_image(
    _: Thread, queue: Queue, buffer: Buffer, image: Image, offset: int, origin: Triple, region: Triple
) -> Work:
    require(image.parent is not buffer, Status.INVALID_MEM_OBJECT, "the image was made from that buffer")
    pixels = image.pixels(origin, region)
    return copy(buffer.block(Layout(offset), (pixels.size, 1, 1)), pixels)


def _fill(block: Block, pattern: bytes) -> Work:
    def action(thread: Thread) -> int:
        element = np.dtype((np.void, len(pattern)))
        block.view.view(element)[...] = np.frombuffer(pattern, element)
        shadow.note_write(block)
        block.after_writing(thread)
        return thread.simulator.engines.move_within(block.size, block.memory.root.home)

    return Work(action, [block.memory], touches=lambda races: [block.touch(races, writes=True)])


@command("clEnqueueFillBuffer", 0x1207)
def fill_buffer(
    thread: Thread, queue: Queue, buffer: Buffer, pattern: Data, period: int, offset: int, size: int
) -> Work:
    return fill_with_pattern(thread, buffer, pattern, period, offset, size)


def fill_with_pattern(thread: Thread, buffer: Memory, pattern: Address, period: int, offset: int, size: int) -> Work:
    require_value(period in _PATTERN_SIZES, f"the pattern has {period} bytes, which is no power of two up to 128")
    require_value(offset % period == size % period == 0, "the offset and the size must be multiples of the pattern's")
    if not size and offset <= buffer.size:
        return Work(uses=[buffer])
    block = buffer.block(Layout(offset), (size, 1, 1))
    thread.reads_for_program(pattern, period)
    return _fill(block, thread.channel.read(pattern, period))


@command("clEnqueueFillImage", 0x1208)
def fill_image(thread: Thread, queue: Queue, image: Image, color: Data, origin: Triple, region: Triple) -> Work:
    return _fill(image.pixels(origin, region), image.format.pack(thread.channel.read(color, 16)))


def map_block(thread: Thread, block: Block, flags: int, blocking: bool) -> Work:
    """An object is always mapped at the same place, so mappings that overlap agree."""
    memory, root = block.memory, block.memory.root
    require_value(flags <= _MAP_INVALIDATE, f"the map flags {flags:#x} are unknown, or contradict")
    memory.check_host_access(reads=flags & _MAP_READ, writes=flags & (_MAP_WRITE | _MAP_INVALIDATE))
    mapping = Mapping(block, reads=flags not in (_MAP_WRITE, _MAP_INVALIDATE), writes=flags != _MAP_READ)
    checked = thread.simulator.checked

    def prepare() -> Address:
        root.host_start = root.host_start or thread.channel.allocate(root.size)
        require(root.host_start, Status.OUT_OF_HOST_MEMORY, "the program has no memory left for the mapping")
        memory.mappings.setdefault(block.in_host.start, []).append(mapping)
        return block.in_host.start

    def action(thread: Thread) -> int:
        if checked:
            shadow.note_map(mapping, discards=flags == _MAP_INVALIDATE)
        if not memory.is_mapped_in_place:
            block.deliver(thread, block.in_host)
        return 0 if flags == _MAP_INVALIDATE else block.transfer(thread, "from_device", in_place=True)

    work = Work(None if flags == _MAP_INVALIDATE and not checked else action, [memory], blocking, prepare)
    return work._replace(
        touches=lambda races: [block.touch(races, mapping.writes)],
        reserves=lambda races: _unless_mapped(races, block, is_mapping=True),
    )


def _unless_mapped(races: Races, block: Block, is_mapping: bool) -> list[Touch]:
    """A map writes to the program's memory, and an unmap reads it. But another mapping may let the program use that."""
    if block.memory.is_shared:  # The device's writes to those pages would look like the program's.
        return []
    start, stop = block.in_host.start, block.in_host.end(block.extent)
    mapped = (each.block for each in block.memory.root.mapped)
    others = sum(each.in_host.start < stop and start < each.in_host.end(each.extent) for each in mapped) - is_mapping
    return [] if others else [block.in_host.touch(races, block.extent, writes=is_mapping)]


@command("clEnqueueMapBuffer", 0x11FB)
def map_buffer(
    thread: Thread, queue: Queue, buffer: Buffer, blocking: Bool, flags: int, offset: int, size: int
) -> Work:
    return map_block(thread, buffer.block(Layout(offset), (size, 1, 1)), flags, blocking)


@command("clEnqueueMapImage", 0x11FC)
def map_image(
    thread: Thread,
    queue: Queue,
    image: Image,
    blocking: Bool,
    flags: int,
    origin: Triple,
    region: Triple,
    row_pitch: Data,
    slice_pitch: Address,
) -> Work:
    shape = image.shape
    require_value(slice_pitch or not shape.has_slices, "there is no place for the slice pitch")
    work = map_block(thread, image.pixels(origin, region), flags, blocking)
    thread.channel.write_words(row_pitch, shape.layout.row_pitch)
    thread.channel.write_words(slice_pitch, shape.layout.slice_pitch * shape.has_slices)
    return work


@command("clEnqueueUnmapMemObject", 0x11FD)
def unmap(_: Thread, queue: Queue, memory: Memory, address: Address) -> Work:
    require_value(address in memory.mappings, f"{address:#x} is not where the {memory.noun} is mapped")
    mapping = memory.mappings[address][-1]

    def prepare() -> int:
        memory.mappings[address].pop()
        if not memory.mappings[address]:
            del memory.mappings[address]
        return 0

    def action(thread: Thread) -> int:
        block = mapping.block
        if mapping.writes and not memory.is_mapped_in_place:
            block.fetch(thread, block.in_host)
        shadow.note_unmap(mapping)
        return block.transfer(thread, "to_device", in_place=True) if mapping.writes else 0

    work = Work(action, [memory], prepare=prepare)
    if not mapping.writes:
        return work
    return work._replace(
        touches=lambda races: [mapping.block.touch(races, writes=True)],
        reserves=lambda races: _unless_mapped(races, mapping.block, is_mapping=False),
    )


@command("clEnqueueMigrateMemObjects", 0x1206)
def migrate(thread: Thread, queue: Queue, objects: Annotated[list[Memory], list_of(Memory)], flags: int) -> Work:
    return migrate_blocks(queue, [memory.whole for memory in objects], flags)


def migrate_blocks(queue: Queue, blocks: list[Block], flags: int) -> Work:
    """Whole objects move, but only the blocks lose their contents."""
    require_value(objects := [block.memory for block in blocks], "no memory is given")
    require_value(not flags & ~(_TO_HOST | _CONTENT_UNDEFINED), f"the migration flags {flags:#x} are unknown")
    discarded = blocks if flags & _CONTENT_UNDEFINED else []

    def action(thread: Thread) -> int:
        for block in discarded:
            if block == block.memory.whole:
                block.memory.root.home = None
            if thread.simulator.checked:
                shadow.note_discard(block)
        has_cpu = any(device.home == "cpu" for device in queue.context.devices)
        home: DeviceName = "cpu" if flags & _TO_HOST and has_cpu else queue.device.home
        return sum(memory.move_to(thread, home) for memory in objects)

    return Work(
        action,
        objects,
        touches=lambda races: [each.touch(races, writes=True) for each in discarded],
        reserves=lambda _: [],
    )
