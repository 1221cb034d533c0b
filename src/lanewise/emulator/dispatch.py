"""One launch of a kernel, prepared for native code."""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from lanewise.emulator.calls import builtin
from lanewise.emulator.executable import Executable
from lanewise.emulator.memory import MAX_PRIVATE_BYTES, PRIVATE_START, PRIVATE_WINDOW, AddressSpace
from lanewise.emulator.state import (
    CACHE_LINE,
    LAUNCH,
    STEP,
    WAVEFRONT,
    WORKER,
    Records,
    Status,
    address_of,
    allocate,
    allocate_records,
    round_up,
)
from lanewise.errors import InputError
from lanewise.isa.architecture import LaunchAddresses
from lanewise.launch import NDRange, Size

_RELEASING_LOCK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


class Observer(Protocol):
    """Looks on as a `Stepper` runs a launch, whoever drives that."""

    def started(self, slot: int, group: int, wavefronts: int) -> None: ...

    def advanced(self, wavefront: int, batch: Sequence[int], status: Status) -> None: ...


class Dispatch:
    def __init__(
        self,
        executable: Executable,
        ndrange: NDRange,
        memory: AddressSpace,
        code_address: int,
        addresses: LaunchAddresses,
        local_bytes: int,
        parameter_names: Mapping[int, str],
    ) -> None:
        self.executable = executable
        self.ndrange = ndrange
        self.memory = memory
        self.code_address = code_address
        self.addresses = addresses
        self.local_bytes = local_bytes
        self.parameter_names = parameter_names  # by the address that each points to
        self.observers: list[Observer] = []
        self.fetch_shifts: Mapping[int, int] = {}  # by index, what timing adds to an instruction's address
        self.hidden: Sequence[int] = ()  # the indexes of ALU instructions that run, but that timing passes over
        self.kernel = executable.kernel
        self.instructions = executable.instructions
        self.entry = executable.entry
        self.lanes = executable.architecture.WAVEFRONT_SIZE
        self.wavefronts_per_group = -(-ndrange.group_size // self.lanes)

        self._start = _start(executable, addresses, ndrange.local_size, self._group_size((True, True, True)))
        self.wavefront_bytes = self._start.wavefront_bytes
        self.record = allocate_records(LAUNCH)
        self.record.view(np.uint8)[:] = self._start.record.view(np.uint8)
        launch = self.record[0]
        launch["regions"] = address_of(memory.regions)
        launch["code_address"] = code_address
        launch["groups"], launch["group_count"] = ndrange.groups, ndrange.group_count
        launch["group_wavefronts"] = self.wavefronts_per_group

    def fetch_address(self, index: int) -> int:
        return self.code_address + self.instructions[index].address + self.fetch_shifts.get(index, 0)

    def group_id(self, group: int) -> Size:
        across, down, _ = self.ndrange.groups
        return group % across, group // across % down, group // across // down

    def local_size(self, group: int) -> Size:
        """Smaller than the usual one where that does not divide the global size."""
        places = zip(self.group_id(group), self.ndrange.groups, strict=True)
        return self._group_size(tuple(at == count - 1 for at, count in places))

    def local_id(self, group: int, item: int) -> Size:
        width, height, _ = self.local_size(group)
        return item % width, item // width % height, item // width // height

    def global_id(self, group: int, item: int) -> Size:
        """For the work-item with this place in its work-group."""
        ndrange, group_id = self.ndrange, self.group_id(group)
        local_id = self.local_id(group, item)
        x, y, z = (ndrange.offset[d] + group_id[d] * ndrange.local_size[d] + local_id[d] for d in range(3))
        return x, y, z

    def _group_size(self, is_last: tuple[bool, ...]) -> Size:
        whole, usual = self.ndrange.global_size, self.ndrange.local_size
        x, y, z = (whole[d] % usual[d] or usual[d] if is_last[d] else usual[d] for d in range(3))
        return x, y, z


class _Start:
    """What a launch's record says about how its work-groups start. Launches of one kernel and shape share this."""

    def __init__(self, executable: Executable, addresses: LaunchAddresses, usual: Size, last: Size) -> None:
        registers, architecture = executable.registers, executable.architecture
        self.record = allocate_records(LAUNCH)
        self._presets: dict[Size, NDArray[np.uint32]] = {}  # the first registers of each wavefront in such a group
        launch = self.record[0]
        for number, (z, y, x) in enumerate(product(*zip(usual[::-1], last[::-1], strict=True))):
            if (x, y, z) not in self._presets:
                local_ids = np.indices((z, y, x), np.uint32).reshape(3, -1)[::-1]
                initial = architecture.initial_registers(executable.kernel, addresses, local_ids)
                self._presets[x, y, z] = np.hstack([initial.scalars, initial.vectors.reshape(len(initial.scalars), -1)])
            preset = self._presets[x, y, z]
            launch["shapes"][number] = (len(preset), address_of(preset))
        vector_registers = max(executable.vector_registers, initial.vectors.shape[1])
        self.wavefront_bytes = registers.vectors + vector_registers * registers.vector_bytes
        launch["preset_bytes"], launch["wavefront_size"] = preset[0].nbytes, architecture.WAVEFRONT_SIZE
        launch["group_id_registers"] = [
            0 if n is None else registers.scalars + 4 * n for n in initial.group_id_registers
        ]
        if initial.group_id_vector is not None:
            launch["group_id_vector"] = registers.vectors + initial.group_id_vector * registers.vector_bytes
        launch["code_words"], launch["step_at"] = len(executable.step_at), address_of(executable.step_at)
        launch["entry"] = executable.entry * STEP.itemsize
        launch["vector_registers"], launch["wavefront_bytes"] = vector_registers, self.wavefront_bytes


_start = lru_cache(maxsize=64)(_Start)


class Worker:
    """Room for some work-groups of a dispatch, for one host thread."""

    def __init__(self, dispatch: Dispatch, group_slots: int) -> None:
        self.dispatch = dispatch
        count = group_slots * dispatch.wavefronts_per_group
        self.steps = allocate_records(STEP, len(dispatch.executable.steps))
        self.steps.view(np.uint8)[:] = dispatch.executable.steps.view(np.uint8)  # NumPy copies records field by field

        local_bytes = round_up(dispatch.local_bytes, CACHE_LINE)
        private_bytes = dispatch.addresses.private_bytes * dispatch.lanes
        if count * private_bytes > MAX_PRIVATE_BYTES:
            raise InputError(
                f"Kernel {dispatch.kernel.name} needs {dispatch.addresses.private_bytes} bytes of private memory for "
                f"each of {count * dispatch.lanes} work-items at once, but the most in all is "
                f"{MAX_PRIVATE_BYTES >> 30} GiB. Use smaller private arrays, or a machine with fewer compute units."
            )
        self._local = allocate(group_slots * local_bytes)
        self._private = allocate(count * private_bytes)
        self._registers = allocate(count * dispatch.wavefront_bytes)
        self.wavefronts: Records = np.ndarray(count, WAVEFRONT, self._registers, strides=dispatch.wavefront_bytes)

        number = np.arange(count)
        self.wavefronts["launch"] = address_of(dispatch.record)
        self.wavefronts["private_skew"] = number * private_bytes
        self.wavefronts["first_item"] = number % dispatch.wavefronts_per_group * dispatch.lanes
        local, private = self.wavefronts["local"], self.wavefronts["private"]
        local["host"] = address_of(self._local) + number // dispatch.wavefronts_per_group * local_bytes
        local["size"] = local["writable_size"] = dispatch.local_bytes
        local["margin"] = dispatch.memory.margin
        private["host"] = address_of(self._private) + number * private_bytes
        private["size"] = private["writable_size"] = private_bytes
        private["window"], private["start"] = PRIVATE_WINDOW, PRIVATE_START

        self._record = allocate_records(WORKER)
        self.state = self._record[0]
        self.state["launch"], self.state["steps"] = address_of(dispatch.record), address_of(self.steps)
        self.state["wavefronts"] = address_of(self._registers)

    def bind(self, loop: str) -> Callable[[int, int], int]:
        """One of the functions of `lanewise.emulator.loops` that take two more arguments, for this worker."""
        loops = self.dispatch.executable.loops
        return builtin(loops["entry"], loops[loop], address_of(self._record))

    def run_groups(self) -> int:
        """Other threads run meanwhile."""
        return int(_RELEASING_LOCK(self.dispatch.executable.loops["run_groups"])(address_of(self._record)))

    def local_memory(self, slot: int) -> NDArray[np.uint8]:
        size = self.dispatch.local_bytes
        return self._local[slot * round_up(size, CACHE_LINE) :][:size]

    def scalar_registers(self, wavefront: int) -> NDArray[np.uint32]:
        registers = self.dispatch.executable.registers
        own = self._registers[wavefront * self.dispatch.wavefront_bytes :]
        return own[registers.scalars : registers.vectors].view(np.uint32)

    def index_of(self, wavefront: int) -> int:
        """The instruction that the wavefront runs next, or the one that faulted."""
        return (int(self.wavefronts[wavefront]["step"]) - address_of(self.steps)) // STEP.itemsize
