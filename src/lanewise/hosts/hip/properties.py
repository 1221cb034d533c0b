"""What the device says of itself, by the names of hipDeviceProp_t's fields. Whatever is left out is 0."""

import re
from hashlib import blake2b
from typing import Any

from lanewise.gpus import family_named
from lanewise.hosts.hip.allocations import MAX_PITCH, PITCH_ALIGNMENT
from lanewise.machines import Machine
from lanewise.machines.layout import Layout
from lanewise.model import images

_MOST = 2**31 - 1
_CHANNEL_BITS = 32
_FEATURES = (1,) * 11 + (0, 1, 0, 0, 1, 0)  # hipDeviceArch_t, as the __HIP_ARCH_HAS_ macros have it
_SUPPORTED = """
deviceOverlap canMapHostMemory concurrentKernels unifiedAddressing streamPrioritiesSupported globalL1CacheSupported
localL1CacheSupported managedMemory hostNativeAtomicSupported concurrentManagedAccess cooperativeLaunch
directManagedMemAccessFromHost hostRegisterSupported hostRegisterReadOnlySupported memoryPoolsSupported
canUseStreamWaitValue imageSupport fineGrainSupport
"""
_ATTRIBUTES: dict[str, str | tuple[str, int]] = {
    "EccEnabled": "ECCEnabled",
    "ComputeCapabilityMajor": "major",
    "ComputeCapabilityMinor": "minor",
    "MaxPitch": "memPitch",
    "MultiprocessorCount": "multiProcessorCount",
    "MaxRegistersPerBlock": "regsPerBlock",
    "MaxRegistersPerMultiprocessor": "regsPerMultiprocessor",
    "MaxSharedMemoryPerBlock": "sharedMemPerBlock",
    "MaxSharedMemoryPerMultiprocessor": "maxSharedMemoryPerMultiProcessor",
    "TotalConstantMemory": "totalConstMem",
    "PciBusId": "pciBusID",
    "MaxTexture1DWidth": "maxTexture1D",
    **{f"MaxBlockDim{axis}": ("maxThreadsDim", at) for at, axis in enumerate("XYZ")},
    **{f"MaxGridDim{axis}": ("maxGridSize", at) for at, axis in enumerate("XYZ")},
    **{
        f"MaxTexture{n}D{axis}": (f"maxTexture{n}D", at)
        for n in (2, 3)
        for at, axis in enumerate(("Width", "Height", "Depth")[:n])
    },
}
"""The attributes that are not simply a field's name with a capital."""

_latest: list[tuple[Machine, dict[str, Any]]] = []


def properties_of(machine: Machine) -> dict[str, Any]:
    if not _latest or _latest[0][0] is not machine:
        _latest[:] = [(machine, _properties(machine))]
    return _latest[0][1]


def attribute_of(machine: Machine, attribute: str) -> int:
    name = attribute.removeprefix("hipDeviceAttribute")
    field = _ATTRIBUTES.get(name, name[0].lower() + name[1:])
    field, index = (field, 0) if isinstance(field, str) else field
    value = properties_of(machine).get(field, 0)
    return min(int(value[index] if isinstance(value, tuple) else value), _MOST)


def _properties(machine: Machine) -> dict[str, Any]:
    """A multiprocessor is what one block is spread over. The memory's clock and width give its bandwidth."""
    gpu, layout, family = machine.gpu, Layout(machine), family_named(machine.gpu.family)
    core, lanes = family.core(gpu), family.architecture(gpu).wavefront_size
    processor = family.target.processor if family.target else ""
    version = re.search(r"(\d+)(\d)\w$", processor)
    bus_bits = _CHANNEL_BITS * sum(each.dram.channels for each in layout.machine.memories.values())
    flat, deep, layers = images.MAX_2D_SIZE, images.MAX_3D_SIZE, images.MAX_LAYERS
    sizes = {
        "1D": flat,
        "2D": (flat, flat),
        "3D": (deep,) * 3,
        "1DLayered": (flat, layers),
        "2DLayered": (flat, flat, layers),
    }
    return {
        **dict.fromkeys(_SUPPORTED.split(), 1),
        **{f"max{kind}{shape}": size for kind in ("Texture", "Surface") for shape, size in sizes.items()},
        **dict.fromkeys(("textureAlignment", "texturePitchAlignment", "surfaceAlignment"), PITCH_ALIGNMENT),
        **dict.fromkeys(("clockRate", "clockInstructionRate", "wallClockRate"), round(gpu.clock_mhz * 1000)),
        **dict.fromkeys(("sharedMemPerBlock", "sharedMemPerBlockOptin"), gpu.max_local_bytes),
        **dict.fromkeys(
            ("sharedMemPerMultiprocessor", "maxSharedMemoryPerMultiProcessor"), gpu.max_local_bytes * core.neighbours
        ),
        **dict.fromkeys(("regsPerBlock", "regsPerMultiprocessor"), 65536),
        **dict.fromkeys(("integrated", "isLargeBar"), machine.host_link.zero_copy),
        "name": f"Lanewise {machine.name}".encode()[:255],
        "uuid": (blake2b(machine.name.encode(), digest_size=8).hexdigest().encode(),),
        "gcnArchName": processor.encode(),
        "major": int(version[1]) if version else 0,
        "minor": int(version[2]) if version else 0,
        "arch": _FEATURES,
        "totalGlobalMem": machine.memory.size_bytes,
        "totalConstMem": _MOST,
        "warpSize": lanes,
        "memPitch": MAX_PITCH,
        "maxThreadsPerBlock": gpu.max_group_size,
        "maxThreadsDim": (gpu.max_group_size,) * 3,
        "maxGridSize": (_MOST, 65536, 65536),
        "multiProcessorCount": max(gpu.compute_units // core.neighbours, 1),
        "physicalMultiProcessorCount": gpu.compute_units,
        "numberOfXccs": -(-gpu.compute_units // gpu.units_on_a_die()),
        "maxThreadsPerMultiProcessor": core.wavefronts * core.neighbours * lanes,
        "maxBlocksPerMultiProcessor": core.wavefronts * core.neighbours,
        "maxTexture1DLinear": images.MAX_BUFFER_PIXELS,
        "maxTexture2DLinear": (flat, flat, _MOST),
        "maxTexture2DGather": (flat, flat),
        "pciBusID": 1,
        "asyncEngineCount": 2,
        "memoryBusWidth": bus_bits,
        "memoryClockRate": round(layout.gigabytes_per_second * 1e6 * 8 / (2 * bus_bits)),
        "l2CacheSize": min(layout.last_level_bytes, _MOST),
    }
