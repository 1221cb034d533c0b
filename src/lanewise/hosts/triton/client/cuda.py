"""Lets a script that was written for device="cuda" run with torch on the CPU."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from types import FrameType, SimpleNamespace
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from lanewise.hosts.triton.client.driver import Driver
from lanewise.hosts.triton.client.patching import Patches

_DIFFERENTIATING = (torch.Tensor.backward, torch.autograd.backward, torch.autograd.grad)
_TAKING_A_DEVICE = (torch.Tensor.to, torch._C._nn._parse_to)  # among their positional arguments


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

    for name, function in {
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
    }.items():
        patches.set(torch.cuda, name, _for_scripts(function, getattr(torch.cuda, name)))
    for name, kind in (("Event", Event), ("Stream", _Stream), ("device", nullcontext)):
        patches.set(torch.cuda, name, kind)
    patches.set(torch.cpu, "set_stream", _nothing)  # for getattr(torch, device.type)
    patches.enter_context(_OnTheCpu(driver))


class _OnTheCpu(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, driver: Driver) -> None:
        super().__init__()
        self._storages = driver.storages

    def __torch_function__(
        self, function: Any, types: object, given: Sequence[Any] = (), named: dict[str, Any] | None = None
    ) -> Any:
        named = dict(named or {})
        if "device" in named:
            named["device"] = _on_the_cpu(named["device"])
        if function in _TAKING_A_DEVICE:
            given = [each if isinstance(each, bool) else _on_the_cpu(each) for each in given]
        elif function is torch.Tensor.cuda:
            return given[0]
        elif function is torch.Tensor.data_ptr:
            self._storages.expose(given[0].untyped_storage())
        elif function == torch.Tensor.is_cuda.__get__ and _is_script_calling():
            return True
        elif function in _DIFFERENTIATING:  # It calls the script's own backward functions.
            with self:
                return torch.overrides.redispatch_function(function, types, tuple(given), named)
        return function(*given, **named)


def _on_the_cpu(device: object) -> object:
    is_gpu = isinstance(device, int) or (isinstance(device, str | torch.device) and str(device).startswith("cuda"))
    return "cpu" if is_gpu else device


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
