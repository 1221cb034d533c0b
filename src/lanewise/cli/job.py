"""What `run` and `time` do before and after the simulation."""

import sys
from pathlib import Path

from lanewise import simfile
from lanewise.cli.exits import FAILED, INTERRUPTED
from lanewise.cli.progress_bar import ProgressBar
from lanewise.errors import InputError
from lanewise.files import write_atomically
from lanewise.limits import Limits
from lanewise.machines import load_machine
from lanewise.report.document import to_json
from lanewise.report.stop import stop_text
from lanewise.result import Result
from lanewise.system.device import Device


class Job:
    def __init__(
        self,
        target: Path,
        machine: str,
        settings: tuple[str, ...],
        json: Path | None,
        threads: int | None,
        build_options: str,
        builtins: Path | None,
        max_instructions: int | None,
        max_cycles: int | None,
        max_seconds: float | None,
    ) -> None:
        limits = Limits(max_instructions, max_cycles, max_seconds)
        loaded_machine = load_machine(machine, settings)
        self.threads = threads
        self._json = json
        self._simulation = simulation = simfile.load(target, loaded_machine, build_options, builtins=builtins)
        if json is not None:
            _check_output(json, [target, Path(machine), Path(simulation.kernel.program.name)])
        sys.stderr.write(simulation.kernel.program.log)
        for warning in simulation.warnings:
            print(warning, file=sys.stderr)
        self.launch = simulation.kernel, simulation.ndrange, simulation.arguments
        self.progress = ProgressBar(simulation.kernel.name)
        self.device = Device(loaded_machine, limits, self.progress.update)

    def finish(self, result: Result, report: str) -> None:
        if self._json is not None:
            write_atomically(self._json, to_json(self.device.machine, [result]))
        if result.stop is None:
            self._simulation.write_dumps(sys.stdout)
            sys.stdout.flush()
            print(report, file=sys.stderr)
            return
        if result.outcome != "fault":
            print(f"Until it stopped:\n{report}\n", file=sys.stderr)
        print(stop_text(result.stop), file=sys.stderr)
        sys.exit(INTERRUPTED if result.outcome == "interrupted" else FAILED)


def _check_output(output: Path, inputs: list[Path]) -> None:
    """Before the run, which may be long."""
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(
            f"{output}: cannot be written: {'it is a folder' if output.is_dir() else 'its folder does not exist'}."
        )
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output}: is an input of this run, and would be overwritten. Choose another name.")
