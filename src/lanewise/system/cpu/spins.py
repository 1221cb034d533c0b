"""Proves that the CPU's threads are in endless loops, as `lanewise.emulator.stalls` does of wavefronts."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from lanewise.cpu.engine.context import Context
from lanewise.cpu.engine.memory import PAGE, WRITE, host_address
from lanewise.cpu.engine.rehearsal import Rehearsal
from lanewise.cpu.engine.stops import Stop
from lanewise.cpu.engine.trace import END, NO_ACCESS
from lanewise.cpu.x86.uops import CARRY, FLAGS, Block, Kind
from lanewise.emulator.stalls.cycles import Effort, Unproven, period_of, strides
from lanewise.emulator.stalls.stall import Footprint, Poll, Stall, ThreadSpin, are_independent
from lanewise.memory.layout import WINDOW_BYTES
from lanewise.system.cpu.pool import Job, Worker

_FIRST_WINDOW = 64  # instructions
_BATCH_EFFORT, _BLOCK_EFFORT, _PAGE_EFFORT = 500, 40, 4000
_FIRST_BUFFER = WINDOW_BYTES  # Below it lies each thread's own memory.
_INTEGERS = ("rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", *(f"r{number}" for number in range(8, 16)))
_NARROW = (*_INTEGERS, "eflags", "mxcsr")
# The µops of these name all that they read and write. Others are only good enough for timing.
_EXACT = re.compile(
    r"(lock )?(mov(abs|zx|sxd?)?|lea|add|sub|inc|dec|and|or|xor|cmp|test|xchg|cmpxchg|xadd|nop|pause|"
    r"j[a-z]{1,3}|(set|cmov)[a-z]{1,3})( |$)"
)


class _Step(NamedTuple):
    block: Block
    addresses: tuple[int, ...]

    def accesses(self) -> Iterator[tuple[int, int, int, bool]]:
        """The instruction's place in the block, the address, the size, and whether it stores."""
        uops = ((at, uop) for at, each in enumerate(self.block.instructions) for uop in each.uops if uop.size)
        for (at, uop), address in zip(uops, self.addresses, strict=True):
            if address != NO_ACCESS and uop.kind != Kind.PREFETCH:
                yield at, address, uop.size, uop.kind == Kind.STORE


def _registers(context: Context) -> dict[str, object]:
    """Kernels have no x87 code."""
    return dict(zip(_NARROW, context.read(_NARROW), strict=True)) | {"vectors": context.read_vectors()}


def _words(address: int, size: int) -> range:
    return range(address & ~3, address + size, 4)


def with_threads(job: Job, on_gpu: Stall | None, effort: int) -> Stall | None:
    """The stall of both sides, if the CPU's threads are stuck too, or have no more work."""
    gpu, workers = job.dealer.gpu, job.pool.workers.values()
    busy = [worker for worker in workers if not worker.thread.wait]
    if gpu.finished == gpu.groups and busy:
        on_gpu = Stall([], [], 0)
    if not on_gpu or any(worker.thread.is_trapped or not worker.groups for worker in busy):
        return None
    stage = _Stage(job) if busy else None
    try:
        threads = tuple(stage.spin_of(worker, effort) for worker in busy if stage)
    except Unproven:
        return None
    finally:
        if stage:
            stage.close()
    started = gpu.started + job.finished + sum(len(worker.groups) for worker in busy)
    stall = replace(on_gpu, threads=threads, unstarted=job.dispatch.ndrange.group_count - started)
    return stall if are_independent(spin.footprint for spin in stall.every_spin) else None


