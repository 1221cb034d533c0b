"""How LDS and buffer instructions form addresses."""

from collections.abc import Callable

from lanewise.gpus.amd.operands import B128
from lanewise.gpus.amd.wave import Place, Wave
from lanewise.semantics import effects
from lanewise.semantics.effects import ALWAYS, LANE, Access, Space
from lanewise.semantics.values import U32, U64, Bool, Int, select, split

Update = Callable[[Int, list[U32]], Int]


class Local(Place):
    """An address in the work-group's LDS, and the instruction's offset."""

    operand_count = 2

    def __init__(self, wave: Wave, position: int) -> None:
        super().__init__(wave, position)
        self.base = wave.read(position, U32)
        self.offset = U32(effects.constant_of(position + 1))

    def access(
        self, size: int, data: list[U32] | None = None, update: Update | None = None, address: U32 | None = None
    ) -> list[U32]:
        address = self.base + self.offset if address is None else address
        limit = self.wave.m0
        # Compiled code lifts the limit by setting M0 to -1, and then even that address is a wild one.
        enabled = select(limit == 0xFFFFFFFF, 0, address) < limit
        return self.wave.access(Access(Space.LOCAL, address, U32(0), size, data or [], update, enabled))


class Pair(Local):
    """Two addresses, with an 8-bit offset each that counts elements."""

    def addresses(self, element: int) -> list[U32]:
        return [self.base + self.offset.field(low, 8) * element for low in (0, 8)]


class Resource:
    """A buffer resource descriptor."""

    def __init__(self, words: B128) -> None:
        self.base = U64(words[0]) | U64(words[1] & 0xFFFF) << 32
        self.stride = words[1].field(16, 14)
        self.swizzled = words[1].bit(31)
        self.records = words[2]
        self.selectors = [words[3].field(3 * component, 3) for component in range(4)]
        self.number_format = words[3].field(12, 3)
        self.data_format = words[3].field(15, 4)
        self.element_shift = words[3].field(19, 2) + 1
        self.index_shift = words[3].field(21, 2) + 3
        self.adds_lane = words[3].bit(23)


class Buffer(Place):
    """The vector address, resource, scalar offset and constant offset of a buffer instruction."""

    operand_count = 4

    def __init__(self, wave: Wave, position: int) -> None:
        super().__init__(wave, position)
        self.resource = Resource(wave.read(position + 1, B128))
        self.scalar_offset = wave.read(position + 2, U32)
        self.constant = U32(effects.constant_of(position + 3))  # above the offset, a typed instruction's format
        self.offset = self.constant & 0xFFF

    def access(
        self,
        size: int,
        data: list[U32] | None = None,
        update: Update | None = None,
        *,
        skip: int = 0,
        only_if: Bool | None = None,
    ) -> list[U32]:
        """Reads, writes or updates `size` bytes, `skip` bytes past the address."""
        addr64 = self.wave.flags["addr64"]
        if size > 4 and not addr64 and not update:
            # Each word is swizzled and checked against the range on its own.
            words = range(size // 4)
            return [self.access(4, data and [data[word]], skip=4 * word)[0] for word in words]
        base = self.resource.base + U64(self.scalar_offset)
        if addr64:
            low, high = self.wave.words(self.position, 2)
            base, enabled = base + U64(self.offset + skip), ALWAYS
        else:
            low, enabled = self._offset_in_buffer(self.offset + skip)
            high = U32(0)
        base_low, base_high = split(base)
        low = low + base_low
        high = high + base_high + U32(low < base_low) & 0xFFFF  # LLVM counts on 48 bits: it uses negative bases
        enabled = enabled if only_if is None else enabled & only_if
        # LLVM loads three words as four where it knows the address to be a multiple of 8.
        padding = 8 if not data and (size == 16 or skip == 12) else 1
        return self.wave.access(Access(Space.GLOBAL, low, high, size, data or [], update, enabled, padding=padding))

    def _offset_in_buffer(self, offset: U32) -> tuple[U32, Bool]:
        resource, flags = self.resource, self.wave.flags
        given = self.wave.words(self.position, 2 if flags["idxen"] and flags["offen"] else 1)
        index = select(resource.adds_lane, LANE, 0) + (given[0] if flags["idxen"] else 0)
        offset = offset + (given[-1] if flags["offen"] else 0)

        element, group = resource.element_shift, resource.index_shift
        whole_elements, whole_groups = offset >> element << element, index >> group
        swizzled = ((whole_groups * resource.stride + whole_elements) << group) + (offset - whole_elements)
        swizzled = swizzled + ((index - (whole_groups << group)) << element)
        position = select(resource.swizzled, swizzled, index * resource.stride + offset)

        # The largest size turns the check off, so that a wild private address is reported and not dropped.
        unbounded = resource.records == 0xFFFFFFFF
        raw = (self.scalar_offset < resource.records) & (position < resource.records - self.scalar_offset)
        indexed = resource.adds_lane | bool(flags["idxen"])
        structured = (index < resource.records) & (~indexed | (offset < resource.stride))
        return position, unbounded | select(resource.stride == 0, raw, structured)
