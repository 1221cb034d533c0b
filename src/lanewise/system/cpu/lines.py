"""Charges the cores' slots to the source lines of kernels, where a program's go to its functions."""

from lanewise.model.codeobject import SourceLine
from lanewise.model.cpu_counters import CPU_CAUSES
from lanewise.model.result import CpuLine
from lanewise.system.cpu.pool import Pool
from lanewise.timing.cpu.device import Cpu
from lanewise.timing.cpu.readings import between
from lanewise.timing.cpu.steps import Function


class Lines:
    """Programs share the account of a file's line, since one kernel runs at a time."""

    def __init__(self, cpu: Cpu, pool: Pool) -> None:
        self._cpu, self._pool = cpu, pool
        self._accounts: dict[SourceLine | None, Function] = {}
        self._read: dict[SourceLine | None, CpuLine] = {}
        cpu.spaces.translator(pool.process.image).account_of = self._account_of

    def take(self) -> dict[SourceLine | None, CpuLine]:
        """What each has been charged since the last call, the costliest first."""
        for thread, seat in self._cpu.placement.seat_of.items():
            if thread in self._pool.workers:
                seat.hardware.settle(max(self._cpu.time.now, seat.hardware.accounted))
        before = self._read
        self._read = {
            line: CpuLine("", account.instructions, dict(zip(CPU_CAUSES, account.slots, strict=True)))
            for line, account in self._accounts.items()
        }
        used = [(line, each) for line, each in between(before, self._read).items() if any(each.slots.values())]
        return dict(sorted(used, key=lambda item: -sum(item[1].slots.values())))

    def _account_of(self, address: int) -> Function:
        if (line := self._pool.line_at(address)) not in self._accounts:
            name = str(line) if line else "between work-groups"
            self._accounts[line] = self._cpu.spaces.functions.by_place[name, self._pool.process.name]
        return self._accounts[line]
