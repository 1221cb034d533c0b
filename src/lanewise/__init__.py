"""Lanewise: a CPU-GPU simulator for OpenCL. The names in `__all__` are its whole public Python API."""

TYPE_CHECKING = False  # The command cannot catch Ctrl-C until this file has run, so it imports nothing.

if TYPE_CHECKING:
    from lanewise.api import check, compile, run, sweep, time
    from lanewise.model.errors import BuildError, InputError, LanewiseError
    from lanewise.model.launch import Image, LocalMemory, Sampler
    from lanewise.model.result import SimulationError
    from lanewise.system.arguments import Uninitialized

__all__ = [
    "BuildError",
    "Image",
    "InputError",
    "LanewiseError",
    "LocalMemory",
    "Sampler",
    "SimulationError",
    "Uninitialized",
    "check",
    "compile",
    "run",
    "sweep",
    "time",
]

_HOMES = dict.fromkeys(("BuildError", "InputError", "LanewiseError"), "model.errors")
_HOMES |= dict.fromkeys(("Image", "LocalMemory", "Sampler"), "model.launch")
_HOMES |= {"SimulationError": "model.result", "Uninitialized": "system.arguments"}


def __getattr__(name: str) -> object:
    """Imports on first use, so that a command pays only for what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'lanewise' has no attribute '{name}'")
    from importlib import import_module

    return getattr(import_module(f"lanewise.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
