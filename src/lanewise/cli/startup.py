"""A short run spends more time starting Python than simulating. These spare it what it does not need."""

import atexit
import gc
import io
import os
import sys

_BLAS_THREADS = "OPENBLAS_NUM_THREADS"


def prepare() -> None:
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    atexit.register(gc.freeze)  # nor is there any point in collecting as the process ends
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # the user closed it
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        # It carries source, TOML and INI, which are read back as UTF-8 in any locale. A path keeps its bytes.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")


def import_numpy() -> None:
    """Without the BLAS threads, which spin on the cores that we emulate on. A user's program keeps its own setting."""
    if _BLAS_THREADS not in os.environ:
        os.environ[_BLAS_THREADS] = "1"
        import numpy  # noqa: F401

        del os.environ[_BLAS_THREADS]
