"""How `lanewise time --cpu` runs its programs."""

from lanewise.cpu.header import Mark
from lanewise.cpu.linux.kernel import Linux
from lanewise.cpu.linux.tasks import Thread
from lanewise.cpu.result import CpuResult
from lanewise.hosts.runtime.guests.platform import Platform
from lanewise.hosts.sessions.session import Session
from lanewise.hosts.sessions.simulated import Driver
from lanewise.report.cpu import cpu_report
from lanewise.system.programs import TimedRun
from lanewise.timing.cpu.result import TimedCpuResult


class TimedDriver(Driver):
    def __init__(self, session: Session, fast_forward: int | str = 0) -> None:
        self.session, self.sampling = session, session.shared.sampling
        self._fast_forward = fast_forward

    def mark(self, thread: Thread, mark: Mark) -> None:
        self._timed.mark(thread, mark)

    def run(self, linux: Linux, platform: Platform) -> CpuResult:
        board = self.session.device.host_on(linux)
        self._timed = TimedRun(board)
        if self._fast_forward:
            self._timed.fast_forward(self._fast_forward, platform.fast_forward)
        platform.time_on(board)
        if self.sampling.is_automatic and not platform.is_used:
            linux.warn("--sample and --sample-skip are for kernels. A program has --fast-forward and --sample-level.")
        return self._timed.result()

    def report(self, result: CpuResult) -> str:
        assert isinstance(result, TimedCpuResult)
        return cpu_report(result)
