"""The kinds of image and the pixel formats that the device supports. Names are OpenCL's, without `CL_`."""

import numpy as np
from msgspec import Struct

# What the device announces. Lanewise itself takes any number of images and samplers.
MAX_READ_IMAGES = 128
MAX_WRITE_IMAGES = 64
MAX_SAMPLERS = 16

MAX_2D_SIZE = 16384  # also the width of a 1D image
MAX_3D_SIZE = 2048
MAX_LAYERS = 2048
MAX_BUFFER_PIXELS = 1 << 27


class ImageType(Struct, frozen=True):
    constant: int  # cl_mem_object_type
    max_size: tuple[int, ...]  # for each coordinate
    layered: bool = False  # whether the last coordinate chooses a layer

    @property
    def axes(self) -> list[str]:
        return ["width", "height", "depth"][: len(self.max_size) - self.layered] + ["layers"] * self.layered

    def admits(self, size: tuple[int, ...]) -> bool:
        return len(size) == len(self.max_size) and all(1 <= n <= self.max_size[axis] for axis, n in enumerate(size))


IMAGE_TYPES = {
    "image1d_t": ImageType(0x10F4, (MAX_2D_SIZE,)),
    "image1d_buffer_t": ImageType(0x10F6, (MAX_BUFFER_PIXELS,)),
    "image1d_array_t": ImageType(0x10F5, (MAX_2D_SIZE, MAX_LAYERS), layered=True),
    "image2d_t": ImageType(0x10F1, (MAX_2D_SIZE, MAX_2D_SIZE)),
    "image2d_array_t": ImageType(0x10F3, (MAX_2D_SIZE, MAX_2D_SIZE, MAX_LAYERS), layered=True),
    "image3d_t": ImageType(0x10F2, (MAX_3D_SIZE,) * 3),
}

ADDRESSING_MODES = {
    "NONE": 0x1130,
    "CLAMP_TO_EDGE": 0x1131,
    "CLAMP": 0x1132,
    "REPEAT": 0x1133,
    "MIRRORED_REPEAT": 0x1134,
}
FILTER_MODES = {"NEAREST": 0x1140, "LINEAR": 0x1141}


class ChannelOrder(Struct, frozen=True):
    constant: int
    channels: tuple[str, ...]  # in memory order: the components of a colour that each is read into


ORDERS = {
    "R": ChannelOrder(0x10B0, ("r",)),
    "A": ChannelOrder(0x10B1, ("a",)),
    "RG": ChannelOrder(0x10B2, ("r", "g")),
    "RA": ChannelOrder(0x10B3, ("r", "a")),
    "RGB": ChannelOrder(0x10B4, ("r", "g", "b")),
    "RGBA": ChannelOrder(0x10B5, ("r", "g", "b", "a")),
    "BGRA": ChannelOrder(0x10B6, ("b", "g", "r", "a")),
    "ARGB": ChannelOrder(0x10B7, ("a", "r", "g", "b")),
    "INTENSITY": ChannelOrder(0x10B8, ("rgba",)),
    "LUMINANCE": ChannelOrder(0x10B9, ("rgb",)),
}


class ChannelType(Struct, frozen=True):
    constant: int
    storage: str  # NumPy's name for the type of a channel, or of the word that all are packed into
    normalized: bool = False
    packed_bits: tuple[int, ...] = ()  # from the highest channel to the lowest


