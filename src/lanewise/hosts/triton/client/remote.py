"""The simulator of the command that has started this script."""

import ctypes
import pickle
import sys
import threading
from functools import cached_property
from typing import Any

from lanewise.hosts.triton.messages import ENTRY_POINT, REPLY_BYTES, Compiled, Gpu, Launch, Loaded
from lanewise.model.errors import LanewiseError


class Remote:
    def __init__(self, library: str) -> None:
        self._library = library
        self._lock = threading.Lock()
        self._reply = ctypes.create_string_buffer(REPLY_BYTES)

    @cached_property
    def _entry_point(self) -> Any:
        function = getattr(ctypes.CDLL(self._library), ENTRY_POINT)
        function.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p
        return function

    def describe(self) -> Gpu:
        return Gpu(*self._call("describe"))

    def load(self, compiled: Compiled) -> Loaded:
        return Loaded(*self._call("load", compiled))

    def launch(self, launch: Launch) -> float:
        if sys.stdout:
            sys.stdout.flush()  # What the kernel prints comes after what the script has.
        return float(self._call("launch", launch))

    def _call(self, method: str, *arguments: object) -> Any:
        request = pickle.dumps((method, arguments))
        with self._lock:
            if status := self._entry_point(request, len(request), self._reply):
                raise LanewiseError(f"The simulator has failed with HIP's error {status}. It has printed the cause.")
            result, error = pickle.loads(self._reply)
        if error:
            raise LanewiseError(error)
        return result
