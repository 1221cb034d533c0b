"""Arrays, which textures and surfaces use, and the copies that may have one on either side."""

from lanewise.hosts.hip.allocating import allocate
from lanewise.hosts.hip.allocations import free_when_idle
from lanewise.hosts.hip.commands import Work, command, refuse_while_capturing
from lanewise.hosts.hip.copies import EmptyCopy, Place, copy_of, place_at, rows_at
from lanewise.hosts.hip.errors import HipError, invalid, require, require_flags
from lanewise.hosts.hip.objects import Handle, Thread
from lanewise.hosts.hip.table import C, Out, Record, call
from lanewise.model import images
from lanewise.model.launch import Size

_SIGNED, _UNSIGNED, _FLOAT = C.hipChannelFormatKindSigned, C.hipChannelFormatKindUnsigned, C.hipChannelFormatKindFloat
FORMATS = {
    **{C.numbers[f"HIP_AD_FORMAT_UNSIGNED_INT{bits}"]: (_UNSIGNED, bits) for bits in (8, 16, 32)},
    **{C.numbers[f"HIP_AD_FORMAT_SIGNED_INT{bits}"]: (_SIGNED, bits) for bits in (8, 16, 32)},
    C.HIP_AD_FORMAT_HALF: (_FLOAT, 16),
    C.HIP_AD_FORMAT_FLOAT: (_FLOAT, 32),
}
"""The kind and the bits of a channel."""


def format_of(channels: Record) -> tuple[int, int]:
    """A key of the formats, and the number of channels."""
    bits = channels.x, channels.y, channels.z, channels.w
    count = 4 - bits.count(0)
    found = next((key for key, each in FORMATS.items() if each == (channels.f, channels.x)), None)
    if found is None or count == 3 or bits[:count] != (channels.x,) * count:
        raise invalid(f"channels of {bits} bits and of kind {channels.f} are no format")
    return found, count


class Array(Handle):
    """Its rows and slices lie one after another."""

    noun = "array"
    is_level = False  # of a mipmapped array, which frees it

    def __init__(self, thread: Thread, form: int, channels: int, size: Size, flags: int) -> None:
        """A dimension that it lacks is 0."""
        require(form in FORMATS and channels in (1, 2, 4), f"{channels} channels of format {form} are no format")
        require_flags(flags, C.hipArrayLayered | C.hipArraySurfaceLoadStore | C.hipArrayTextureGather)
        (width, height, depth), is_layered = size, flags & C.hipArrayLayered
        require(width and (height or not depth or is_layered), f"{size} is not the size of an array")
        most = images.MAX_3D_SIZE if depth and not is_layered else images.MAX_2D_SIZE
        require(max(width, height) <= most and depth <= images.MAX_3D_SIZE, f"{size} is too large for an array")
        require(not flags & C.hipArrayTextureGather or (height and not depth), "only a 2D array can be gathered from")
        refuse_while_capturing(thread)
        self.form, self.channels, self.size, self.flags = form, channels, size, flags
        self.channel_kind, self.channel_bits = FORMATS[form]
        self.element = channels * self.channel_bits // 8
        self.extent = row, rows, slices = width * self.element, height or 1, depth or 1  # in bytes
        self.block = allocate(thread, "array", row * rows * slices)
        super().__init__(thread.process)

    def at(self, position: Size, extent: Size) -> Place:
        """Both are in bytes, rows and slices."""
        fits = all(start + part <= whole for start, part, whole in zip(position, extent, self.extent, strict=True))
        require(fits, f"{extent} at {position} does not fit an array of {self.extent}, counting a row in bytes")
        return self._whole.moved(*position)

    def along(self, x: int, y: int) -> Place:
        """For a run of bytes that may go on into the next rows."""
        return self._whole.moved(x, y)

    @property
    def _whole(self) -> Place:
        return Place(self.block.address, self.block, self.extent[0], self.extent[0] * self.extent[1])


class _Given(Array):
    """Only for decoding: copies have another error for a bad handle."""

    @classmethod
    def find(cls, thread: Thread, handle: int, declared: str = "") -> "Array":  # type: ignore[override]
        require(isinstance(thread.process.objects.get(handle), Array), "no array is given", "hipErrorInvalidHandle")
        return Array.find(thread, handle)


@call("hipMallocArray")
def allocate_array(thread: Thread, array: Out, channels: Record, width: int, height: int, flags: int) -> None:
    require(not flags & C.hipArrayLayered, "only hipMalloc3DArray makes layers")
    array.set(Array(thread, *format_of(channels), (width, height, 0), flags).handle)


