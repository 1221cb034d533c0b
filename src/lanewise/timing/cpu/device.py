"""The cores of a machine, running the threads of a `Linux`. They sleep and wake on a clock that others may share."""

from collections.abc import Callable

from lanewise.cpu.linux.kernel import Linux
from lanewise.machines import Machine
from lanewise.machines.cpu_memory import host_of
from lanewise.machines.layout import Layout
from lanewise.machines.modules import Cache
from lanewise.model.counters import Rate
from lanewise.model.cpu_counters import CpuCounters
from lanewise.model.errors import InputError
from lanewise.timing.clock import NEVER, Clock
from lanewise.timing.cpu.building import build_core
from lanewise.timing.cpu.placement import Placement
from lanewise.timing.cpu.predictors import PREDICTORS, Predictor
from lanewise.timing.cpu.readings import read_counters
from lanewise.timing.cpu.timebase import Timebase, rate_of
from lanewise.timing.cpu.translation import Spaces
from lanewise.timing.launch import EVENTS_PER_SLICE
from lanewise.timing.memory.hierarchy import Hierarchy, policies_of
from lanewise.timing.network.interconnect import Deadlock
from lanewise.timing.policies import blaming, find_policy


class Cpu:
    """It becomes the scheduler of `linux`. `clock` and `memory` are the GPU's, if that is to run beside it.

    A machine without entries for the CPU gives it a hierarchy of its own, and `memory` is then left alone.
    """

    def __init__(
        self, machine: Machine, linux: Linux, clock: Clock | None = None, memory: Hierarchy | None = None
    ) -> None:
        self.machine, self.linux = machine, linux
        cpu, is_shared = machine.cpu, machine.has_cpu_entries
        layout = memory.layout if memory and is_shared else Layout(machine if is_shared else host_of(machine))
        _check_entries(machine, layout)
        self.policies = [cpu.branches.predictor, *policies_of(layout)]
        predictor = find_policy(cpu.branches.predictor, PREDICTORS, Predictor)
        rate = rate_of(cpu.clock_mhz, machine.gpu.clock_mhz) if clock or is_shared else Rate(1, 1)
        self.clock = clock or Clock()
        self.time = time = Timebase(self.clock, rate, bool(clock) and not is_shared, cpu.clock_mhz)
        self.spaces = Spaces()
        with blaming(self.policies):
            self.memory = own = memory if memory and is_shared else Hierarchy(layout, time.clock)
        self.placement = Placement(
            cpu, linux, time, self.spaces, lambda core: build_core(cpu, core, time.clock, time.rate, own, predictor)
        )
        self._first_tick, self._has_ended = self.clock.now, False

    def start(self) -> None:
        """Takes the threads over. They run as the clock does."""
        self.linux.traced = True
        self.time.first_ns = self.linux.now
        if self.linux.stop:
            return
        with blaming(self.policies):
            self.linux.scheduler = self.placement

    @property
    def is_over(self) -> bool:
        return self.linux.is_over and not self.placement.seat_of

    @property
    def cycle(self) -> int:
        """After the programs' end, the clock may have run on for write-backs and alarms."""
        return self.placement.cycle if self._has_ended else self.time.now

    def run(self, is_done: Callable[[], object] = lambda: False) -> None:
        """Runs the clock, for whoever has no loop of their own, until `is_done`, the programs end or a limit."""
        linux, clock, last_tick = self.linux, self.clock, self._last_tick
        with blaming(self.policies):
            while not self.is_over:
                if is_done():
                    return
                try:
                    clock.run(last_tick, EVENTS_PER_SLICE)
                except Deadlock:
                    self._stop_in_deadlock()
                    return
                if self.is_over or is_done():
                    continue
                if clock.is_idle() and self.placement.seat_of:
                    self._stop_in_deadlock()
                    return
                if clock.is_idle() and linux.alarms.next is not None:
                    linux.end_early("max-cycles", "stopped, as every thread would sleep beyond cycle 2^50")
                elif clock.is_idle():
                    linux.declare_deadlock()
                elif self.stop_at_limit():
                    return
        self._has_ended = True

    def stop_at_limit(self) -> bool:
        if is_reached := self.clock.now >= self._last_tick:
            self.linux.end_early("max-cycles", f"stopped at the limit of {self.linux.limits.cycles:,} cycles")
        return is_reached

    @property
    def _last_tick(self) -> int:
        most, rate = self.linux.limits.cycles, self.time.outer_rate
        return min(self._first_tick - (-most * rate.ticks // rate.cycles), NEVER) if most else NEVER

    def counters(self) -> CpuCounters:
        """Since its start. `readings.between` gives those of a stretch."""
        return read_counters(self.machine.cpu, self.placement, self.spaces.functions, self.time.first_cycle, self.cycle)

    def _stop_in_deadlock(self) -> None:
        lines = [f"  {part.name}: {text}" for part in self.memory.components() if (text := part.waiting_for())]
        for seat in self.placement.seat_of.values():
            hardware = seat.hardware
            ports = {"fetches": hardware.frontend.port, "loads": hardware.issuer.port, "stores": hardware.stores.port}
            awaited = ", ".join(f"{port.unanswered} {name}" for name, port in ports.items())
            lines.append(f"  hardware thread {seat.number}: runs {seat.thread}, and waits for {awaited}")
        self.linux.end_early("deadlock", "\n".join(["deadlock in the memory system:", *lines]))


def _check_entries(machine: Machine, layout: Layout) -> None:
    for core in range(machine.cpu.cores):
        if ("cpu", core) not in layout.entrances:
            raise InputError(
                f"machine {machine.name}: core {core} of {machine.cpu.cores} has no way into memory. "
                'Raise `count` in an entry with device = "cpu", or lower cpu.cores.'
            )
        for site in layout.entrances["cpu", core].data:
            if isinstance(site.shape, Cache) and site.shape.protocol != "moesi":
                raise InputError(
                    f"machine {machine.name}: core {core} enters at the {site.shape.protocol} cache {site.name}, "
                    f'which would not keep its stores coherent. Give caches.{site.table} protocol = "moesi".'
                )
