"""Takes a session through programs that run on the simulated CPU."""

import gc
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from lanewise.cli.exits import FAILED, INTERRUPTED, KILLED
from lanewise.cli.session import Session
from lanewise.errors import InputError
from lanewise.guest.program import Program
from lanewise.guest.result import CpuResult
from lanewise.isa.cpus import require_extra
from lanewise.report.guests import guests_report
from lanewise.sampling import Sampling

if TYPE_CHECKING:
    from lanewise.guest.header import Mark
    from lanewise.guest.linux.kernel import Linux
    from lanewise.guest.linux.tasks import Thread

SEPARATOR = ":::"
_PASSED_ON = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
_IMPATIENT_SECONDS = 2.0
_COLLECTION_THRESHOLD = 10_000


class Driver:
    """Runs the threads without timing. `time` has its own."""

    sampling = Sampling()

    def mark(self, thread: "Thread", mark: "Mark") -> None:
        """The thread has got to one of the header's marks."""

    def run(self, linux: "Linux") -> CpuResult:
        from lanewise.guest.linux.turns import Turns

        Turns(linux).run()
        return linux.result()

    def report(self, result: CpuResult) -> str:
        return guests_report(result)


def programs_of(command: Sequence[str]) -> list[Program]:
    programs = [Program(list(words)) for is_gap, words in groupby(command, SEPARATOR.__eq__) if not is_gap]
    if len(programs) != command.count(SEPARATOR) + 1:
        raise InputError(f"Give a program on each side of {SEPARATOR}, as in: --cpu -- ./first {SEPARATOR} ./second")
    return programs


def run_guests(
    session: Session,
    programs: Sequence[Program] | None = None,
    driver: Driver | None = None,
    prepare: Callable[["Linux"], None] = lambda _: None,
) -> int:
    """Returns the exit status. `prepare` is called once the programs are loaded."""
    require_extra()
    from lanewise.guest.header import serve_header
    from lanewise.guest.linux.kernel import Linux

    shared, cpu, driver = session.shared, session.device.machine.cpu, driver or Driver()
    programs = programs or programs_of(shared.command)
    words = [Path(word) for program in programs for word in program.arguments]
    shared.check_outputs(session.outputs, [*session.inputs, *words])
    gc.set_threshold(_COLLECTION_THRESHOLD)  # Start-up raised it, but processes that have ended are large garbage.
    with closing(Linux(cpu.hardware_threads, cpu.clock_mhz, shared.limits, cpu.threads)) as linux:
        linux.say = session.say
        serve_header(linux, driver.sampling, driver.mark)
        for program in programs:
            linux.spawn(program)
        prepare(linux)
        with _passing_signals(linux):
            result = driver.run(linux)
    session.cpu, session.cpu_report = result, driver.report(result)
    session.finish()
    return _exit_status(result) or session.exit_status()


@contextmanager
def _passing_signals(linux: "Linux") -> Iterator[None]:
    """The programs decide whether to end. But a second Ctrl-C in quick succession kills them, and a third, us."""
    presses: list[float] = []

    def pass_on(number: int, _: object) -> None:
        if number == signal.SIGINT:
            presses[:] = [*(each for each in presses if monotonic() - each < _IMPATIENT_SECONDS), monotonic()]
            if len(presses) > 2:
                raise KeyboardInterrupt
            number = number if len(presses) == 1 else signal.SIGKILL
        linux.outside_signals.append(number)

    before = {each: signal.signal(each, pass_on) for each in _PASSED_ON if signal.getsignal(each) != signal.SIG_IGN}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _exit_status(result: CpuResult) -> int:
    if result.outcome != "finished":
        return INTERRUPTED if result.outcome == "interrupted" else FAILED
    statuses = (KILLED + program.signal if program.signal else program.exit_status for program in result.programs)
    return next(filter(None, statuses), 0)
