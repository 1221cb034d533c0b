"""What the CPU sees of a launch: its buffers, at the addresses that they have on the GPU, and its record."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanewise.compiler.x86.program import ARGUMENTS_OFFSET
from lanewise.emulator.dispatch import Dispatch
from lanewise.memory.host import address_of, allocate, round_up
from lanewise.memory.space import HOST_ALIGNMENT, PAGE, Mapping, host_bounds, overlapping
from lanewise.model.codeobject import Parameter
from lanewise.system.arguments import is_only_read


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
    """Those that the arguments or stored pointers point into, with the pixels of images."""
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
    only_read = {each.name for each in dispatch.kernel.parameters if is_only_read(each)}
    windows = {address >> 32 for address, name in dispatch.parameter_names.items() if name not in only_read}
    return [buffer for buffer in buffers_of(dispatch) if buffer.address >> 32 in windows]


@contextmanager
def in_whole_pages(dispatch: Dispatch) -> Iterator[dict[int, NDArray[np.uint8]]]:
    """The pages of all that the kernel can reach, by address.

    The CPU checks accesses only by the page, and an overrun must not reach the simulator's own memory. So an array
    that ends within a page is replaced for the launch, on the GPU too, by a padded copy. Those that overlap it are in
    the same copy.
    """
    pages, copies = dict[int, NDArray[np.uint8]](), []
    for group in overlapping(reachable(dispatch), lambda buffer: host_bounds(buffer.array)):
        if not any(buffer.array.nbytes % PAGE for buffer in group):
            pages |= {buffer.address: bytes_of(buffer.array) for buffer in group}
            continue
        start, stop = address_of(group[0].array), max(host_bounds(buffer.array)[1] for buffer in group)
        start -= start % HOST_ALIGNMENT
        padded = allocate(stop - start + PAGE)
        for buffer in group:
            own = bytes_of(buffer.array)
            pages[buffer.address] = padded[address_of(buffer.array) - start :][: round_up(len(own), PAGE)]
            (copy := pages[buffer.address][: len(own)])[:] = own
            dispatch.memory.move(buffer.address, copy)
            copies.append((buffer, copy))
    try:
        yield pages
    finally:
        for buffer, copy in copies:
            dispatch.memory.move(buffer.address, buffer.array)
            if is_writable(dispatch, buffer.address):
                bytes_of(buffer.array)[:] = copy


def places_in_caches(dispatch: Dispatch, first: int, end: int) -> list[tuple[int, int, int]]:
    """Cuts these addresses into ranges. Each has a start, a size, and the address that the caches know it by."""
    ranges, memory = [], dispatch.memory
    for part in sorted(address for address in dispatch.parameter_names if memory.traced(address) != address):
        size = memory.mappings[part >> 32].array.nbytes
        ranges += [(first, part - first, first), (part, size, memory.traced(part))]
        first = part + size
    return [*ranges, (first, end - first, first)]


def _arguments(dispatch: Dispatch) -> NDArray[np.uint8]:
    return dispatch.memory.mappings[dispatch.addresses.arguments >> 32].array


def _address(dispatch: Dispatch, parameter: Parameter) -> int:
    return int(struct.unpack_from("<Q", _arguments(dispatch).data, parameter.offset)[0])