@call("hipMalloc3DArray")
def allocate_3d_array(thread: Thread, array: Out, channels: Record, extent: Record, flags: int) -> None:
    array.set(Array(thread, *format_of(channels), (extent.width, extent.height, extent.depth), flags).handle)


@call("hipArrayCreate", "hipArray3DCreate")
def create_array(thread: Thread, array: Out, given: Record) -> None:
    size = given.Width, given.Height, getattr(given, "Depth", 0)
    array.set(Array(thread, given.Format, given.NumChannels, size, getattr(given, "Flags", 0)).handle)


@call("hipFreeArray", "hipArrayDestroy", survives=True)
def free_array(thread: Thread, handle: int) -> None:
    require(not (array := Array.find_to_destroy(thread, handle)).is_level, "a level is freed with its mipmapped array")
    _free(thread, array)


def _free(thread: Thread, *arrays: Array) -> None:
    for array in arrays:
        array.destroy(thread.process)
    free_when_idle(thread, *(array.block for array in arrays))


@call("hipGetChannelDesc")
def channels_of(thread: Thread, channels: Out, array: _Given) -> None:
    channels.set(*(array.channel_bits * (number < array.channels) for number in range(4)), array.channel_kind)


@call("hipArrayGetInfo")
def array_info(thread: Thread, channels: Out | None, extent: Out | None, flags: Out | None, array: _Given) -> None:
    require(channels or extent or flags, "nothing is asked for")
    if channels:
        channels_of(thread, channels, array)
    if extent:
        extent.set(*array.size)
    if flags:
        flags.set(array.flags)


@call("hipArrayGetDescriptor")
def descriptor(thread: Thread, description: Out, array: _Given) -> None:
    description.set(*array.size[:2], array.form, array.channels)


@call("hipArray3DGetDescriptor")
def descriptor_3d(thread: Thread, description: Out, array: _Given) -> None:
    description.set(*array.size, array.form, array.channels, array.flags)


# Mipmaps


class Mipmap(Handle):
    """Each level is an array of half the size of the one before. Layers stay as many."""

    noun, invalid = "mipmapped array", "hipErrorInvalidHandle"

    def __init__(self, thread: Thread, form: int, channels: int, size: Size, flags: int, count: int) -> None:
        halved = 2 if flags & C.hipArrayLayered else 3
        most = max(size[:halved]).bit_length()
        require(0 < count <= most, f"an array of {size} has room for {most} levels, and {count} are asked for")
        self.levels: list[Array] = []
        try:
            for level in range(count):
                x, y, z = (each and max(each >> level * (axis < halved), 1) for axis, each in enumerate(size))
                self.levels.append(Array(thread, form, channels, (x, y, z), flags))
                self.levels[-1].is_level = True
        except HipError:
            if self.levels:
                _free(thread, *self.levels)
            raise
        super().__init__(thread.process)


@call("hipMallocMipmappedArray")
def allocate_mipmap(thread: Thread, made: Out, channels: Record, extent: Record, count: int, flags: int) -> None:
    made.set(Mipmap(thread, *format_of(channels), (extent.width, extent.height, extent.depth), flags, count).handle)


@call("hipMipmappedArrayCreate")
def create_mipmap(thread: Thread, made: Out, given: Record, count: int) -> None:
    size = given.Width, given.Height, given.Depth
    made.set(Mipmap(thread, given.Format, given.NumChannels, size, given.Flags, count).handle)


@call("hipGetMipmappedArrayLevel", "hipMipmappedArrayGetLevel")
def level_of(thread: Thread, array: Out, mipmap: Mipmap, level: int) -> None:
    require(level < len(mipmap.levels), f"there are {len(mipmap.levels)} levels, and no level {level}")
    array.set(mipmap.levels[level].handle)


@call("hipFreeMipmappedArray", "hipMipmappedArrayDestroy", survives=True)
def free_mipmap(thread: Thread, handle: int) -> None:
    require(handle, "the mipmapped array is a null pointer")
    (mipmap := Mipmap.find_to_destroy(thread, handle)).destroy(thread.process)
    _free(thread, *mipmap.levels)


# Copies


@command("hipMemcpy2DToArray")
def rows_to(
    thread: Thread, target: _Given, x: int, y: int, source: int, pitch: int, width: int, height: int, kind: str
) -> Work:
    rows, extent = rows_at(thread, source, pitch, width), (width, height, 1)
    return copy_of(target.at((x, y, 0), extent), rows, extent, kind)


