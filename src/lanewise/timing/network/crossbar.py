"""A crossbar: any input reaches any output, and messages compete only for the two ports that they use."""

from typing import final

from mypy_extensions import i64

from lanewise.machines.schema import Crossbar
from lanewise.timing.bits import divide_up
from lanewise.timing.clock import Clock
from lanewise.timing.ports import Message, Port, Queue


class Link(Port):
    """One direction of one port. A line of data may take several cycles to pass; any other message takes one."""

    def __init__(self, name: str, clock: Clock, crossbar: Crossbar, line_bytes: int, onward: Port) -> None:
        super().__init__(name, clock)
        self.busy_cycles: i64 = 0
        self.free_at: i64 = 0
        self.onward = onward
        self.latency: i64 = crossbar.latency
        self._data_cycles = divide_up(line_bytes, crossbar.bytes_per_cycle)

    def occupy(self, message: Message, start: i64) -> None:
        cycles: i64 = self._data_cycles if message.has_data else 1
        self.free_at = start + cycles
        self.busy_cycles += cycles


@final
class Input(Link):
    """Holds a message until it really starts, so that it does not claim its output ahead of earlier ones."""

    def __init__(self, name: str, clock: Clock, crossbar: Crossbar, line_bytes: int, onward: Port) -> None:
        super().__init__(name, clock, crossbar, line_bytes, onward)
        self._queue = Queue()

    def send(self, message: Message, cycle: i64) -> None:
        if self._queue.length == 0:
            if cycle >= self.free_at:
                self._cross(message, cycle)
                return
            self.clock.at(self.free_at, self)
        self._queue.push(message)

    def fire(self, now: i64) -> None:
        self._cross(self._queue.pop(), now)
        if self._queue.length:
            self.clock.at(self.free_at, self)

    def _cross(self, message: Message, start: i64) -> None:
        self.occupy(message, start)
        self.onward.send(message, start + self.latency)


@final
class Output(Link):
    """Delivers a message in the cycle of its last byte."""

    def send(self, message: Message, cycle: i64) -> None:
        self.occupy(message, max(cycle, self.free_at))
        self.onward.send(message, self.free_at - 1)
