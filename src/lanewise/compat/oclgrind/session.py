"""The session of `lanewise oclgrind` and `lanewise oclgrind-kernel`."""

import os
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TextIO

from lanewise.checks.options import Checks
from lanewise.compat.oclgrind import device, diagnostics, listings
from lanewise.compat.oclgrind.addresses import Addresses
from lanewise.compat.oclgrind.options import FAILED, KERNEL, Settings
from lanewise.compiler import Kernel
from lanewise.hosts.sessions.checking import check_reporting
from lanewise.hosts.sessions.exits import INTERRUPTED, UNUSABLE_INPUT
from lanewise.hosts.sessions.options import Shared
from lanewise.hosts.sessions.session import Session
from lanewise.hosts.sessions.targets import load_file, run_file
from lanewise.model.errors import InputError
from lanewise.model.findings import CheckFinding, CheckResult
from lanewise.model.launch import Argument, DeviceName, NDRange
from lanewise.model.result import Result


def _notify(text: str) -> None:
    print(f"lanewise: {text}", file=sys.stderr)


def _python_plugins(settings: Settings) -> tuple[Path, ...]:
    """Oclgrind goes on without a library that it cannot load."""
    names = [name for name in settings.text("plugins").split(":") if name]
    libraries = [name for name in names if not name.lower().endswith(".py")]
    for name in libraries:
        print(f"Loading Oclgrind plugin failed: {name}: Lanewise's plugins are Python files.", file=sys.stderr)
    return tuple(Path(name) for name in names if name not in libraries)


class OclgrindSession(Session):
    checked = True

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._max_errors = settings.number("max-errors")
        self._errors = 0
        self._unchecked: set[str] = set()
        self.addresses = Addresses([])  # of the latest launch
        for notice in settings.notices():
            _notify(notice)
        machine, plugins = device.machine_for(settings, _notify), _python_plugins(settings)
        shared = Shared(machine=machine, build_options=settings.text("build-options"), plugins=plugins)
        if settings.command == KERNEL:
            super().__init__(shared._replace(target=Path(settings.target[0])))
        else:
            super().__init__(shared._replace(command=tuple(settings.target)))
        if os.path.isfile(log := settings.text("log")):  # noqa: PTH113 (never raises)
            self.outputs.append(Path(log))  # A log that cannot be written is no error, but one over an input is.
        self._check = self._check_to_the_end
        if settings.is_on("interactive"):
            from lanewise.hosts.sessions.debugging import Debugger

            self._check = Debugger(self, self._report, prompt="(oclgrind) ").check

    @cached_property
    def _diagnostics(self) -> TextIO:
        if log := self._settings.text("log"):
            try:
                return Path(log).open("w", errors="replace")
            except OSError:
                self.say(f"Oclgrind: Unable to open log file '{log}'")
        return sys.stderr

    def execute(self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument], device: DeviceName) -> Result:
        is_on = self._settings.is_on
        checks = Checks(
            races=is_on("data-races"),
            uniform_writes=is_on("uniform-writes"),
            uninitialized=is_on("uninitialized"),
            arithmetic=False,
            usual_build=False,
            quick=is_on("quick"),
            unfolded=max(0, self._max_errors - self._errors) + 1,  # The one too many draws a line of its own.
        )
        self.addresses = Addresses(arguments)
        result = self._check(kernel, ndrange, arguments, checks)
        if result.unchecked and result.unchecked not in self._unchecked:
            self._unchecked.add(result.unchecked)
            _notify(result.unchecked)
        return result

    def _check_to_the_end(
        self, kernel: Kernel, ndrange: NDRange, arguments: Sequence[Argument], checks: Checks
    ) -> CheckResult:
        return check_reporting(self.device, kernel, ndrange, arguments, checks, self._report)

    def _report(self, finding: CheckFinding) -> bool:
        """Returns whether it was printed, which is when the debugger stops."""
        self.bar.close()
        is_printed = self._errors < self._max_errors
        for text in diagnostics.diagnostics(finding, self.addresses):
            self._diagnose(text)
        return is_printed

    def launched(self, kernel: Kernel, result: Result) -> None:
        if result.stop:
            self._diagnose(diagnostics.fatal_error(result.stop))
        if self._settings.is_on("inst-counts"):
            self.device.print_to(listings.instruction_counts(result).encode())

    def _diagnose(self, text: str) -> None:
        if self._errors <= self._max_errors:
            self._diagnostics.write(text if self._errors < self._max_errors else diagnostics.too_many(self._errors))
            self._diagnostics.flush()
        self._errors += 1

    def call_failed(self, function: str, status: str, reason: str, excused: bool, stack: object = ()) -> str:
        text = diagnostics.api_error(function, status, reason)
        if self._settings.is_on("check-api"):
            self.say(text)
        return text

    def finish(self) -> None:
        self._diagnostics.flush()  # which leaves an empty log after a clean run

    def exit_status(self) -> int:
        return {INTERRUPTED: INTERRUPTED, UNUSABLE_INPUT: FAILED}.get(super().exit_status(), 0)


def run_as_oclgrind(settings: Settings) -> int:
    """Returns the exit status."""
    try:
        session = OclgrindSession(settings)
        if target := session.shared.target:
            status = run_file(session, load_file(session, target))
            if settings.is_on("global-mem"):
                listings.write_global_memory(sys.stdout, session.addresses.buffers)
            return status
        return _run_program(session, settings)
    except InputError as error:
        print(diagnostics.load_error(error, str(Path(settings.target[0]))), file=sys.stderr)
        return FAILED


def _run_program(session: Session, settings: Settings) -> int:
    from lanewise.hosts.opencl.simulator import Claims, Simulator
    from lanewise.hosts.sessions.native import run_program, runtime_for
    from lanewise.hosts.transport.protocol import ApiName

    simulator = (runtime := runtime_for(session)).simulator_of(ApiName.OPENCL)
    assert isinstance(simulator, Simulator)
    sizes = map(settings.number, ("compute-units", "global-mem-size", "constant-mem-size"))
    simulator.claims = Claims(device.PLATFORM_NAME, device.EVERY_DEVICE_TYPE, *sizes)
    return run_program(session, runtime)
