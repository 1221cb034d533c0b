"""Lets native code call the host in the middle of a launch, when a wavefront raises an interrupt."""

import ctypes
from collections.abc import Callable, Generator

from lanewise.emulator.state import SERVED

_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


class Interrupts:
    """The host has answered before the wavefront's next instruction, so runs repeat, and nobody waits for it."""

    def __init__(self, serve: Callable[[], None]) -> None:
        """If that raises, the wavefront traps, and `failure` has the exception."""
        self._failures: list[BaseException] = []
        next(server := _server(serve, self._failures))
        self._callback = _CALLBACK(server.send)
        self.address = ctypes.cast(self._callback, ctypes.c_void_p).value or 0

    @property
    def failure(self) -> BaseException | None:
        return next(iter(self._failures), None)


def _server(serve: Callable[[], None], failures: list[BaseException]) -> Generator[int, int, None]:
    """ctypes drops exceptions, and Ctrl-C would be raised on entry to a function. A generator resumes within `try`."""
    while True:
        try:
            while True:
                yield 0 if failures else SERVED
                if not failures:
                    serve()
        except GeneratorExit:
            raise
        except BaseException as error:
            failures.append(error)