@command("hipMemcpy2DFromArray")
def rows_from(
    thread: Thread, target: int, pitch: int, source: _Given, x: int, y: int, width: int, height: int, kind: str
) -> Work:
    rows, extent = rows_at(thread, target, pitch, width), (width, height, 1)
    return copy_of(rows, source.at((x, y, 0), extent), extent, kind)


@command("hipMemcpy2DArrayToArray")
def rows_between(
    thread: Thread, target: _Given, x: int, y: int, source: _Given, u: int, v: int, width: int, height: int, kind: str
) -> Work:
    extent = width, height, 1
    return copy_of(target.at((x, y, 0), extent), source.at((u, v, 0), extent), extent, kind)


@command("hipMemcpyToArray")
def run_to(thread: Thread, target: Array, x: int, y: int, source: int, size: int, kind: str) -> Work:
    return copy_of(target.along(x, y), place_at(thread, source), (size, 1, 1), kind)


@command("hipMemcpyFromArray")
def run_from(thread: Thread, target: int, source: Array, x: int, y: int, size: int, kind: str) -> Work:
    return copy_of(place_at(thread, target), source.along(x, y), (size, 1, 1), kind)


@command("hipMemcpyHtoA", "hipMemcpyDtoA")
def bytes_to(thread: Thread, target: Array, offset: int, source: int, size: int) -> Work:
    return copy_of(target.at((offset, 0, 0), (size, 1, 1)), place_at(thread, source), (size, 1, 1))


@command("hipMemcpyAtoH", "hipMemcpyAtoD")
def bytes_from(thread: Thread, target: int, source: Array, offset: int, size: int) -> Work:
    return copy_of(place_at(thread, target), source.at((offset, 0, 0), (size, 1, 1)), (size, 1, 1))


@command("hipMemcpyAtoA")
def bytes_between(thread: Thread, target: Array, to_offset: int, source: Array, from_offset: int, size: int) -> Work:
    extent = size, 1, 1
    return copy_of(target.at((to_offset, 0, 0), extent), source.at((from_offset, 0, 0), extent), extent)


def _side(thread: Thread, array: int, rows: tuple[int, int, int], position: Size, extent: Size) -> Place:
    """`rows` has an address, a pitch and the rows in a slice, for when there is no array."""
    address, pitch, height = rows
    require(bool(array) != bool(address), "each side needs either an array or a pointer")
    if array:
        return Array.find(thread, array).at(position, extent)
    place = rows_at(thread, address, pitch, extent[0], height or extent[1])
    require(position[0] + extent[0] <= pitch, f"a row that starts at {position[0]:,} goes past the pitch, {pitch:,}")
    require(not height or position[1] + extent[1] <= height, f"a slice has only {height:,} rows")
    return place.moved(*position)


@command("hipMemcpy3D")
def copy_slices(thread: Thread, given: Record) -> Work:
    """Where there is an array, widths count its elements."""
    kind = thread.process.column.name_of("hipMemcpyKind", given.kind)
    sides = (given.dstArray, given.dstPtr, given.dstPos), (given.srcArray, given.srcPtr, given.srcPos)
    elements = {Array.find(thread, array).element for array, *_ in sides if array}
    require(len(elements) <= 1, "the two arrays have elements of different sizes")
    element = max(elements, default=1)
    extent = given.extent.width * element, given.extent.height, given.extent.depth
    target, source = (
        _side(thread, array, (rows.ptr, rows.pitch, rows.ysize), (at.x * (element if array else 1), at.y, at.z), extent)
        for array, rows, at in sides
    )
    return copy_of(target, source, extent, kind)


@command("hipMemcpyParam2D", "hipDrvMemcpy2DUnaligned", "hipDrvMemcpy3D")
def copy_as_described(thread: Thread, given: Record) -> Work:
    extent = given.WidthInBytes, given.Height, getattr(given, "Depth", 1)
    if not all(extent):
        return EmptyCopy()

    def side(prefix: str) -> Place:
        def field(name: str) -> int:
            return getattr(given, prefix + name, 0)

        kind, position = field("MemoryType"), (field("XInBytes"), field("Y"), field("Z"))
        array = field("Array") if kind == C.hipMemoryTypeArray else 0
        address = 0 if kind == C.hipMemoryTypeArray else field("Host" if kind == C.hipMemoryTypeHost else "Device")
        pitch = field("Pitch") or extent[0]
        require(array or pitch >= extent[0], f"a row of {extent[0]:,} bytes is longer than the pitch, {pitch:,}")
        return _side(
            thread, array, (address, pitch, field("Height") * (extent[2] > 1 or bool(position[2]))), position, extent
        )

    return copy_of(side("dst"), side("src"), extent)
