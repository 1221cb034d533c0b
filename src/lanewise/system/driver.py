"""What an HSA driver does before a launch: it loads the code, and writes the arguments and the dispatch packet."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.executable import Executable
from lanewise.emulator.memory import PRIVATE_ADDRESS, AddressSpace
from lanewise.emulator.state import allocate, round_up
from lanewise.errors import InputError
from lanewise.isa.architecture import LaunchAddresses
from lanewise.isa.codeobject import CodeObject, KernelCode
from lanewise.launch import Argument, LocalMemory, NDRange
from lanewise.machines import Machine

DYNAMIC_STACK_BYTES = 16 << 10
"""For each work-item, when the compiler cannot bound the depth of calls."""

_PACKET_BYTES = 64
_WIDEST_LOAD = 64  # the compiler may load arguments in blocks that reach past the last one


@contextmanager
def prepared(
    executable: Executable, ndrange: NDRange, arguments: Sequence[Argument], machine: Machine, memory: AddressSpace
) -> Iterator[Dispatch]:
    kernel = executable.kernel
    _check_buffers(kernel, arguments, machine)
    with ExitStack() as mapped:

        def place(array: NDArray[Any], name: str, writable: bool) -> int:
            address = memory.map(array, name, writable)
            mapped.callback(memory.unmap, address)
            return address

        image = allocate(len(executable.code.image))
        code_address = place(image, "the program's constants", writable=False)
        _load(executable.code, image, code_address)

        segment = allocate(round_up(kernel.argument_bytes, _WIDEST_LOAD) + _WIDEST_LOAD)
        local_bytes, buffers = kernel.local_bytes, dict[int, int]()
        for parameter, argument in zip(kernel.parameters, arguments, strict=True):
            value: int | bytes
            if isinstance(argument, LocalMemory):
                value = round_up(local_bytes, max(parameter.pointee_align, 4))
                local_bytes = value + argument.size
                _check_local(kernel, local_bytes, machine)
            elif isinstance(argument, np.ndarray):
                if id(argument) not in buffers:
                    buffers[id(argument)] = place(argument, f"buffer '{parameter.name}'", argument.flags.writeable)
                value = buffers[id(argument)]
            else:
                value = argument or 0
            _put(segment, parameter.offset, parameter.size, value)
        _check_local(kernel, local_bytes, machine)
        hidden = _hidden_arguments(ndrange) | {"hidden_dynamic_lds_size": local_bytes - kernel.local_bytes}
        for parameter in kernel.hidden_parameters:
            _put(segment, parameter.offset, parameter.size, hidden.get(parameter.kind, 0))

        private_bytes = round_up(kernel.private_bytes + DYNAMIC_STACK_BYTES * kernel.dynamic_stack, 4)
        packet = allocate(_PACKET_BYTES)
        addresses = LaunchAddresses(
            place(segment, "the kernel's arguments", writable=False),
            place(packet, "the dispatch packet", writable=False),
            PRIVATE_ADDRESS,
            private_bytes,
        )
        sizes = (*ndrange.local_size, *ndrange.global_size, private_bytes, local_bytes)
        struct.pack_into("<2xH3H2x5I8xQ", packet.data, 0, ndrange.dimensions, *sizes, addresses.arguments)
        yield Dispatch(executable, ndrange, memory, code_address, addresses, local_bytes)


def _put(block: NDArray[np.uint8], offset: int, size: int, value: int | bytes) -> None:
    block.data[offset : offset + size] = value if isinstance(value, bytes) else value.to_bytes(size, "little")


def _load(code: CodeObject, image: NDArray[np.uint8], address: int) -> None:
    image.data[:] = code.image
    for place, target in code.relocations:
        _put(image, place, 8, (address + target) % 2**64)


def _hidden_arguments(ndrange: NDRange) -> dict[str, int]:
    hidden = {"hidden_grid_dims": ndrange.dimensions}
    for axis, whole, part, offset in zip("xyz", ndrange.global_size, ndrange.local_size, ndrange.offset, strict=True):
        hidden[f"hidden_block_count_{axis}"], hidden[f"hidden_remainder_{axis}"] = divmod(whole, part)
        hidden[f"hidden_group_size_{axis}"] = part
        hidden[f"hidden_global_offset_{axis}"] = offset
    return hidden


def _check_local(kernel: KernelCode, size: int, machine: Machine) -> None:
    if size > machine.gpu.max_local_bytes:
        raise InputError(
            f"Kernel {kernel.name} needs {size} bytes of local memory, but a work-group on {machine.name} has at most "
            f"{machine.gpu.max_local_bytes}. Use less, or raise gpu.max_local_bytes."
        )


def _check_buffers(kernel: KernelCode, arguments: Sequence[Argument], machine: Machine) -> None:
    sizes = {id(argument): argument.nbytes for argument in arguments if isinstance(argument, np.ndarray)}
    for what, size, key, limit in (
        ("a buffer of", max(sizes.values(), default=0), "max_buffer_bytes", machine.memory.max_buffer_bytes),
        ("buffers of", sum(sizes.values()), "size_bytes", machine.memory.size_bytes),
    ):
        if size > limit:
            raise InputError(
                f"Kernel {kernel.name} is given {what} {size} bytes, but memory.{key} is {limit} on {machine.name}."
            )
