"""How the device's time passes: while a native program waits for it, or beside programs on the simulated CPU."""

from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from time import monotonic_ns
from typing import TYPE_CHECKING, Any

from lanewise.model.result import Result, SharedResult, TimedResult
from lanewise.system.engines import Engines, Owner, Turn
from lanewise.system.overlap import HOST
from lanewise.system.printf import Printer
from lanewise.system.streams import AnyCaller, Caller, Submitter

if TYPE_CHECKING:
    from lanewise.cpu.linux.kernel import Linux
    from lanewise.cpu.linux.tasks import Thread
    from lanewise.system.board import Board
    from lanewise.system.sharing import SharedGpu

MOST_PUT_OFF = 4096  # commands, beyond which a native program waits for some of them
_POLL_SECONDS = 0.005


class NativeEngines(Engines):
    """The program's own work takes no time, and its threads carry out its commands.

    A command runs within the call that made it ready, so finished ones never pile up. But where timed commands could
    overlap, they are put off until the program waits for one, as only then is it known what runs beside them.
    """

    mixes_programs = False  # One that dies would take the other's launches with it.

    def __init__(self, owner: Owner) -> None:
        self._clock = 1  # Programs take a time of zero for a failed query.
        super().__init__(owner, self._clock)
        self.keeps_time = self.timed
        self._alarms: list[tuple[int, int, Callable[[], None]]] = []  # a heap
        self._serials = count()
        self._draining: set[Submitter[Any]] = set()  # those whose commands may ever have been put off
        self._driver: tuple[Submitter[Any], AnyCaller] | None = None  # whoever has `busy`

    @property
    def driver(self) -> AnyCaller | None:
        return self._driver and self._driver[1]

    def now(self) -> int:
        return self._clock

    def stamp(self) -> int:
        return self._clock if self.timed else monotonic_ns()

    def pace(self, submitter: Submitter[Caller], caller: Caller) -> None:
        if self._puts_off(submitter) and all(
            not each.launch or each.launch.device == "gpu" for each in submitter.ready
        ):
            if submitter not in self._draining:
                self._draining.add(submitter)
                caller.channel.drain_at_exit()
            self.wait(submitter, caller, lambda: not submitter.ready and not _is_long(submitter))
        elif submitter.ready:
            self._take_device(caller, -1)
            self._drive(submitter, caller, lambda: not submitter.under_way)

    def wait(self, submitter: Submitter[Caller], caller: Caller, is_done: Callable[[], object]) -> None:
        """Another of its threads may have the device, and get that done meanwhile."""
        interruptions = self.owner.interruptions

        def is_over() -> object:
            return (
                not submitter.under_way or submitter.is_gone or self.owner.interruptions != interruptions or is_done()
            )

        while not is_over():
            if self._take_device(caller, _POLL_SECONDS):
                self._drive(submitter, caller, is_over)
                break

    def await_copies(self, submitter: Submitter[Caller], caller: Caller) -> None:
        """If another thread has the device, time passes anyway."""
        if (time := self._take_debt()) and self.busy.acquire(blocking=False):
            self._at(time, lambda: None)
            self._drive(submitter, caller, lambda: self._clock >= time)

    def disconnect(self, submitter: Submitter[Any]) -> None:
        """Its launches stop."""
        super().disconnect(submitter)
        if submitter in self._draining:
            self._draining.remove(submitter)
            with self.busy:
                if self._shared and self._is_launching_for(submitter):
                    self._see_off(self._shared.abandon())

    def _puts_off(self, submitter: Submitter[Any]) -> bool:
        return self.timed and submitter.may_overlap

    def _is_launching_for(self, submitter: Submitter[Any]) -> bool:
        return any(turn.submitter is submitter for turn in self._turns.values())

    def _drive(self, submitter: Submitter[Caller], caller: Caller, is_done: Callable[[], object]) -> None:
        """It has `busy`, and gives that back."""
        self._driver, one_by_one = (submitter, caller), not self._puts_off(submitter)
        try:
            while not caller.has_left and not is_done() and not submitter.is_gone:
                if not self._carry_on(submitter, caller, one_by_one) and not self._pass_time(submitter, caller):
                    break
        finally:
            self._driver = None
            self.busy.release()

    def _printer_for(self, turn: Turn) -> Printer:
        if not self._driver or self._driver[0] is not turn.submitter:
            return turn.text.extend
        caller = self._driver[1]
        return lambda text: (turn.text.extend if caller.has_left else caller.channel.print)(text)

    def _is_abandoned(self) -> bool:
        assert self._driver
        submitter, caller = self._driver
        is_gone = any(turn.submitter.is_gone for turn in self._turns.values())
        return is_gone or (self._is_launching_for(submitter) and caller.channel.is_closed())

    def _pass_time(self, submitter: Submitter[Caller], caller: Caller) -> bool:
        """Up to the next thing that happens. Returns False if nothing will."""
        shared, alarm = self._shared, self._alarms[0][0] if self._alarms else None
        if self._errands:
            with caller.unlocked():
                self._errands.popleft()()
        elif shared and shared.is_busy and (alarm is None or not shared.has_reached(alarm)):
            with caller.unlocked():
                self._run_shared(shared, alarm, lambda: submitter.ready)
        elif alarm is None:
            return False
        else:
            self._clock = max(self._clock, alarm)
            heappop(self._alarms)[2]()
        return True

    def _at(self, time: int, action: Callable[[], None]) -> None:
        if time <= self._clock:
            action()
        else:
            heappush(self._alarms, (time, next(self._serials), action))

    def _catch_up(self, shared: "SharedGpu | None" = None) -> None:
        """The last launch on the GPU ends in one piece, which may take it past an alarm."""
        if shared and shared.is_running:
            self._clock = max(self._clock, min(shared.now, self._alarms[0][0]) if self._alarms else shared.now)


