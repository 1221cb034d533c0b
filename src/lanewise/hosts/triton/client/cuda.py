"""Lets a script that was written for device="cuda" run with torch on the CPU."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from types import FrameType, SimpleNamespace
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._device import DeviceContext

from lanewise.hosts.triton.client.driver import Driver
from lanewise.hosts.triton.client.patching import Patches

_DIFFERENTIATING = (torch.Tensor.backward, torch.autograd.backward, torch.autograd.grad)
_MOVES = {torch.Tensor.cuda: "cuda", torch.Tensor.cpu: "cpu", torch.Tensor.pin_memory: "cpu"}


def stand_in(driver: Driver, patches: Patches) -> None:
    def properties(_device: object = None) -> SimpleNamespace:
        gpu, known = driver.gpu, driver.gpu.properties
        major, minor = capability()
        return SimpleNamespace(
            name=gpu.name,
            gcnArchName=known["arch"],
            major=major,
            minor=minor,
            total_memory=gpu.memory_bytes,
            multi_processor_count=known["multiprocessor_count"],
            max_threads_per_multi_processor=known["max_threads_per_sm"],
            regs_per_multiprocessor=known["max_num_regs"],
            shared_memory_per_block=known["max_shared_mem"],
            warp_size=known["warpSize"],
        )

    def capability(_device: object = None) -> tuple[int, int]:
        version = str(driver.gpu.properties["arch"]).removeprefix("gfx")
        return int(version[:-2]), int(version[-2], 16)

    class Event(_Event):
        now = staticmethod(driver.now)

    functions: dict[str, Callable[..., object]] = {
        "is_available": lambda: True,
        "is_bf16_supported": lambda including_emulation=True: True,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "get_device_name": lambda device=None: driver.gpu.name,
        "get_device_properties": properties,
        "get_device_capability": capability,
        **dict.fromkeys(("synchronize", "set_device", "set_stream"), _nothing),
        **dict.fromkeys(("current_stream", "default_stream"), _Stream),
        "stream": nullcontext,
    }
    for name, function in functions.items():
        patches.set(torch.cuda, name, _for_scripts(function, getattr(torch.cuda, name)))
    for name, kind in (("Event", Event), ("Stream", _Stream), ("device", nullcontext)):
        patches.set(torch.cuda, name, kind)
    patches.set(torch.cpu, "set_stream", _nothing)  # for getattr(torch, device.type)
    start = DeviceContext.__init__  # of the mode behind torch.set_default_device, which acts after ours
    patches.set(DeviceContext, "__init__", lambda mode, device: start(mode, _on_the_cpu(device)))
    patches.enter_context(_OnTheCpu(driver))


class _OnTheCpu(TorchFunctionMode):  # type: ignore[misc]
    """It notes which tensors a GPU would hold, since a move to or from it must be a copy."""

    def __init__(self, driver: Driver) -> None:
        super().__init__()
        self._storages, self._device = driver.storages, driver.get_active_torch_device()
        self._on_gpu: WeakValueDictionary[int, object] = WeakValueDictionary()  # storages, by their identities

    def __torch_function__(
        self, function: Any, types: object, given: Sequence[Any] = (), named: dict[str, Any] | None = None
    ) -> Any:
        named = {name: value for name, value in (named or {}).items() if name != "pin_memory"}
        if function in _DIFFERENTIATING:  # It calls the script's own backward functions.
            with self:
                return torch.overrides.redispatch_function(function, types, tuple(given), named)
        if function == torch.Tensor.is_cuda.__get__ and _is_script_calling():
            return True
        was_on_gpu = any(id(storage) in self._on_gpu for storage in _storages_in(given))
        if function == torch.Tensor.device.__get__ and was_on_gpu:
            return self._device
        if function is torch.Tensor.data_ptr:
            for storage in _storages_in(given):
                self._storages.expose(storage)
        elif function in _MOVES:
            function, given, named = torch.Tensor.to, given[:1], {"device": _MOVES[function]}
        elif function is torch.Tensor.to and len(given) > 1 and isinstance(given[1], str | int | torch.device):
            named |= zip(("device", "dtype", "non_blocking", "copy"), given[1:], strict=False)
            given = given[:1]
        is_on_gpu = was_on_gpu
        if (device := named.get("device")) is not None:
            is_on_gpu, named["device"] = device is self._device or _is_gpu(device), _on_the_cpu(device)
            if function is torch.Tensor.to and is_on_gpu != was_on_gpu:
                named["copy"] = True
        result = function(*given, **named)
        if is_on_gpu:
            self._on_gpu.update({id(storage): storage for storage in _storages_in([result])})
        return result


def _storages_in(values: Sequence[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, list | tuple) and value and isinstance(value[0], torch.Tensor):
            yield from _storages_in(value)
        elif isinstance(value, torch.Tensor) and torch._C._has_storage(value):
            with suppress(NotImplementedError):  # as under torch.vmap
                yield value.untyped_storage()


def _is_gpu(device: object) -> bool:
    return isinstance(device, int) or str(device).startswith("cuda")


def _on_the_cpu(device: object) -> object:
    return "cpu" if _is_gpu(device) else device


def _for_scripts(function: Callable[..., object], own: Callable[..., object]) -> Callable[..., object]:
    """Torch itself must go on knowing that it has no GPU."""
    return lambda *given, **named: (function if _is_script_calling() else own)(*given, **named)


def _is_script_calling() -> bool:
    return next(name for name in _callers(sys._getframe()) if name != __name__).partition(".")[0] != "torch"


def _callers(frame: FrameType | None) -> Iterator[str]:
    while frame:
        yield frame.f_globals.get("__name__", "")
        frame = frame.f_back
    yield ""


def _nothing(*_given: object, **_named: object) -> None:
    """A launch has finished when it returns, so there is never anything to wait for."""


class _Stream(nullcontext[None]):
    cuda_stream = 0
    synchronize = wait_stream = wait_event = _nothing

    def __init__(self, *_given: object, **_named: object) -> None:
        super().__init__()

    def query(self) -> bool:
        return True


class _Event:
    now: Callable[[], float]
    synchronize = wait = _nothing

    def __init__(self, *_given: object, **_named: object) -> None:
        self._seconds: float | None = None

    def record(self, stream: object = None) -> None:
        self._seconds = self.now()

    def query(self) -> bool:
        return True

    def elapsed_time(self, end: "_Event") -> float:
        if self._seconds is None or end._seconds is None:
            raise ValueError("Both events must be recorded before the time between them is asked for.")
        return 1000 * (end._seconds - self._seconds)
