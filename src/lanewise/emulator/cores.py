"""The host's cores."""

import ctypes
import os
import sys
from contextlib import suppress


def available() -> list[int]:
    """Those that this process may use, starting with the one that it is on."""
    if sys.platform != "linux":
        return list(range(os.cpu_count() or 1))
    current = ctypes.CDLL(None).sched_getcpu()
    return sorted(os.sched_getaffinity(0), key=lambda core: (core < current, core))


def start_on(core: int) -> None:
    """Moves this thread, and leaves it free to move on.

    Linux may keep a new thread on its parent's core for longer than a launch lasts.
    """
    if sys.platform == "linux":
        with suppress(OSError):  # it is only a hint
            allowed = os.sched_getaffinity(0)
            os.sched_setaffinity(0, {core})
            os.sched_setaffinity(0, allowed)
