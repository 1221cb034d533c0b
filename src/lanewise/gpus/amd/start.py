"""The registers that a wavefront starts with, as its kernel descriptor asks (LLVM's AMDGPU guide has the layout)."""

import struct

import numpy as np
from numpy.typing import NDArray

from lanewise.gpus.amd import registers
from lanewise.gpus.amd.generation import Generation
from lanewise.gpus.amd.preloading import preloaded_words
from lanewise.gpus.architecture import InitialRegisters, LaunchAddresses
from lanewise.model.codeobject import KernelCode
from lanewise.model.errors import InputError

# Swizzled, in elements of 4 bytes with an index stride of 64, and with the lane as the index.
_SWIZZLE = 1 << 63
_PRIVATE_LAYOUT = 1 << 19 | 3 << 21 | 1 << 23


def _pair(value: int) -> list[int]:
    return [value & 0xFFFFFFFF, value >> 32]


def _user_registers(properties: int, addresses: LaunchAddresses) -> list[int]:
    offered = (
        [*_pair(addresses.private | _SWIZZLE), 0xFFFFFFFF, _PRIVATE_LAYOUT],
        _pair(addresses.packet),
        _pair(addresses.queue),
        _pair(addresses.arguments),
        _pair(0),  # the dispatch's number
        _pair(0),  # flat scratch, which no simulated generation sets up in this way
        [addresses.private_bytes],
    )
    return [word for bit, words in enumerate(offered) if properties >> bit & 1 for word in words]


def _mode(kernel: KernelCode, resources: int) -> int:
    mode = resources >> 12 & 0xFF
    if mode & registers.ROUNDING_BITS:
        raise InputError(
            f"Kernel {kernel.name} asks for a rounding mode other than to nearest, which is not simulated."
        )
    mode |= (resources >> 26 & 1) << registers.HALF_SATURATES
    return mode | (resources >> 21 & 1) << registers.DX10_CLAMP | (resources >> 23 & 1) << registers.IEEE


def initial_registers(
    generation: Generation, kernel: KernelCode, addresses: LaunchAddresses, local_ids: NDArray[np.uint32]
) -> InitialRegisters:
    resources, system, properties = struct.unpack_from("<IIH", kernel.descriptor, 48)
    items, lanes = local_ids.shape[1], generation.lanes
    wavefronts = -(-items // lanes)

    scalars = np.zeros((wavefronts, registers.SCALAR_REGISTERS), np.uint32)
    user = _user_registers(properties, addresses)
    scalars[:, : len(user)] = user
    free = system >> 1 & 31
    group_ids: list[int | None] = []
    for dimension in range(3):
        wanted = system >> 7 + dimension & 1
        group_ids.append(free if wanted else None)
        free += wanted
    if system >> 10 & 1:
        scalars[:, free] = wavefronts
        scalars[0, free] |= 1 << 31  # marks the first wavefront
    # The offset of the wavefront's private memory would follow. It stays 0: each wavefront sees only its own.
    scalars[:, registers.MODE] = _mode(kernel, resources)
    scalars[:, registers.EXEC : registers.EXEC + generation.mask_words] = 0xFFFFFFFF
    scalars[-1, registers.EXEC : registers.EXEC + 2] = _pair((1 << items - (wavefronts - 1) * lanes) - 1)

    dimensions = min((system >> 11 & 3) + 1, 3)
    ids = np.zeros((dimensions, wavefronts * lanes), np.uint32)
    ids[:, :items] = local_ids[:dimensions]
    if not generation.is_first:  # They share one register.
        ids = (ids << np.arange(0, 10 * dimensions, 10, dtype=np.uint32)[:, None]).sum(
            axis=0, keepdims=True, dtype=np.uint32
        )
    vectors, preloaded = ids.reshape(-1, wavefronts, lanes).transpose(1, 0, 2), preloaded_words(kernel.descriptor)
    if preloaded and len(user) + len(preloaded) > system >> 1 & 31:
        raise InputError(f"Kernel {kernel.title} preloads more arguments than it has user registers.")
    return InitialRegisters(scalars, vectors, group_ids, preloaded=preloaded, first_preloaded=len(user))
