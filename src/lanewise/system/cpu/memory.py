"""What the CPU sees of a launch: its buffers, at the addresses that they have on the GPU, and its record."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanewise.compiler.x86.program import ARGUMENTS_OFFSET
from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.memory import PAGE, Mapping
from lanewise.emulator.state import allocate, round_up
from lanewise.isa.codeobject import Parameter


def launch_record(dispatch: Dispatch) -> bytes:
    """The Launch of the builtin library's lanewise_launch.h, and then the arguments as the GPU has them."""
    ndrange = dispatch.ndrange
    sizes = (*ndrange.global_size, *ndrange.local_size, *ndrange.offset, *ndrange.groups)
    header = struct.pack("<14Q", *sizes, ndrange.dimensions, printf_buffer(dispatch))
    return header.ljust(ARGUMENTS_OFFSET, b"\0") + _arguments(dispatch).tobytes()


def printf_buffer(dispatch: Dispatch) -> int:
    hidden = dispatch.kernel.hidden_parameters
    return next((_address(dispatch, each) for each in hidden if each.kind == "hidden_printf_buffer"), 0)


def buffers_of(dispatch: Dispatch) -> list[Mapping]:
    """Those that the arguments point into, with the pixels of images."""
    windows = dict.fromkeys(address >> 32 for address in dispatch.parameter_names)
    return [dispatch.memory.mappings[window] for window in windows]


def reachable(dispatch: Dispatch) -> list[Mapping]:
    descriptors = [_address(dispatch, each) for each in dispatch.kernel.parameters if each.kind == "image"]
    others = [dispatch.memory.mappings[address >> 32] for address in (*descriptors, printf_buffer(dispatch)) if address]
    return [*buffers_of(dispatch), *others]


def is_writable(dispatch: Dispatch, address: int) -> bool:
    return bool(dispatch.memory.regions[address >> 32]["writable_size"])


def bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return np.asarray(array).reshape(-1).view(np.uint8)


def may_be_written(dispatch: Dispatch) -> list[Mapping]:
    """The buffers, without those that the kernel's parameters promise only to read."""
    only_read = {
        each.name
        for each in dispatch.kernel.parameters
        if "const" in each.qualifiers
        or (each.address_space == "constant" and each.kind != "image")
        or each.access == "read_only"
    }
    windows = {address >> 32 for address, name in dispatch.parameter_names.items() if name not in only_read}
    return [buffer for buffer in buffers_of(dispatch) if buffer.address >> 32 in windows]


@contextmanager
def in_whole_pages(dispatch: Dispatch) -> Iterator[dict[int, NDArray[np.uint8]]]:
    """The pages of all that the kernel can reach, by address.

    The CPU checks accesses only by the page, and an overrun must not reach the simulator's own memory. So an array
    that ends within a page is replaced for the launch, on the GPU too, by a padded copy.
    """
    pages, copies = {}, []
    for buffer in reachable(dispatch):
        own, writable = bytes_of(buffer.array), is_writable(dispatch, buffer.address)
        pages[buffer.address] = padded = allocate(round_up(len(own), PAGE)) if len(own) % PAGE else own
        if padded is not own:
            padded[: len(own)] = own
            dispatch.memory.place(buffer.address, padded[: len(own)], buffer.name, writable=writable)
            copies.append((buffer, padded[: len(own)], own.copy(), writable))
    try:
        yield pages
    finally:
        for buffer, copy, before, writable in copies:
            dispatch.memory.place(buffer.address, buffer.array, buffer.name, writable=writable)
            if writable:  # Only what has changed, because another argument may be a view of the same memory.
                np.copyto(bytes_of(buffer.array), copy, where=copy != before)


def _arguments(dispatch: Dispatch) -> NDArray[np.uint8]:
    return dispatch.memory.mappings[dispatch.addresses.arguments >> 32].array


def _address(dispatch: Dispatch, parameter: Parameter) -> int:
    return int(struct.unpack_from("<Q", _arguments(dispatch).data, parameter.offset)[0])
