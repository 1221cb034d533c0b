"""The host's cores, and threads on them that run only native code."""

import ctypes
import os
import sys

_LIBC = ctypes.CDLL(None)
_Attributes = ctypes.c_uint64 * 16  # more than a pthread_attr_t takes anywhere


def available() -> list[int]:
    """Those that this process may use, starting with the one that it is on."""
    if sys.platform != "linux":
        return list(range(os.cpu_count() or 1))
    current = _LIBC.sched_getcpu()
    return sorted(os.sched_getaffinity(0), key=lambda core: (core < current, core))


class NativeThread:
    """One of Python's threads would stall its parent for a millisecond, as the two hand the GIL back and forth."""

    def __init__(self) -> None:
        self._handle = ctypes.c_void_p()

    def start(self, function: int, argument: int, core: int, allowed: list[int]) -> bool:
        """Says whether the system had room for it. It starts on `core`, and may move to any that is `allowed`."""
        attributes = _Attributes()
        _LIBC.pthread_attr_init(attributes)
        if sys.platform == "linux":  # which may keep a new thread on its parent's core for longer than a launch lasts
            _LIBC.pthread_attr_setaffinity_np(attributes, *_core_set([core]))
        handle, call = ctypes.byref(self._handle), (ctypes.c_void_p(function), ctypes.c_void_p(argument))
        # The core is only a hint, which a sandbox may refuse.
        if _LIBC.pthread_create(handle, attributes, *call) and _LIBC.pthread_create(handle, None, *call):
            self._handle.value = None
        elif sys.platform == "linux":
            _LIBC.pthread_setaffinity_np(self._handle, *_core_set(allowed))
        _LIBC.pthread_attr_destroy(attributes)
        return bool(self._handle)

    def join(self) -> None:
        if self._handle:
            _LIBC.pthread_join(self._handle, None)


def _core_set(cores: list[int]) -> tuple[ctypes.c_size_t, bytes]:
    size = 8 * (max(cores) // 64 + 1)
    return ctypes.c_size_t(size), sum(1 << core for core in cores).to_bytes(size, "little")
