"""Images and samplers, in the form in which the builtin library's image.cl reads them."""

import struct

import numpy as np
from numpy.typing import NDArray

from lanewise.memory.host import allocate
from lanewise.model.images import ADDRESSING_MODES, FILTER_MODES, FORMATS, IMAGE_TYPES
from lanewise.model.launch import Image, Sampler

# Code objects depend on this layout, so it may only grow at its end.
_IMAGE = struct.Struct("<Q2I 4I 4I 4I 4I 4I 4f 4I")


def sampler_bits(sampler: Sampler) -> int:
    """The CLK_ constants of a sampler that is declared in a program."""
    addressing = ADDRESSING_MODES[sampler.addressing] - ADDRESSING_MODES["NONE"]
    return sampler.normalized | addressing << 1 | 0x10 << FILTER_MODES[sampler.filter] - FILTER_MODES["NEAREST"]


def image_descriptor(image: Image, type_name: str, address: int) -> NDArray[np.uint8]:
    form, size = FORMATS[image.order, image.channel_type], image.size
    if len(size) == 2 and IMAGE_TYPES[type_name].layered:
        size = (size[0], 1, size[1])  # Layers are always slices.
    width, height, depth = (*size, 1, 1)[:3]
    row_pitch = image.row_pitch or width * form.element_size
    slice_pitch = image.slice_pitch or height * row_pitch

    first_bits, masks, written_masks = [0] * 4, [0] * 4, [0] * 4
    for channel in form.channels:
        places = ["rgba".index(component) for component in channel.components]
        written_masks[places[0]] = (1 << channel.bits) - 1
        for place in places:
            first_bits[place], masks[place] = channel.first_bit, (1 << channel.bits) - 1
    signs = [mask ^ mask >> 1 if form.storage.kind == "i" else 0 for mask in masks]
    steps = [1 / max(mask ^ sign, 1) for mask, sign in zip(masks, signs, strict=True)]

    descriptor = allocate(_IMAGE.size)
    _IMAGE.pack_into(
        descriptor.data,
        0,
        *(address, row_pitch, slice_pitch),
        *(width, height, depth, form.element_size),
        *(*first_bits, *masks, *written_masks, *signs, *steps),
        *(*form.constants, 0, 0),
    )
    return descriptor
