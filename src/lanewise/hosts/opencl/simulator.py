"""The simulated machine behind the API, which all of a command's processes share."""

import errno
import resource
import sys
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from time import monotonic_ns
from traceback import format_exception
from typing import Literal, NamedTuple, Protocol

from lanewise.compiler import Kernel
from lanewise.hosts.opencl.addresses import Addresses, Storage
from lanewise.hosts.opencl.channel import Channel
from lanewise.machines.layout import Layout
from lanewise.model.errors import LanewiseError, PluginError
from lanewise.model.findings import CheckFinding
from lanewise.model.launch import Argument, DeviceName, NDRange
from lanewise.model.result import Result, TimedResult
from lanewise.system.device import Device

Direction = Literal["to_device", "from_device"]
MORE_DESCRIPTORS = "Each thread that uses OpenCL needs one, so raise `ulimit -n` or use fewer threads."


class Owner(Protocol):
    """Launches the kernels in its own way, and is told what else happens."""

    device: Device
    timed: bool
    checked: bool
    finds_host_races: bool
    interruptions: int  # Whatever runs or waits gives up when this changes.

    @property
    def devices(self) -> tuple[DeviceName, ...]:
        """Those that a program finds."""

    def launch(self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument], device: DeviceName) -> Result: ...

    def progress(self, finished: int, total: int) -> None: ...

    def transferred(self, direction: Direction, size: int, seconds: float | None) -> None: ...

    def call_failed(self, function: str, status: str, reason: str, excused: bool) -> str | None: ...

    def found(self, finding: CheckFinding) -> None: ...

    def missed_device(self, name: DeviceName) -> None: ...

    def note_failure(self, cause: str) -> None: ...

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
        self.addresses = Addresses(self._device.memory)

    def now(self) -> int:
        """In nanoseconds."""
        return self._clock if self.timed else monotonic_ns()

    def say(self, message: str) -> None:
        print(f"lanewise: {message}", file=sys.stderr, flush=True)

    def fail(self, error: Exception) -> None:
        """The runtime could not do what a program had a right to ask for."""
        self.failed = True
        if isinstance(error, OSError) and error.errno == errno.EMFILE:
            most = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
            self.owner.note_failure(f"Lanewise ran out of its {most:,} file descriptors. {MORE_DESCRIPTORS}")
        elif isinstance(error, LanewiseError):
            self.say(str(error))
            cause = f"Lanewise could not go on: {str(error).splitlines()[0]}"
            self.owner.note_failure("a plugin raised an exception." if isinstance(error, PluginError) else cause)
        else:
            self.say(f"a call failed because of a bug in Lanewise.\n{''.join(format_exception(error))}")
            self.owner.note_failure(f"of a bug in Lanewise ({type(error).__name__}, with its traceback above).")
        if isinstance(error, PluginError):
            self.owner.give_up()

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
        """For this and for `addresses`, the caller holds `busy`."""
        owner, interruptions = self.owner, self.owner.interruptions

        def progress(finished: int, total: int) -> None:
            if owner.interruptions != interruptions or self._is_abandoned(channel):
                raise KeyboardInterrupt
            owner.progress(finished, total)

        self.addresses.unmap_forgotten()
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

    def forget(self, storage: Storage) -> None:
        if self.addresses.forget(storage) and self.busy.acquire(blocking=False):  # Or the next launch sees to it.
            self.addresses.unmap_forgotten()
            self.busy.release()

    def _advance(self, seconds: float) -> int:
        self._clock += (nanoseconds := round(seconds * 1e9))
        return nanoseconds
