"""The simulated machine behind the API, which all of a command's processes share."""

import sys
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from time import monotonic_ns
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from lanewise.compiler import Kernel
from lanewise.launch import Argument, DeviceName, NDRange
from lanewise.machines.layout import Layout
from lanewise.opencl.channel import Channel
from lanewise.result import Result, TimedResult
from lanewise.system.device import Device

Direction = Literal["to_device", "from_device"]


class Owner(Protocol):
    """Launches the kernels in its own way, and is told what else happens."""

    device: Device
    timed: bool
    checked: bool
    interruptions: int  # Whatever runs or waits gives up when this changes.

    @property
    def devices(self) -> tuple[DeviceName, ...]:
        """Those that a program finds."""

    def launch(self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument], device: DeviceName) -> Result: ...

    def progress(self, finished: int, total: int) -> None: ...

    def transferred(self, direction: Direction, size: int, seconds: float | None) -> None: ...

    def call_failed(self, function: str, status: str, reason: str, excused: bool) -> str | None: ...

    def give_up(self) -> None: ...


class Claims(NamedTuple):
    """What the platform says of itself, whatever the machine, where it stands in for another."""

    platform_name: str
    device_type: int
    compute_units: int
    global_bytes: int
    constant_bytes: int  # for the arguments of one launch. This alone is enforced.


class Simulator:
    """Runs one command at a time, and returns its cost in nanoseconds. If it is timed, nothing else takes any time."""

    def __init__(self, owner: Owner, build_options: str = "", builtins: Path | None = None) -> None:
        self.owner = owner
        self.machine = owner.device.machine
        self.timed = owner.timed
        self.checked = owner.checked
        self.build_options = build_options  # added to those of every build
        self.builtins = builtins
        self.claims: Claims | None = None
        self.failed = False  # whether the runtime itself went wrong
        self.busy = threading.Lock()  # held for the whole of a command
        self._device = owner.device
        self._accounts = threading.Lock()
        self._clock = 1  # Programs take a time of zero for a failed query.
        self._addresses: dict[int, int] = {}  # by the identity of the array
        self._unwanted: list[int] = []

    def now(self) -> int:
        """In nanoseconds."""
        return self._clock if self.timed else monotonic_ns()

    def say(self, message: str) -> None:
        print(f"lanewise: {message}", file=sys.stderr, flush=True)

    def transfer(self, direction: Direction, size: int, home: DeviceName | None = "gpu", in_place: bool = False) -> int:
        """Between the program and a buffer in the memory of `home`, which may serve the program `in_place`."""
        link = self.machine.host_link
        if home != "cpu" and not link.zero_copy:
            seconds = link.seconds(size)
        elif in_place:
            return 0
        else:
            seconds = self._seconds_within(2 * size, home)
        with self._accounts:
            self._count(direction, size, seconds)
            return self._move(f"{size:,} bytes {direction.replace('_', ' the ')}", seconds)

    def move_within(self, size: int, home: DeviceName | None) -> int:
        """A copy or a fill, which reads and writes so many bytes of DRAM in all."""
        with self._accounts:
            return self._move("copy or fill on the device", self._seconds_within(size, home))

    def _seconds_within(self, size: int, home: DeviceName | None) -> float:
        latency_ns, gigabytes_per_second = self._dram
        if home == "cpu" and not self.machine.has_cpu_entries:
            dram = self.machine.cpu.memory.dram
            latency_ns, gigabytes_per_second = dram.latency_ns, dram.gigabytes_per_second
        return latency_ns / 1e9 + size / (gigabytes_per_second * 1e9)

    def _count(self, direction: Direction, size: int, seconds: float) -> None:
        self.owner.transferred(direction, size, seconds if self.timed else None)

    def _move(self, name: str, seconds: float) -> int:
        if recorder := self._device.recorder:
            recorder.timeline.follow("transfers", name, seconds)
        return self._advance(seconds)

    @cached_property
    def _dram(self) -> tuple[float, float]:
        layout = Layout(self.machine)
        return max(memory.dram.latency_ns for memory in layout.machine.memories.values()), layout.gigabytes_per_second

    def launch(
        self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument], channel: Channel, device: DeviceName
    ) -> tuple[Result, int]:
        """For this and for `address_of`, the caller holds `busy`."""
        owner, interruptions = self.owner, self.owner.interruptions

        def progress(finished: int, total: int) -> None:
            if owner.interruptions != interruptions or self._is_abandoned(channel):
                raise KeyboardInterrupt
            owner.progress(finished, total)

        self._unmap_unwanted()
        self._device.progress, self._device.print_to = progress, channel.print
        return self._execute(kernel, ndrange, arguments, device)

    def _is_abandoned(self, channel: Channel) -> bool:
        return channel.is_closed()

    def _execute(
        self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument], device: DeviceName
    ) -> tuple[Result, int]:
        result = self.owner.launch(kernel, ndrange, arguments, device)
        with self._accounts:
            return result, self._advance(result.simulated_seconds if isinstance(result, TimedResult) else 0)

    def address_of(self, array: NDArray[np.uint8]) -> int:
        """It stays at that address until it is forgotten, and so stays in the caches."""
        if id(array) not in self._addresses:
            self._addresses[id(array)] = self._device.memory.map(array, "a buffer", writable=True)
        return self._addresses[id(array)]

    def forget(self, array: NDArray[np.uint8]) -> None:
        if (address := self._addresses.pop(id(array), None)) is not None:
            self._unwanted.append(address)
            if self.busy.acquire(blocking=False):  # Otherwise the next launch sees to it.
                self._unmap_unwanted()
                self.busy.release()

    def _advance(self, seconds: float) -> int:
        self._clock += (nanoseconds := round(seconds * 1e9))
        return nanoseconds

    def _unmap_unwanted(self) -> None:
        while self._unwanted:
            self._device.memory.unmap(self._unwanted.pop())
