"""What an HSA driver does before a launch: it loads the code, and writes the arguments and the dispatch packet."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from lanewise.compiler import Kernel
from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.executable import Executable
from lanewise.memory.space import PRIVATE_ADDRESS, AddressSpace, host_bounds, overlapping
from lanewise.emulator.state import address_of, allocate, round_up
from lanewise.model.errors import InputError
from lanewise.semantics.operation import LaunchAddresses
from lanewise.model.codeobject import PRINTF_RECORDS, KernelCode, Parameter
from lanewise.gpus.amd.si import architecture as southern_islands
from lanewise.model.launch import Argument, Buffer, Image, LocalMemory, NDRange, Pointer, Sampler
from lanewise.machines import Machine
from lanewise.system.descriptors import image_descriptor, sampler_bits
from lanewise.system.printf import Printer, PrintfBuffer
from lanewise.system.room import groups_at_once

DYNAMIC_STACK_BYTES = 16 << 10
"""For each work-item, when the compiler cannot bound the depth of calls."""

_LOADED_KERNELS = 256
_PACKET_BYTES = 64
_WIDEST_LOAD = 64  # the compiler may load arguments in blocks that reach past the last one


@lru_cache(maxsize=_LOADED_KERNELS)
def _executable(kernel: Kernel, checked: bool) -> Executable:
    if not checked:
        return Executable(southern_islands, kernel.code, kernel.info)
    from lanewise.checks.tracing import Marking

    return Executable(Marking(southern_islands, kernel.program.plan), kernel.code, kernel.info)


class LoadedKernel:
    """A kernel in the device's memory. It stays at one address, so that its instructions stay in the caches."""

    def __init__(
        self, kernel: Kernel, machine: Machine, memory: AddressSpace, printf: PrintfBuffer | None, checked: bool
    ) -> None:
        self.executable = _executable(kernel, checked)
        self.prints = printf is not None and self.executable.has_global_atomics
        self._printf = printf
        self._kernel = info = kernel.info
        self._machine = machine
        self._memory = memory
        self._checked = checked

        self.image = image = allocate(len(kernel.code.image))
        self._code_address = memory.map(image, "the program's constants", writable=False)
        image.data[:] = kernel.code.image
        for place, target in kernel.code.relocations:
            _put(image, place, 8, (self._code_address + target) % 2**64)
        self._segment = allocate(round_up(info.argument_bytes, _WIDEST_LOAD) + _WIDEST_LOAD)
        self._packet = allocate(_PACKET_BYTES)
        self._addresses = LaunchAddresses(
            memory.map(self._segment, "the kernel's arguments", writable=False),
            memory.map(self._packet, "the dispatch packet", writable=False),
            PRIVATE_ADDRESS,
            round_up(info.private_bytes + DYNAMIC_STACK_BYTES * info.dynamic_stack, 4),
        )

    def unload(self) -> None:
        for address in (self._code_address, self._addresses.arguments, self._addresses.packet):
            self._memory.unmap(address)

    @contextmanager
    def launched(self, ndrange: NDRange, arguments: Sequence[Argument], print_to: Printer) -> Iterator[Dispatch]:
        """Arguments past the kernel's parameters are the buffers that stored pointers may lead it to."""
        kernel, addresses = self._kernel, self._addresses
        _check_buffers(kernel, arguments, self._machine)
        with ExitStack() as until_finished:
            values = ArgumentValues(kernel, self._machine, self._memory, until_finished)
            count = len(kernel.parameters)
            for parameter, argument in zip(kernel.parameters, arguments[:count], strict=True):
                _put(self._segment, parameter.offset, parameter.size, values.of(parameter, argument))
            for argument in arguments[count:]:
                assert isinstance(argument, Pointer)
                values.address_of(argument, "")
            if not self._checked:
                values.join_views()
            hidden = _hidden_arguments(ndrange) | {"hidden_dynamic_lds_size": values.local_bytes - kernel.local_bytes}
            if self._printf:
                hidden["hidden_printf_buffer"] = self._printf.address
                until_finished.callback(self._printf.drain, kernel.name, print_to)
            for parameter in kernel.hidden_parameters:
                _put(self._segment, parameter.offset, parameter.size, hidden.get(parameter.kind, 0))
            sizes = (*ndrange.local_size, *ndrange.global_size, addresses.private_bytes, values.local_bytes)
            struct.pack_into("<2xH3H2x5I8xQ", self._packet.data, 0, ndrange.dimensions, *sizes, addresses.arguments)
            dispatch = Dispatch(
                self.executable, ndrange, self._memory, self._code_address, addresses, values.local_bytes, values.names
            )
            dispatch.room = partial(groups_at_once, self._machine)
            yield dispatch


class Driver:
    def __init__(self, machine: Machine, memory: AddressSpace, checked: bool = False) -> None:
        """If it is `checked`, kernels put into their trace what the checks need."""
        self._checked = checked
        self._machine = machine
        self._memory = memory
        self._loaded: dict[Kernel, LoadedKernel] = {}  # the most recently used last

    @cached_property
    def _printf(self) -> PrintfBuffer:
        return PrintfBuffer(self._memory)

    def load(self, kernel: Kernel) -> LoadedKernel:
        loaded = self._loaded.pop(kernel, None)
        if loaded is None:
            printf = self._printf if _may_print(kernel) else None
            loaded = LoadedKernel(kernel, self._machine, self._memory, printf, self._checked)
        self._loaded[kernel] = loaded
        if len(self._loaded) > _LOADED_KERNELS:
            self._loaded.pop(next(iter(self._loaded))).unload()
        return loaded