class _Stage(Rehearsal):
    def __init__(self, job: Job) -> None:
        image = job.pool.process.image
        super().__init__(image.processor.cpu, image.space, traced=True)
        self._effort = Effort()

    def spin_of(self, worker: Worker, effort: int) -> ThreadSpin:
        self._effort.left, window, tried = effort, _FIRST_WINDOW, list[_Step]()
        while True:
            copies, steps = len(self.copies), self._run(self._rewound(worker), window)
            if len(self.copies) > copies:  # Each fault has cut a block in two.
                continue
            letters: dict[object, str] = {}
            text = "".join(letters.setdefault((step.block.number, step.addresses), chr(len(letters))) for step in steps)
            cycle = steps[: period_of(text)]
            if cycle and cycle != tried and (changed := self._returning(worker, tried := cycle)) is not None:
                return self._spin(worker, cycle, changed)
            window *= 4

    def _rewound(self, worker: Worker) -> Context:
        for page, copy in self.copies.items():
            copy[:] = self._real.read(page, PAGE)
        return self.processor.context(worker.thread.context)

    def _run(self, context: Context, instructions: int) -> list[_Step]:
        """To the first end of a block from so many on."""
        steps, blocks = list[_Step](), self.processor.code.blocks
        while instructions > 0:
            if (stop := context.run(instructions, ordered=False)) == Stop.FAULT:
                self._after_fault(context)
            trace, at, first = context.trace, 0, len(steps)
            while trace[at] != END:
                block = blocks[trace[at]]
                steps.append(_Step(block, tuple(trace[at + 1 + each] for each in range(block.accesses))))
                at += 1 + block.accesses
                if block.instructions[0].text.startswith("rd"):  # a clock, or a random number
                    raise Unproven
            if stop == Stop.SYSTEM_CALL:
                raise Unproven
            instructions -= context.executed
            self._effort.spend(_BATCH_EFFORT + _BLOCK_EFFORT * (len(steps) - first))
        return steps

    def _after_fault(self, context: Context) -> None:
        assert context.fault
        if context.fault.access != WRITE or not self.copy_page(context.fault.address):
            raise Unproven
        self._effort.spend(_PAGE_EFFORT)

    def _returning(self, worker: Worker, cycle: list[_Step]) -> set[int] | None:
        """The words of buffers that it changes on the way, if the cycle comes back to its first state."""
        context, changed = self._rewound(worker), set[int]()
        start = _registers(context)
        # Others run only between blocks, so it is enough to look at a buffer after each that stores to it.
        pieces: list[tuple[list[_Step], set[int]]] = [([], set())]
        for step in cycle:
            pieces[-1][0].append(step)
            stored = (_words(at, size) for _, at, size, stores in step.accesses() if stores and at >= _FIRST_BUFFER)
            pieces[-1][1].update(*stored)
            pieces += [([], set())] * bool(pieces[-1][1])
        for times in strides():
            for steps, words in pieces * times if pieces[1:] else [(cycle * times, set())]:
                if self._run(context, sum(len(step.block.instructions) for step in steps)) != steps:
                    return None
                changed.update(word for word in words if self.space.read(word, 4) != self._real.read(word, 4))
            differing = {name for name, value in _registers(context).items() if value != start[name]}
            is_same = all(copy == self._real.read(page, PAGE) for page, copy in self.copies.items())
            if is_same and context.pc == worker.thread.context.pc and _decide_nothing(differing, cycle):
                return changed
        raise AssertionError

    def _spin(self, worker: Worker, cycle: list[_Step], changed: set[int]) -> ThreadSpin:
        shared = [(step.block, *each) for step in cycle for each in step.accesses() if each[1] >= _FIRST_BUFFER]
        relies = {word for _, _, address, size, _ in shared for word in _words(address, size)}
        pc = max(cycle, key=lambda step: step.block.address).block.instructions[-1].address
        poll = None
        for block, at, address, size, stores in shared:
            region = self._real.region_at(address)
            if region and region.protection & WRITE and not stores and address & ~3 not in changed:
                value = int.from_bytes(self._real.read(address, min(size, 8)), "little", signed=True)
                pc, poll = block.instructions[at].address, Poll(address, value)
        relied, changes = (
            frozenset(host_address(self._real.views(it, 4)[0]) for it in each) for each in (relies, changed)
        )
        return ThreadSpin(worker.thread.cpu, worker.groups, pc, poll, Footprint(relied, changes))


def _decide_nothing(names: set[str], cycle: list[_Step]) -> bool:
    """Whether no branch, address or stored value in the cycle ever follows from these registers."""
    instructions = [instruction for step in cycle for instruction in step.block.instructions]
    if not names:
        return True
    if not names <= {*_INTEGERS, "eflags"} or not all(_EXACT.match(each.text) for each in instructions):
        return False
    varying, known = {CARRY, FLAGS, *(_INTEGERS.index(name) for name in names - {"eflags"})}, set[int]()
    while not varying <= known:
        known |= varying
        varying = set(known)
        for uop in (uop for instruction in instructions for uop in instruction.uops):
            if varying.isdisjoint(uop.reads):
                varying.difference_update(uop.writes)
            elif uop.size or uop.kind == Kind.BRANCH:
                return False
            else:
                varying.update(uop.writes)
    return True
