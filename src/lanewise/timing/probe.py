"""Lets plain Python take part in a memory system, whose compiled classes it cannot subclass."""

from collections.abc import Callable
from typing import final

from mypy_extensions import i64

from lanewise.timing.clock import Clock
from lanewise.timing.ports import Message, Port

Listener = Callable[[Message, int], None]
"""Called with a message and a cycle."""


@final
class Probe(Message):
    """A request that tells a listener when it has been answered."""

    def __init__(self, listener: Listener) -> None:
        super().__init__()
        self._listener = listener

    def fire(self, now: i64) -> None:
        self._listener(self, now)


@final
class Tap(Port):
    """A port that hands whatever it is sent to a listener."""

    def __init__(self, name: str, clock: Clock, listener: Listener) -> None:
        super().__init__(name, clock)
        self._listener = listener

    def send(self, message: Message, cycle: i64) -> None:
        self._listener(message, cycle)