CHANNEL_TYPES = {
    "SNORM_INT8": ChannelType(0x10D0, "int8", normalized=True),
    "SNORM_INT16": ChannelType(0x10D1, "int16", normalized=True),
    "UNORM_INT8": ChannelType(0x10D2, "uint8", normalized=True),
    "UNORM_INT16": ChannelType(0x10D3, "uint16", normalized=True),
    "UNORM_SHORT_565": ChannelType(0x10D4, "uint16", normalized=True, packed_bits=(5, 6, 5)),
    "UNORM_SHORT_555": ChannelType(0x10D5, "uint16", normalized=True, packed_bits=(5, 5, 5)),
    "UNORM_INT_101010": ChannelType(0x10D6, "uint32", normalized=True, packed_bits=(10, 10, 10)),
    "SIGNED_INT8": ChannelType(0x10D7, "int8"),
    "SIGNED_INT16": ChannelType(0x10D8, "int16"),
    "SIGNED_INT32": ChannelType(0x10D9, "int32"),
    "UNSIGNED_INT8": ChannelType(0x10DA, "uint8"),
    "UNSIGNED_INT16": ChannelType(0x10DB, "uint16"),
    "UNSIGNED_INT32": ChannelType(0x10DC, "uint32"),
    "HALF_FLOAT": ChannelType(0x10DD, "float16"),
    "FLOAT": ChannelType(0x10DE, "float32"),
}


class Channel(Struct, frozen=True):
    components: str  # read into all of these, and written from the first
    first_bit: int
    bits: int


class Format(Struct, frozen=True):
    order: ChannelOrder
    channel_type: ChannelType

    @property
    def constants(self) -> tuple[int, int]:
        """As in a cl_image_format."""
        return self.order.constant, self.channel_type.constant

    @property
    def storage(self) -> np.dtype[np.generic]:
        return np.dtype(self.channel_type.storage)

    @property
    def values_per_pixel(self) -> int:
        return 1 if self.channel_type.packed_bits else len(self.order.channels)

    @property
    def element_size(self) -> int:
        """The bytes in a pixel."""
        return self.values_per_pixel * self.storage.itemsize

    @property
    def channels(self) -> list[Channel]:
        packed, bits = self.channel_type.packed_bits, 8 * self.storage.itemsize
        return [
            Channel(components, sum(packed[at + 1 :]), packed[at]) if packed else Channel(components, at * bits, bits)
            for at, components in enumerate(self.order.channels)
        ]

    def pack(self, color: bytes) -> bytes:
        """The pixel that `write_image` stores for a float4, int4 or uint4, whichever suits the format."""
        kind = self.storage.kind
        values = np.frombuffer(color, "f4" if self.channel_type.normalized else f"{kind}4", 4)
        pixel = 0
        for channel in self.channels:
            value, mask = values["rgba".index(channel.components[0])], (1 << channel.bits) - 1
            lowest, largest = (~(mask >> 1), mask >> 1) if kind == "i" else (0, mask)
            with np.errstate(all="ignore"):
                if kind == "f":
                    stored = int.from_bytes(value.astype(self.storage).tobytes(), "little")
                else:
                    value = np.rint(np.nan_to_num(value * largest)) if self.channel_type.normalized else value
                    stored = min(max(int(value), lowest), largest)
            pixel |= (stored & mask) << channel.first_bit
        return pixel.to_bytes(self.element_size, "little")


def _go_together(order: str, channel_type: ChannelType) -> bool:
    """By table 5.6 of the OpenCL 1.2 specification."""
    if order == "RGB" or channel_type.packed_bits:
        return order == "RGB" and bool(channel_type.packed_bits)
    if order in ("INTENSITY", "LUMINANCE"):
        return channel_type.normalized or "float" in channel_type.storage
    return order not in ("BGRA", "ARGB") or channel_type.storage.endswith("int8")


FORMATS = {
    (order, name): Format(ORDERS[order], channel_type)
    for order in ORDERS
    for name, channel_type in CHANNEL_TYPES.items()
    if _go_together(order, channel_type)
}
"""By channel order and channel type. Each can be read and written, in every kind of image."""


def advice_on_format(order: str) -> str:
    """For a pair that is not in `FORMATS`."""
    types = [channel_type for known, channel_type in FORMATS if known == order]
    return f"{order} goes with: {', '.join(types)}." if types else f"The channel orders are: {', '.join(ORDERS)}."
