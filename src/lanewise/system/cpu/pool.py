"""The CPU device's threads: one on each hardware thread, alive from launch to launch, and asleep between them."""

import struct
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from lanewise.compiler.x86.program import pool_program
from lanewise.cpu.engine.memory import EXECUTE, PAGE, READ, WRITE
from lanewise.cpu.engine.stops import Fault
from lanewise.cpu.linux.kernel import Linux
from lanewise.cpu.linux.tasks import Thread
from lanewise.cpu.linux.waiting import Blocking, Wait, WaitQueue
from lanewise.emulator.dispatch import Dispatch
from lanewise.machines import Machine
from lanewise.memory.allocation import Allocation
from lanewise.memory.host import round_up
from lanewise.memory.layout import WINDOW_BYTES, address_in, window_of, windows_of
from lanewise.model.codeobject import SourceLine
from lanewise.model.errors import InputError
from lanewise.model.progress import Progress
from lanewise.system.cpu import memory
from lanewise.system.cpu.programs import LoadedProgram, image_of
from lanewise.system.cpu.splits import Dealer

NEXT_GROUPS = 0x4C59  # the system call

# Private and local pointers have 32 bits, so all of this lies below 4 GiB.
_CODE, _RECORD, _THREADS_START, _THREADS_END = 0x10_0000, 0x100_0000, 0x1000_0000, 0xF000_0000
_MOST_ROOM = 512 << 20
_MOST_REACHED = 4096
_GUARD = 16 * PAGE
_LOCAL_ARGUMENT_BYTES = 64 << 10
_SPILL_BYTES = 1 << 10  # of a work-item: what the GPU's build keeps in registers
_WORKER = struct.Struct("<4Q")  # the two halves of pool.c's Worker


class Worker:
    """Its room holds a stack, the `local` variables, its own record, the `local` arguments, and coroutines' frames."""

    def __init__(self, thread: Thread, start: int, room: int, entry: int) -> None:
        self.thread = thread
        self.groups = range(0)  # that it is running
        stack_top, self.record = start + room // 4, start + room // 2
        local = self.record + PAGE
        for low, high in ((start, stack_top), (stack_top, start + room)):
            thread.image.space.map(low + _GUARD, high - low - _GUARD, READ | WRITE)
        thread.write(self.record, _WORKER.pack(self.record, NEXT_GROUPS, local, local + _LOCAL_ARGUMENT_BYTES))
        context = thread.context
        context.pc, context.sp, context["rdi"] = entry, stack_top - 8, self.record  # as after a call
        context.set_thread_pointer(self.record)


class Job:
    """The CPU's part of one launch."""

    def __init__(self, dispatch: Dispatch, program: LoadedProgram, dealer: Dealer, pool: "Pool") -> None:
        self.dispatch, self.program, self.dealer, self.pool = dispatch, program, dealer, pool
        self.entry = program.address + program.build.entries[dispatch.kernel.name]
        self.finished = 0  # work-groups
        self.fault: tuple[Worker, Fault] | None = None
        self.on_change: Callable[[bool], None] = lambda _: None  # as a worker asks or faults: whether it has ended any
        self._groups, self._instructions_before = dispatch.ndrange.group_count, pool.process.instructions

    @property
    def instructions(self) -> int:
        return self.pool.process.instructions - self._instructions_before

    @property
    def is_done(self) -> bool:
        """On both sides."""
        return self.finished + self.dealer.gpu.finished == self._groups

    @property
    def is_on_gpu(self) -> bool:
        """Whether that is the place to point to, if the launch has stopped."""
        return not self.fault and self.dealer.gpu.finished < self.dealer.gpu.started

    def reporter(self, progress: Progress | None) -> Callable[[], None]:
        return lambda: progress(self.finished + self.dealer.gpu.finished, self._groups) if progress else None


def linux_for(machine: Machine) -> Linux:
    """For a pool that shares the cores with no program."""
    return Linux(machine.cpu.hardware_threads, machine.cpu.clock_mhz, threads_per_core=machine.cpu.threads)