class ArgumentValues:
    """Gives each argument of one launch its place, and says what goes into the argument segment for it."""

    def __init__(self, kernel: KernelCode, machine: Machine, memory: AddressSpace, until_finished: ExitStack) -> None:
        self.local_bytes = 0
        self.names: dict[int, str] = {}  # of the parameters, by address. A buffer that none points to has "".
        self._kernel = kernel
        self._machine = machine
        self._memory = memory
        self._until_finished = until_finished
        self._arrays: dict[int, int] = {}  # their addresses, by their identities
        self._reserve_local(kernel.local_bytes, 1)

    def of(self, parameter: Parameter, argument: Argument) -> int | bytes:
        if isinstance(argument, LocalMemory):
            return self._reserve_local(argument.size, max(parameter.pointee_align, 4))
        if isinstance(argument, np.ndarray | Pointer | Buffer):
            return self.address_of(argument, parameter.name)
        if isinstance(argument, Image):
            pixels = self.address_of(argument.pixels, parameter.name)
            descriptor = image_descriptor(argument, parameter.resolved_type, pixels)
            address = self._memory.map(descriptor, "an image's descriptor", writable=False)
            self._until_finished.callback(self._memory.unmap, address)
            return address
        if isinstance(argument, Sampler):
            return sampler_bits(argument)
        return argument or 0

    def address_of(self, buffer: NDArray[np.generic] | Pointer | Buffer, name: str) -> int:
        buffer = buffer.data if isinstance(buffer, Buffer) else buffer
        address = buffer.address if isinstance(buffer, Pointer) else self._map(buffer)
        self.names.setdefault(address, name)
        return address

    def join_views(self) -> None:
        """Arrays that overlap share their cache lines."""
        mappings = (self._memory.mappings[address >> 32] for address in self._arrays.values())
        for first, *others in overlapping(mappings, lambda mapping: host_bounds(mapping.array)):
            for other in others:
                self._memory.join(other.address, first.address + address_of(other.array) - address_of(first.array))

    def _map(self, array: NDArray[np.generic]) -> int:
        if id(array) not in self._arrays:
            self._arrays[id(array)] = address = self._memory.map(array, "a buffer", array.flags.writeable)
            self._until_finished.callback(self._memory.unmap, address)
        return self._arrays[id(array)]

    def _reserve_local(self, size: int, alignment: int) -> int:
        start = round_up(self.local_bytes, alignment)
        self.local_bytes, limit = start + size, self._machine.gpu.max_local_bytes
        if self.local_bytes > limit:
            raise InputError(
                f"Kernel {self._kernel.name} needs {self.local_bytes} bytes of local memory, but a work-group on "
                f"{self._machine.name} has at most {limit}. Use less, or raise gpu.max_local_bytes."
            )
        return start


def _may_print(kernel: Kernel) -> bool:
    if not any(parameter.kind == "hidden_printf_buffer" for parameter in kernel.info.hidden_parameters):
        return False
    if kernel.code.printf_formats not in ((), (PRINTF_RECORDS,)):
        raise InputError(f"Kernel {kernel.name} uses another runtime's printf. Build its source with `lanewise cc`.")
    return bool(kernel.code.printf_formats)


def _put(block: NDArray[np.uint8], offset: int, size: int, value: int | bytes) -> None:
    block.data[offset : offset + size] = value if isinstance(value, bytes) else value.to_bytes(size, "little")


def _hidden_arguments(ndrange: NDRange) -> dict[str, int]:
    hidden = {"hidden_grid_dims": ndrange.dimensions}
    for axis, whole, part, offset in zip("xyz", ndrange.global_size, ndrange.local_size, ndrange.offset, strict=True):
        hidden[f"hidden_block_count_{axis}"], hidden[f"hidden_remainder_{axis}"] = divmod(whole, part)
        hidden[f"hidden_group_size_{axis}"] = part
        hidden[f"hidden_global_offset_{axis}"] = offset
    return hidden


def _check_buffers(kernel: KernelCode, arguments: Sequence[Argument], machine: Machine) -> None:
    buffers = (argument.pixels if isinstance(argument, Image) else argument for argument in arguments)
    arrays = (buffer.data if isinstance(buffer, Buffer) else buffer for buffer in buffers)
    bounds = [host_bounds(buffer) for buffer in arrays if isinstance(buffer, np.ndarray)]
    sizes = [max(stop for _, stop in group) - group[0][0] for group in overlapping(bounds, lambda each: each)]
    for what, size, key, limit in (
        (
            "a buffer of",
            max((stop - start for start, stop in bounds), default=0),
            "max_buffer_bytes",
            machine.memory.max_buffer_bytes,
        ),
        ("buffers of", sum(sizes), "size_bytes", machine.memory.size_bytes),
    ):
        if size > limit:
            raise InputError(
                f"Kernel {kernel.name} is given {what} {size} bytes, but memory.{key} is {limit} on {machine.name}."
            )
