"""A DRAM channel with a fixed latency and a finite bandwidth."""

from typing import Final, final

from mypy_extensions import i64

from lanewise.machines.dram import Dram
from lanewise.timing.clock import Clock
from lanewise.timing.ports import WRITE, Message, Port

TICK_SHIFT: Final = 16
"""DRAM has its own clock, so a transfer is no whole number of cycles. It is counted in 65536ths of one."""


@final
class Channel(Port):
    def __init__(self, name: str, clock: Clock, dram: Dram, line_bytes: int, clock_mhz: float, above: Port) -> None:
        super().__init__(name, clock)
        self.reads: i64 = 0
        self.writes: i64 = 0
        self.row_hits: i64 = 0
        self.row_misses: i64 = 0
        self.row_conflicts: i64 = 0
        self.refreshes: i64 = 0
        self.turnarounds: i64 = 0
        self._above = above
        self._latency: i64 = round(dram.latency_ns * clock_mhz / 1000)
        bytes_per_cycle = dram.gigabytes_per_second * 1000 / clock_mhz / dram.channels
        self._line_ticks: i64 = int(line_bytes / bytes_per_cycle * (1 << TICK_SHIFT)) + 1
        self._free_cycle: i64 = 0
        self._free_tick: i64 = 0

    def send(self, message: Message, cycle: i64) -> None:
        if message.kind == WRITE:
            self.writes += 1
        else:
            self.reads += 1
        if cycle > self._free_cycle:
            self._free_cycle = cycle
            self._free_tick = 0
        ticks = self._free_tick + self._line_ticks
        self._free_cycle += ticks >> TICK_SHIFT
        self._free_tick = ticks & ((1 << TICK_SHIFT) - 1)
        message.has_data = message.kind != WRITE
        self._above.send(message, self._free_cycle + 1 + self._latency)

    def reset_counters(self) -> None:
        self.reads = self.writes = 0
        self.row_hits = self.row_misses = self.row_conflicts = self.refreshes = self.turnarounds = 0

    def busy_cycles(self) -> float:
        return int(self.reads + self.writes) * int(self._line_ticks) / (1 << TICK_SHIFT)


def make_channel(
    name: str,
    clock: Clock,
    dram: Dram,
    line_bytes: int,
    clock_mhz: float,
    above: Port,
    interleave_bytes: int,
    ways: int,
) -> Channel:
    """One of `dram.channels`. It gets `interleave_bytes` of every `ways` times as many, and answers through `above`."""
    return Channel(name, clock, dram, line_bytes, clock_mhz, above)