class Pool:
    def __init__(self, linux: Linux) -> None:
        self.linux = linux
        self.process = linux.create_service("the CPU device")
        self.process.on_fault = self._fault
        self.workers: dict[Thread, Worker] = {}
        linux.reserved[NEXT_GROUPS] = self._next_groups
        self._space = self.process.image.space
        self._room = min(_MOST_ROOM, (_THREADS_END - _THREADS_START) // linux.cpus // (4 * PAGE) * 4 * PAGE)
        self._programs: dict[int, LoadedProgram] = {}  # by window
        self._reached: deque[ExitStack] = deque()  # the mappings that stored pointers have needed
        self._sleepers = WaitQueue()
        self._offered: Job | None = None
        self._job: Job | None = None  # the same, once they have been woken
        code = pool_program()
        self._entry = _CODE + code.entries["work"]
        self._space.map(_CODE, len(image := image_of(code)), READ | EXECUTE, image.data)

    @contextmanager
    def working(self, job: Job) -> Iterator[None]:
        """The threads start on it at `wake`. If any is still busy at the end, they are all ended."""
        dispatch, space = job.dispatch, self._space
        self._check_room(job)
        self._map_program(job.program)
        record = memory.launch_record(dispatch)
        space.map(_RECORD, round_up(len(record), PAGE), READ)
        space.write(_RECORD, record, need=0)
        with self._mapped(dispatch, memory.given_to(dispatch)):
            self._add_threads()
            self._offered = job
            try:
                yield
            finally:
                self._job = self._offered = None
                if any(worker.groups for worker in self.workers.values()):
                    self._end_threads()
                while self._reached:
                    self._reached.pop().close()

    def wake(self) -> None:
        self._job = self._offered
        self._sleepers.wake_all()

    def line_at(self, address: int) -> SourceLine | None:
        program = self._programs.get(window_of(address))
        return program and program.build.code.line_at(address - program.address)

    @contextmanager
    def _mapped(self, dispatch: Dispatch, buffers: list[Allocation]) -> Iterator[None]:
        with memory.in_whole_pages(dispatch.memory, buffers) as pages:
            for address, (data, is_writable) in pages.items():
                for window in windows_of(address, len(data)):
                    if self._programs.pop(window, None):  # It has been unloaded, and its window given away.
                        self._space.unmap(address_in(window), WINDOW_BYTES)
                if len(data):
                    self._space.map(address, len(data), READ | WRITE * is_writable, data.data)
            try:
                yield
            finally:
                for address, (data, _) in pages.items():
                    self._space.unmap(address, len(data))

    def _reach(self, dispatch: Dispatch, address: int) -> bool:
        """Maps the allocation that a stored pointer has led to, if there is one. There are too many to map them all."""
        found = dispatch.memory.find(address)
        if not found or not found.size or found.internal or self._space.region_at(address):
            return False
        self._reached.append(mapping := ExitStack())
        mapping.enter_context(self._mapped(dispatch, [found]))
        if len(self._reached) > _MOST_REACHED:
            self._reached.popleft().close()
        return True

    def _check_room(self, job: Job) -> None:
        kernel, build = job.dispatch.kernel, job.program.build
        items = job.dispatch.ndrange.group_size if kernel.name in build.in_turns else 1
        needed, room = max(items * (kernel.private_bytes + _SPILL_BYTES), build.local_bytes), self._room // 4 - _GUARD
        if needed > room * (2 if items > 1 else 1):
            raise InputError(
                f"Kernel {kernel.name} needs {needed} bytes of private or local memory on each of {self.linux.cpus} "
                f"threads of the CPU, but each has {room}. Use smaller arrays or work-groups, or fewer cores."
            )

    def _map_program(self, program: LoadedProgram) -> None:
        """It stays for the next launch, and so do its translations."""
        if self._programs.get(window := window_of(program.address)) is not program:
            self._programs[window] = program
            self._space.unmap(address_in(window), WINDOW_BYTES)
            self._space.map(program.address, len(program.image), READ | EXECUTE, program.image.data)

    def _add_threads(self) -> None:
        for number in range(len(self.workers), self.linux.cpus):
            thread = self.process.add_thread()
            thread.affinity, thread.cpu = frozenset([number]), number
            self.workers[thread] = Worker(thread, _THREADS_START + number * self._room, self._room, self._entry)
            self.linux.set_ready(thread, True)

    def _end_threads(self) -> None:
        for thread in self.workers:
            thread.end()
        self.workers.clear()

    def _next_groups(self, thread: Thread) -> Blocking[int]:
        worker = self.workers[thread]
        while True:
            if job := self._job:
                ended, groups = len(worker.groups), job.dealer.take(thread.cpu)
                job.finished, worker.groups = job.finished + ended, groups
                job.on_change(ended > 0)
                if groups:
                    thread.write(worker.record + _WORKER.size, _WORKER.pack(job.entry, _RECORD, groups[0], groups.stop))
                    return 0
            yield Wait("work-groups", [self._sleepers])

    def _fault(self, thread: Thread, fault: Fault) -> None:
        assert self._job
        if self._reach(self._job.dispatch, fault.address):
            return
        self._job.fault = self._job.fault or (self.workers[thread], fault)
        thread.block(Wait("the launch to be given up"))
        self._job.on_change(False)
