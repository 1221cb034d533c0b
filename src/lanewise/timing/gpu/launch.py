"""Sets the compute units up for one launch, and reads their counts afterwards."""

from collections.abc import Iterable
from math import fsum

from librt.vecs import vec
from mypy_extensions import i64

from lanewise.model.counters import Busy, Counters, Occupancy
from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.stepping import Stepper
from lanewise.machines import Machine
from lanewise.timing.banks import Banks
from lanewise.timing.clock import NEVER, Clock, Resource
from lanewise.timing.coalescer import Coalescer
from lanewise.timing.gpu import steps
from lanewise.timing.gpu.dispatcher import ComputeUnit, Dispatcher
from lanewise.timing.gpu.occupancy import groups_that_fit
from lanewise.timing.gpu.units import Caches, Units
from lanewise.timing.gpu.wavefront import Kernel, Wavefront
from lanewise.timing.launch import Lookout
from lanewise.timing.ledger import Ledger
from lanewise.timing.memory.hierarchy import Hierarchy
from lanewise.timing.memory.readings import Readings
from lanewise.timing.pool import Pool
from lanewise.timing.scheduling import Scheduler


class Launch:
    def __init__(
        self,
        machine: Machine,
        clock: Clock,
        memory: Hierarchy,
        scheduler: type[Scheduler],
        dispatch: Dispatch,
        most_instructions: int | None,
    ) -> None:
        gpu, groups = machine.gpu, dispatch.ndrange.group_count
        self._machine = machine
        self._clock = clock
        self._memory = memory
        self._dispatch = dispatch
        self._fit, self._limiter = groups_that_fit(
            gpu, dispatch.kernel, dispatch.wavefronts_per_group, dispatch.local_bytes
        )
        slots = min(groups, self._fit * gpu.compute_units)
        self.start = clock.now
        self.stepper = Stepper(dispatch, slots)
        self.ledger = Ledger(len(dispatch.instructions))
        self._entries = [memory.entries["gpu", number] for number in range(gpu.compute_units)]
        line_sizes = {int(point.line_bytes) for entry in self._entries for point in (entry.data, entry.scalar)}
        self._coalescers = {line_bytes: Coalescer(line_bytes, dispatch.lanes) for line_bytes in line_sizes}
        self._compute_units = [self._compute_unit(number, scheduler) for number in range(gpu.compute_units)]
        self.pools = [units.pool for compute_unit in self._compute_units for units in compute_unit.pools]
        self.kernel = self._build_kernel(NEVER if most_instructions is None else min(most_instructions, NEVER))
        self.dispatcher = Dispatcher(
            clock,
            self.ledger,
            self._compute_units,
            lambda slot, group: self.stepper.start_group(slot, group),  # not bound, for `close`
            groups=groups,
            cycles_per_wavefront=gpu.dispatch_cycles,
        )
        self.dispatcher.begin(self.kernel, slots, dispatch.wavefronts_per_group)
        self.lookout = Lookout(self.stepper, self.dispatcher)

    def close(self) -> None:
        """The model's objects refer to each other, and linger until a collection. The emulator's arrays go now."""
        del self.stepper, self.lookout
        self.kernel.trace = vec[i64]()

    def wavefronts(self) -> list[Wavefront]:
        """By number."""
        return [wavefront for slot in self.dispatcher.slots for wavefront in slot.wavefronts]

    def _compute_unit(self, number: int, scheduler: type[Scheduler]) -> ComputeUnit:
        gpu = self._machine.gpu
        caches = Caches(*self._entries[number], self._coalescers)
        shared = [
            Resource(unit.count) for unit in (gpu.scalar_unit, gpu.branch_unit, gpu.local_memory, gpu.vector_memory)
        ]
        pools = []
        for turn in range(gpu.wavefront_pools):
            pool = Pool(
                f"compute unit {number}, pool {turn}",
                self._clock,
                self.ledger,
                scheduler(),
                first_turn=self.start + 1 + turn,
                period=gpu.wavefront_pools,
                width=gpu.issue_width,
                patience=gpu.starvation_cycles,
            )
            resources = [Resource(gpu.simd.count), *shared]
            pools.append(Units(pool, resources, caches, self.ledger.nobody, gpu.vector_memory.in_flight))
        return ComputeUnit(pools)

    def _build_kernel(self, most_instructions: int) -> Kernel:
        gpu, dispatch = self._machine.gpu, self._dispatch
        line_bytes = min(int(entry.instructions.line_bytes) for entry in self._entries)
        costs = steps.Costs(gpu, dispatch.lanes)
        code = [
            costs.step(index, instruction, dispatch.fetch_address(index) & -line_bytes, account)
            for index, (instruction, account) in enumerate(
                zip(dispatch.instructions, self.ledger.accounts, strict=True)
            )
        ]
        for index, stand_ins in dispatch.stand_ins.items():
            made = [costs.step(index, each, code[index].line, code[index].account) for each in stand_ins]
            step = code[index] = made.pop() if made else code[index]
            step.is_disguised = len(stand_ins) != 1
            if made:
                step.echo = made.pop()
                step.echo.next_index, step.echo.record_words = index, 0
        local = gpu.local_memory
        return Kernel(
            code,
            self.stepper.trace,
            self.stepper.advance,
            Banks(banks=local.banks, group_lanes=local.lanes, lanes=dispatch.lanes, size_bytes=dispatch.local_bytes),
            entry=dispatch.entry,
            taken_cycles=gpu.branch_unit.taken_cycles,
            fetch_cycles=-(-line_bytes * gpu.wavefront_pools // gpu.fetch_bytes),
            most_instructions=most_instructions,
        )

    def counters(self) -> Counters:
        gpu, dispatch = self._machine.gpu, self._dispatch
        cycles = self._clock.now - self.start
        for pool in self.pools:
            pool.charge_idle_turns(self._clock.now + 1)
        totals = self.ledger.totals()
        rows = totals["instructions"]
        memory = Readings(self._memory, cycles)
        used = self._compute_units[: len(self.dispatcher.slots)]
        issue_slots = cycles * gpu.compute_units
        simd_lanes = gpu.compute_units * gpu.wavefront_pools * gpu.simd.count * gpu.simd.lanes
        return Counters(
            **totals,
            cycles=cycles,
            clock_mhz=gpu.clock_mhz,
            issue_slots=issue_slots,
            work_groups=self.dispatcher.finished,
            occupancy=Occupancy(
                capacity=gpu.wavefront_pools * gpu.wavefronts_per_pool,
                limit=self._fit * dispatch.wavefronts_per_group,
                limiter=self._limiter,
                achieved=sum(pool.wavefront_cycles() for pool in self.pools) / max(issue_slots, 1),
            ),
            caches=memory.caches(),
            busy={name: _busy(busy_cycles, cycles) for name, busy_cycles in self._busy_cycles(memory).items()},
            dram_read_bytes=memory.read_bytes,
            dram_written_bytes=memory.written_bytes,
            peak_bytes_per_second=self._memory.layout.gigabytes_per_second * 1e9,
            flops=sum(row.active_lanes * dispatch.instructions[index].flops for index, row in rows.items()),
            peak_flops_per_second=2 * simd_lanes * gpu.clock_mhz * 1e6,
            compute_units={number: unit.counters(self._clock.now) for number, unit in enumerate(used)},
            modules=memory.modules,
            networks=memory.networks,
            channels=memory.channels,
            utilization=memory.utilization,
        )

    def _busy_cycles(self, memory: Readings) -> dict[str, Iterable[float]]:
        """For each copy of each resource."""

        def of_unit(unit: int) -> Iterable[float]:
            resources = {units.resources[unit] for each in self._compute_units for units in each.pools}
            return [int(resource.busy_cycles) / int(resource.copies) for resource in resources]

        started = sum(int(step.account.issued) for step in self.kernel.steps if step.action == steps.END)
        units: dict[str, Iterable[float]] = {
            "simd": of_unit(steps.SIMD),
            "scalar_unit": of_unit(steps.SCALAR_UNIT),
            "local_memory": of_unit(steps.LOCAL_MEMORY_UNIT),
            "vector_memory": of_unit(steps.VECTOR_MEMORY_UNIT),
            "dispatcher": [started * self._machine.gpu.dispatch_cycles],
        }
        return units | {name: cycles for name, cycles in memory.busy_cycles().items() if name not in units}


def _busy(busy_cycles: Iterable[float], cycles: int) -> Busy:
    # A launch that was stopped early leaves resources booked past its end.
    fractions = [min(busy / max(cycles, 1), 1.0) for busy in busy_cycles]
    return Busy(mean=fsum(fractions) / len(fractions), busiest=max(fractions))
