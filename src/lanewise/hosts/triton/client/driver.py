"""What Triton takes for the driver of an AMD GPU."""

import itertools
import math
import operator
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.runtime import _allocation

from lanewise.hosts.triton.client.kernels import Signature, compiled
from lanewise.hosts.triton.client.tensors import Storages
from lanewise.hosts.triton.messages import Gpu, Launch, Loaded, Simulator

_NOTHING_TO_TIME = (
    "do_bench returns NaN for a function that launches no Triton kernel. Lanewise does not simulate torch's own "
    "operations, which run on the CPU."
)


@cache
def _torch_device() -> Any:
    """To torch it is the CPU, but this very object stands for the GPU."""
    import torch

    return torch.device("cpu")


class _Measurement:
    def __init__(self, number: int, is_trial: bool) -> None:
        self.number, self.is_trial = number, is_trial
        self.seconds: list[float] = []


class _Doing(threading.local):
    measurement = _Measurement(0, False)
    is_tuning = False


class Launcher:
    """Of one compiled kernel."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self._metadata, self._signature = metadata, Signature(source)
        self.compiled = compiled(source, metadata, self._signature)
        self._makes_pointers = "inttoptr " in self.compiled.ir or "= load ptr" in self.compiled.ir

    def __call__(self, x: int, y: int, z: int, stream: int, _function: int, _packed: object, *rest: Any) -> None:
        (described, on_entry, on_exit, *values), metadata, driver = rest, self._metadata, triton.runtime.driver.active
        grid, storages = (operator.index(x), operator.index(y), operator.index(z)), driver.storages
        size, scratch = math.prod(grid) * (metadata.global_scratch_size or 0), None
        if size:
            scratch = _allocation._allocator.get()(size, metadata.global_scratch_align, stream)
        arguments = self._signature.pack(metadata.name, values, scratch, storages)
        has_addresses = self._makes_pointers or any(isinstance(each, int) and each >> 32 for each in values)
        stored = self._signature.follow_addresses(arguments, storages) if has_addresses else {}
        if on_entry is not None:
            on_entry(described)
        if 0 not in grid:
            launch = Launch(
                driver.load(self).number,
                grid,
                metadata.num_warps * metadata.warp_size,
                arguments,
                metadata.launch_cooperative_grid,
                stored,
                storages.dropped(),
                driver.doing.measurement.number,
                driver.doing.measurement.is_trial,
            )
            driver.count(driver.simulator.launch(launch))
        if on_exit is not None:
            on_exit(described)


class Driver:
    def __init__(self, simulator: Simulator, device: int = 0) -> None:
        """Triton keeps what it has compiled by the number of the `device`."""
        self.simulator = simulator
        self.storages = Storages()
        self.doing = _Doing()
        self.utils = self
        self._device = device
        self._launchers: dict[str, Launcher] = {}  # by Triton's hash
        self._by_binary: dict[bytes, Launcher] = {}
        self._loaded: dict[tuple[int, Launcher], Loaded] = {}
        self._measurements = itertools.count(1)
        self._seconds = 0.0

    @cached_property
    def gpu(self) -> Gpu:
        return self.simulator.describe()

    def load(self, launcher: Launcher) -> Loaded:
        """A forked child is new to the simulator."""
        if (key := (os.getpid(), launcher)) not in self._loaded:
            self._loaded[key] = self.simulator.load(launcher.compiled)
        return self._loaded[key]

    def now(self) -> float:
        """In seconds, which are the host's unless every launch is timed."""
        return self._seconds if self.gpu.is_timed else time.perf_counter()

    def count(self, seconds: float) -> None:
        measurement = self.doing.measurement
        self._seconds += 0 if measurement.is_trial else seconds
        if measurement.number:
            measurement.seconds.append(seconds)

    @contextmanager
    def tuning(self) -> Iterator[None]:
        before, self.doing.is_tuning = self.doing.is_tuning, True
        try:
            yield
        finally:
            self.doing.is_tuning = before

    def measure(
        self,
        function: Callable[[], object],
        trained: Iterable[Any] | None,
        quantiles: Sequence[float] | None,
        mode: str,
    ) -> Any:
        """As do_bench does, in milliseconds. One call is enough, since a second would take the same time."""
        if mode not in ("min", "max", "mean", "median", "all"):
            raise ValueError(f"return_mode must be min, max, mean, median or all, not {mode!r}.")
        for tensor in trained or ():
            tensor.grad = None
        outer = self.doing.measurement
        self.doing.measurement = own = _Measurement(next(self._measurements), self.doing.is_tuning)
        try:
            function()
        finally:
            self.doing.measurement = outer
        if not own.seconds and not own.is_trial:
            warnings.warn(_NOTHING_TO_TIME, stacklevel=3)
        milliseconds = 1000 * sum(own.seconds) if own.seconds or own.is_trial else math.nan
        if quantiles is not None:
            return milliseconds if len(quantiles) == 1 else [milliseconds] * len(quantiles)
        return [milliseconds] if mode == "all" else milliseconds

    # Triton calls the rest.

    def launcher_cls(self, source: Any, metadata: Any) -> Launcher:
        if metadata.hash not in self._launchers:
            self._launchers[metadata.hash] = Launcher(source, metadata)
        launcher = self._launchers[metadata.hash]
        self._by_binary[launcher.compiled.binary] = launcher
        return launcher

    def load_binary(self, _name: str, binary: bytes, _shared: int, _device: int) -> tuple[None, int, int, int, int]:
        """Without a module, Triton asks again for each launch. So a kernel can outlive this driver."""
        return None, *self.load(self._by_binary[binary])

    def get_device_properties(self, _device: int | None = None) -> dict[str, int | str]:
        return dict(self.gpu.properties)

    def get_current_target(self) -> Any:
        return GPUTarget("hip", self.gpu.properties["arch"], self.gpu.properties["warpSize"])

    def get_current_device(self) -> int:
        return self._device

    def set_current_device(self, _device: int) -> None:
        """There is one."""

    def get_current_stream(self, _device: int | None = None) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        return _torch_device()

    def get_device_interface(self) -> Any:
        import torch

        return torch.cuda

    def get_benchmarker(self) -> Any:
        return triton.testing.do_bench

    def map_python_to_cpp_type(self, kind: str) -> Any:
        from triton.backends.amd.driver import ty_to_cpp

        return ty_to_cpp(kind)