def _is_long(submitter: Submitter[Any]) -> bool:
    return sum(len(stream.unfinished) for stream in submitter.streams) > MOST_PUT_OFF


class GuestEngines(Engines):
    """Commands run beside the programs, on their clock. Whoever runs that calls `work` while there `is_work`."""

    sleep_until: Callable[[int], None]  # for a caller. Whoever serves the first one sets it.

    def __init__(self, owner: Owner, linux: "Linux") -> None:
        super().__init__(owner, linux.now)
        self._linux = linux
        self.board: Board | None = None  # once the cores are timed
        self.overlap.change(linux.now, HOST, linux.ready_threads)
        linux.on_ready = self._see

    def now(self) -> int:
        return self._linux.now

    def is_work(self) -> bool:
        """Once the programs are over, launches that are on the GPU still have to be stopped."""
        shared = self._shared
        return bool(self._errands or (shared and (shared.is_running if self._linux.is_over else shared.is_busy)))

    def work(self) -> None:
        """It runs the clock, and so is not for one of the clock's events."""
        if self._linux.is_over:
            self._errands.clear()
        else:
            self._catch_up()
        if self._errands:
            self._errands.popleft()()
        elif self._shared and self.is_work():
            self._run_shared(self._shared, None, lambda: self._errands)

    def carry_on(self, submitter: Submitter[Caller], caller: Caller) -> None:
        """In answer to the submitter's `wake`."""
        while self._carry_on(submitter, caller):
            pass

    def pace(self, submitter: Submitter[Caller], caller: Caller) -> None:
        if submitter.ready:
            submitter.wake()

    def await_copies(self, submitter: Submitter[Caller], caller: Caller) -> None:
        if time := self._take_debt():
            with caller.unlocked():
                self.sleep_until(time)

    def _see(self, thread: "Thread") -> None:
        """The host is at work while any of its threads is not blocked."""
        if not self._linux.is_service(thread.process):
            self.overlap.change(self._linux.now, HOST, 1 if thread.is_ready else -1)

    def _at(self, time: int, action: Callable[[], None]) -> None:
        if time <= self._linux.now:
            action()
        else:
            self._linux.at(time, action)

    def _tell(self, submitter: Submitter[Any]) -> None:
        submitter.wake()

    def _offer_gpu(self) -> None:
        waiting = [submitter for submitter in self._submitters if submitter.launches]
        for submitter in sorted(waiting, key=lambda each: each.launches[0].times[0]):
            submitter.wake()

    def _ask_for(self, errand: Callable[[], None]) -> None:
        super()._ask_for(errand)
        if board := self.board:
            board.clock.pause()

    def _catch_up(self, shared: "SharedGpu | None" = None) -> None:
        """The clock may have run while every thread slept."""
        if board := self.board:
            self._linux.advance(board.now_ns)

    def _may_share(self, submitter: Submitter[Any]) -> bool:
        return bool(self.board) and (submitter.may_overlap or len(self._submitters) > 1)

    def _seconds_of(self, result: Result) -> float:
        """Without timing, every compute unit executes an instruction in a cycle, as the processors do."""
        if isinstance(result, TimedResult):
            return result.simulated_seconds
        gpu, cpu = self._machine.gpu, self._machine.cpu
        on_cpu = result.cpu.instructions / cpu.hardware_threads if isinstance(result, SharedResult) else 0
        return max(result.wavefront_instructions / gpu.compute_units / gpu.clock_mhz, on_cpu / cpu.clock_mhz) / 1e6
