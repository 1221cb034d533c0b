"""What `run` and `time` do before and after the simulation of a .sim file."""

import sys
from pathlib import Path

from lanewise import simfile
from lanewise.cli.exits import FAILED, INTERRUPTED
from lanewise.cli.options import Shared
from lanewise.cli.progress_bar import ProgressBar
from lanewise.files import write_atomically
from lanewise.report.document import to_json
from lanewise.report.stop import problems
from lanewise.result import Result
from lanewise.system.device import Device
from lanewise.system.printf import to_standard_output


class Job:
    def __init__(self, target: Path, shared: Shared) -> None:
        limits, machine = shared.limits, shared.load_machine()
        self._json = shared.json
        self._simulation = simulation = simfile.load(target, machine, shared.build_options, builtins=shared.builtins)
        shared.check_json([target, Path(simulation.kernel.program.name)])
        sys.stderr.write(simulation.kernel.program.log)
        for warning in simulation.warnings:
            print(warning, file=sys.stderr)
        self.launch = simulation.kernel, simulation.ndrange, simulation.arguments
        self.progress = ProgressBar(simulation.kernel.name)
        self.device = Device(machine, limits, self.progress.update, self._print)

    def finish(self, result: Result, report: str) -> None:
        try:
            if result.stop is None:
                self._simulation.write_dumps(sys.stdout)
                sys.stdout.flush()
        finally:
            if self._json is not None:
                write_atomically(self._json, to_json(self.device.machine, [result]))
        if result.outcome != "fault":
            print("Until it stopped:\n" * (result.stop is not None) + report, file=sys.stderr)
        if texts := problems(result):
            print("\n" * (result.outcome != "fault") + "\n".join(texts), file=sys.stderr)
            sys.exit(INTERRUPTED if result.outcome == "interrupted" else FAILED)

    def _print(self, text: bytes) -> None:
        self.progress.close()
        to_standard_output(text)
