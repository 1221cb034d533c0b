"""Turns a launch's trace into calls of hooks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import prod
from typing import Any

from lanewise.compiler.checking.plan import Plan
from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.records import Traced, lanes_in, records
from lanewise.emulator.state import Status
from lanewise.model.launch import Size
from lanewise.plugins.buffers import Buffers
from lanewise.plugins.events import Access, Instruction, WorkGroup
from lanewise.semantics.disassembler import spell
from lanewise.semantics.instruction import Timing

TRACE_HOOKS = ("on_work_group", "on_work_group_end", "on_barrier", "on_instruction", "on_access")
Hook = Callable[[Any], object]


@dataclass
class _Resident:
    work_group: WorkGroup
    work_items: list[Size]
    running: int  # wavefronts
    waiting: int = 0
    barrier: Instruction | None = None


class TraceObserver:
    def __init__(self, dispatch: Dispatch, built: Plan | None, hooks: Mapping[str, Hook]) -> None:
        self._dispatch = dispatch
        self._buffers = Buffers(dispatch, built)
        self._on_start, self._on_end, self._on_barrier, self._on_instruction, self._on_access = (
            hooks.get(name) for name in TRACE_HOOKS
        )
        self._resident: dict[int, _Resident] = {}  # by slot
        self._describe = cache(self._description)

    def started(self, slot: int, group: int, wavefronts: int) -> None:
        dispatch = self._dispatch
        work_group = WorkGroup(dispatch.group_id(group), dispatch.local_size(group))
        work_items = []
        if self._on_access:
            (x, y, z), (width, height, _) = dispatch.global_id(group, 0), work_group.size
            places = range(prod(work_group.size))
            work_items = [(x + at % width, y + at // width % height, z + at // width // height) for at in places]
        self._resident[slot] = _Resident(work_group, work_items, wavefronts)
        if self._on_start:
            self._on_start(work_group)

    def advanced(self, wavefront: int, batch: Sequence[int], status: Status) -> None:
        slot, number = divmod(wavefront, self._dispatch.wavefronts_per_group)
        group, waits = self._resident[slot], status == Status.AT_BARRIER
        if self._on_instruction or self._on_access or (waits and self._on_barrier):
            for index, mask, accesses in records(self._dispatch, batch):
                if self._on_instruction:
                    self._on_instruction(self._instruction(group, number, index, mask))
                if accesses and self._on_access and self._buffers.actions(index):
                    for access in self._accesses(group, wavefront, index, mask, accesses):
                        self._on_access(access)
            if waits:
                group.barrier = self._instruction(group, number, index, mask)
        group.waiting += waits
        group.running -= status == Status.ENDED
        if not group.running and self._on_end:
            self._on_end(group.work_group)
        elif group.waiting == group.running > 0 and self._on_barrier:
            group.waiting = 0
            self._on_barrier(group.barrier)

    def _instruction(self, group: _Resident, wavefront: int, index: int, mask: int) -> Instruction:
        # Spill code turns on every lane, also those past the end of the work-group.
        members = (1 << prod(group.work_group.size) - wavefront * self._dispatch.lanes) - 1
        return Instruction(group.work_group, wavefront, lanes_in(mask & members), *self._describe(index))

    def _description(self, index: int) -> tuple[int, str, str, str | None, int | None, str]:
        code, operation = self._dispatch.executable.code, self._dispatch.executable.operations[index]
        return operation.address, operation.mnemonic, spell(operation), *code.place(code.line_at(operation.address))

    def _accesses(self, group: _Resident, wavefront: int, index: int, mask: int, traced: list[Traced]) -> list[Access]:
        dispatch, found = self._dispatch, []
        instruction = self._instruction(group, wavefront % dispatch.wavefronts_per_group, index, mask)
        first = instruction.wavefront * dispatch.lanes
        work_items = group.work_items[first : first + dispatch.lanes]
        for number, action in self._buffers.actions(index):
            access = traced[number]
            if dispatch.instructions[index].timing is Timing.SCALAR_LOAD and access.mask:
                access = Traced(mask, 0, access.addresses())  # One load serves all lanes.
            access = access._replace(mask=access.mask & (1 << len(work_items)) - 1)
            for buffer, lanes, addresses, offsets in self._buffers.split(action, access, wavefront):
                items = tuple(work_items if len(lanes) == len(work_items) else [work_items[lane] for lane in lanes])
                what = action.kind, buffer.space, buffer.name, action.size
                found.append(Access(instruction, *what, lanes, items, addresses, offsets))
        return found
