"""Makes a driver Triton's active one, and changes those parts of Triton that have no place for a simulator."""

import hashlib
from collections.abc import Callable
from functools import partial, wraps
from typing import Any
from weakref import WeakKeyDictionary

import triton
from triton.compiler import ASTSource
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction

from lanewise.hosts.triton.client.driver import Driver
from lanewise.hosts.triton.client.kernels import source_file
from lanewise.hosts.triton.client.patching import Patches
from lanewise.hosts.triton.client.tensors import for_triton

_TUNED: "WeakKeyDictionary[object, dict[int, dict[object, object]]]" = WeakKeyDictionary()
"""For each autotuner and device, the best configurations. Triton itself keeps one table for all devices."""


def activate(driver: Driver, patches: Patches) -> None:
    def wrap(owner: type, name: str, wrapper: Callable[..., object]) -> None:
        original = getattr(owner, name)
        patches.set(owner, name, wraps(original)(lambda *given, **named: wrapper(original, *given, **named)))

    patches.set(triton.runtime.driver, "_active", driver)
    wrap(JITFunction, "run", _with_arrays)
    wrap(Autotuner, "run", _tuned_for_the_device)
    wrap(Autotuner, "_bench", _as_trial)
    wrap(ASTSource, "hash", _hash_with_file)
    patches.set(Autotuner, "check_disk_cache", _without_disk_cache)
    # A script may have imported these by name already, so the functions themselves must change.
    for name, stand_in in (("do_bench", _do_bench), ("do_bench_cudagraph", _do_bench_cudagraph)):
        patches.set(getattr(triton.testing, name), "__code__", stand_in.__code__)
    patches.after_import("torch", partial(_stand_in_for_cuda, driver, patches))


def _stand_in_for_cuda(driver: Driver, patches: Patches) -> None:
    from lanewise.hosts.triton.client.cuda import stand_in

    stand_in(driver, patches)


def _with_arrays(run: Callable[..., object], /, *given: object, **named: object) -> object:
    return run(*map(for_triton, given), **{name: for_triton(value) for name, value in named.items()})


def _tuned_for_the_device(run: Callable[..., object], tuner: Any, /, *given: object, **named: object) -> object:
    with Patches() as patches:
        patches.set(
            tuner,
            "cache",
            _TUNED.setdefault(tuner, {}).setdefault(triton.runtime.driver.active.get_current_device(), {}),
        )
        return _with_arrays(run, tuner, *given, **named)


def _as_trial(bench: Callable[..., object], /, *given: object, **named: object) -> object:
    with triton.runtime.driver.active.tuning():
        return bench(*given, **named)


def _hash_with_file(own_hash: Callable[[object], str], source: object) -> str:
    """Otherwise a copy of a script gets the machine code of the original, whose lines name the wrong file."""
    return hashlib.sha256(ascii((own_hash(source), source_file(source))).encode()).hexdigest()


def _without_disk_cache(_tuner: object, _key: object, _configs: object, benchmark: Callable[[], None]) -> bool:
    """That cache goes by the processor alone, so it would mix up machines, and simulated ones with real ones."""
    benchmark()
    return False


# These two run with the globals and the default values of Triton's functions.


def _do_bench(fn: Any, warmup: Any, rep: Any, grad_to_none: Any, quantiles: Any, return_mode: Any) -> Any:
    from triton.runtime import driver

    return driver.active.measure(fn, grad_to_none, quantiles, return_mode)


def _do_bench_cudagraph(fn: Any, rep: Any, grad_to_none: Any, quantiles: Any, return_mode: Any) -> Any:
    from triton.runtime import driver

    return driver.active.measure(fn, grad_to_none, quantiles, return_mode)
