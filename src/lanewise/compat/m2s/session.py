"""`lanewise m2s` with a kernel or a program: limits on the whole run, and Multi2Sim's summary and reports."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING, NoReturn, TextIO

from lanewise.compat.m2s.budget import Budget
from lanewise.compat.m2s.contexts import native_command
from lanewise.compat.m2s.given import Flags, warn
from lanewise.compat.m2s.gpu_reports import Totals, general_summary, gpu_report, gpu_summary
from lanewise.compat.m2s.hierarchy import CPU, GPU
from lanewise.compat.m2s.ini import Sections, commented, to_ini
from lanewise.compat.m2s.memory_reports import Counted, memory_report, networks_report
from lanewise.compat.m2s.plan import Plan, make_plan
from lanewise.compiler import Kernel
from lanewise.cpu.kinds import require_extra
from lanewise.hosts.sessions.exits import FAILED
from lanewise.hosts.sessions.options import Shared
from lanewise.hosts.sessions.session import Session, TimedSession
from lanewise.hosts.sessions.targets import simulate
from lanewise.model.errors import InputError
from lanewise.model.files import is_stream, write_atomically
from lanewise.model.launch import Argument, DeviceName, NDRange
from lanewise.model.limits import Limits
from lanewise.model.result import Result, TimedResult
from lanewise.report.stop import problems

if TYPE_CHECKING:
    from lanewise.cpu.linux.kernel import Linux
    from lanewise.timing.cpu.result import TimedCpuResult

_ENDS = {
    "fault": "SIFault",
    "deadlock": "SIStall",
    "interrupted": "Signal",
    "max-instructions": "SIMaxInstructions",
    "max-cycles": "SIMaxCycles",
    "max-seconds": "MaxTime",
}
_CPU_ENDS = {outcome: end.replace("SI", "X86") for outcome, end in _ENDS.items()}


def simulate_target(flags: Flags, target: Path | None, command: tuple[str, ...]) -> NoReturn:
    plan = make_plan(flags, target, command)
    if plan.programs:
        command = tuple(plan.programs[0].arguments) if plan.on_cpu else native_command(plan.programs[0])
    shared = Shared(
        target,
        command,
        plan.translation.machine,
        flags.take("--set", ()),
        plan.outputs.get("--json"),
        build_options=flags.take("--build-options", ""),
        cpu=plan.on_cpu,
    )
    session = (_Detailed if GPU in plan.timed else _Functional)(shared, plan)
    session.configure(flags)
    flags.ignore_rest("it needs --net-sim")
    if plan.on_cpu:
        sys.exit(session.run_on_cpu())
    simulate(session)


class _Functional(Session):
    """Of the GPU. The CPU may be timed all the same."""

    gpu_only = True

    def __init__(self, shared: Shared, plan: Plan) -> None:
        self._plan, self._paths = plan, plan.outputs
        super().__init__(shared)

    @property
    def overlaps_launches(self) -> bool:
        """Multi2Sim's reports and limits add up launches that follow one another."""
        return False

    def configure(self, flags: Flags) -> None:
        self.outputs = [*self._paths.values()]
        limits = "--si-max-inst", "--si-max-cycles", "--si-max-kernels", "--max-time"
        self._budget = Budget(*(flags.take(flag, 0) for flag in limits))
        self._cpu_limits = [flags.take(flag, 0) or None for flag in ("--x86-max-inst", "--x86-max-cycles")]
        self._totals = Totals()
        self._end = ""
        self._groups_done = 0
        self._listing: TextIO | None = None
        self._logs = ExitStack()
        self._is_over = Event()
        if self._budget.seconds_left and self.shared.command and not self._plan.on_cpu:
            Thread(target=self._watch_time, daemon=True).start()

    def run_on_cpu(self) -> int:
        require_extra()
        from lanewise.hosts.sessions.simulated import Driver, run_guests

        driver = Driver()
        if CPU in self._plan.timed:
            from lanewise.hosts.sessions.timed import TimedDriver

            if not self.timed:
                self.warn_of_networks()
            driver = TimedDriver(self, self._plan.translation.cpu.number("FastForward"))
        return run_guests(self, self._plan.programs, driver, self._prepare)

    def _prepare(self, linux: "Linux") -> None:
        from lanewise.compat.m2s.cpu_logs import LOGS

        instructions, cycles = self._cpu_limits
        linux.limits = Limits(instructions, cycles, self._budget.seconds_left)
        for flag, log in LOGS.items():
            if path := self._paths.get(flag):
                log(linux, self._logs.enter_context(_opened(path)).write)

    def _watch_time(self) -> None:
        """For a program that is busy on the host. Time may be up before it has even started."""
        while not self._is_over.wait(self._budget.seconds_left) and not self.has_ended_program:
            self._stop("MaxTime")

    def execute(self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument], device: DeviceName) -> Result:
        if path := self._paths.get("--si-debug-isa"):
            self._listing = self._listing or self._logs.enter_context(_opened(path))
            return self.device.run(kernel, ndrange, arguments, list_to=self._listing.write)
        return super().execute(kernel, ndrange, arguments, device)

    def launch(self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument], device: DeviceName) -> Result:
        if self._end:  # The program had queued it before it was ended.
            self.device.limits = Limits(instructions=1)
            return super().execute(kernel, ndrange, arguments, device)
        self.device.limits, self._groups_done = self._budget.for_next_launch(self._totals), 0
        result = super().launch(kernel, ndrange, arguments, device)
        if isinstance(result, TimedResult):
            self._totals.add(result, sum(unit.work_groups for unit in result.compute_units.values()))
        else:
            self._totals.add(result, self._groups_done if result.stop else ndrange.group_count)
        if end := _ENDS.get(result.outcome) or (self.shared.command and self._budget.used_up(self._totals)):
            self._stop(end)
        return result

    def progress(self, finished: int, total: int) -> None:
        self._groups_done = finished
        super().progress(finished, total)

    def say(self, text: str) -> None:
        """As a comment, so that standard error stays an INI file."""
        super().say(commented(text.removeprefix("lanewise: ")).rstrip())

    def warn_of_networks(self) -> None:
        """The translation has warned of those that are idle."""
        warn(map(self._plan.translation.glossary.reworded, self.device.gpu.memory.warnings))

    def finish(self) -> None:
        self.write_files()
        super().say(self.summary())

    def _stop(self, end: str) -> None:
        self._end = self._end or end
        self.end_program()

    @property
    def _timed_cpu(self) -> "TimedCpuResult":
        from lanewise.timing.cpu.result import TimedCpuResult

        assert isinstance(self.cpu, TimedCpuResult)
        return self.cpu

    def _memory(self) -> tuple[Counted | None, int]:
        """What the hierarchy counted, and in how many of its cycles."""
        if CPU not in self._plan.timed:
            return self._totals.timed, self._totals.cycles
        return self._timed_cpu, round(self._timed_cpu.simulated_seconds * self.device.machine.gpu.clock_mhz * 1e6)

    def _cpu_report(self) -> Sections:
        from lanewise.compat.m2s.cpu_reports import CpuReport

        return CpuReport(self._timed_cpu, self.device.machine.cpu, self._plan.translation.cpu).sections()

    def write_files(self) -> None:
        self._is_over.set()
        super().write_files()
        self._logs.close()
        translation = self._plan.translation
        reports: dict[str, Callable[[], Sections]] = {
            "--si-report": lambda: gpu_report(
                self._totals, translation.gpu_values, self.device.machine.gpu.compute_units
            ),
            "--x86-report": self._cpu_report,
            "--mem-report": lambda: memory_report(*self._memory(), translation.tables),
            "--net-report": lambda: networks_report(*self._memory(), translation.tables),
            "--net-dump-routes": lambda: self._plan.routes,
        }
        for flag, report in reports.items():
            if flag in self._paths:
                write_atomically(self._paths[flag], to_ini(report()).encode())

    def summary(self) -> str:
        machine, end = self.device.machine, self._end or (self.cpu and _CPU_ENDS.get(self.cpu.outcome))
        mhz, cycles = machine.gpu.clock_mhz if self.timed else None, self._totals.cycles
        devices = {**gpu_summary(self._totals, mhz)} if self._totals.launches or self.timed or not self.cpu else {}
        texts = problems(self.log.last) if self.shared.target and self.log.last else []
        if self.cpu:
            from lanewise.compat.m2s.cpu_reports import cpu_summary

            devices = {**cpu_summary(self.cpu, machine.cpu.clock_mhz), **devices}
            texts += [self.cpu.stop] if self.cpu.stop and not self._end and end != "MaxTime" else []
            if CPU in self._plan.timed:  # As in Multi2Sim, the cycles are those of the fastest clock.
                mhz = max(mhz or 0, machine.cpu.clock_mhz)
                cycles = round(self.cpu.cycles * mhz / machine.cpu.clock_mhz)
        general = general_summary(self._budget.seconds_spent, end or "ContextsFinished", cycles, mhz)
        return "".join(map(commented, texts)) + to_ini({**general, **devices}).rstrip()

    def exit_status(self) -> int:
        return super().exit_status() or FAILED * bool(self._end)


class _Detailed(_Functional, TimedSession):
    """Of the GPU."""


def _opened(path: Path) -> TextIO:
    """A listing may be far larger than memory, so it is written as it comes."""
    try:
        return Path("/dev/stdout" if str(path) == "-" else path).open("a" if is_stream(path) else "w", encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from None
