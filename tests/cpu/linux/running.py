"""Runs programs natively and simulated, to compare them."""

import subprocess
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from lanewise.cpu.linux.kernel import Linux
from lanewise.cpu.linux.turns import Turns
from lanewise.cpu.program import Program
from lanewise.cpu.result import CpuResult
from lanewise.model.limits import Limits

ENVIRONMENT = {"PATH": "/usr/bin:/bin"}


class Ran(NamedTuple):
    out: bytes
    result: CpuResult

    @property
    def status(self):
        return self.result.programs[0].exit_status


def simulated(folder, *command, cpus=4, stdin="/dev/null", traced=False):
    output = folder.with_name(f"{folder.name}.out")
    with closing(Linux(cpus, 1000, Limits(seconds=500))) as linux:
        linux.traced = traced
        linux.spawn(Program([*map(str, command)], ENVIRONMENT, folder, Path(stdin), output))
        Turns(linux).run()
        return Ran(output.read_bytes(), linux.result())


def native(folder, *command, stdin="/dev/null"):
    with (folder / stdin).open("rb") as source:
        return subprocess.run(
            command, cwd=folder, env=ENVIRONMENT, stdin=source, stdout=subprocess.PIPE, check=True, timeout=120
        ).stdout


def assert_as_native(folder, *command, **options):
    ran = simulated(folder, *command, **options)
    assert (ran.out, ran.status, ran.result.warnings) == (native(folder, *command, **options), 0, [])
    assert ran.out
    return ran
