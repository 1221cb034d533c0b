import csv
import subprocess
import sys
import time
from pathlib import Path

import pytest

KERNEL = """\
#include "rounds.h"
kernel void churn(global uint *data, uint offset)
{
    uint value = data[get_global_id(0) + offset];
    for (int i = 0; i < ROUNDS; i++)
        value = value * value + i;
    data[get_global_id(0)] = value;
}
"""
HEADER = "#ifndef ROUNDS\n#define ROUNDS 2\n#endif\n"
SIM = "churn.cl\nchurn\n512 1 1\n64 1 1\n<size=2048 fill=3>\n<size=4> 0\n"
POLICIES = """\
import os, pathlib, time
from lanewise.timing.scheduling import Scheduler

class Youngest(Scheduler):
    def rank(self, wavefront):
        return -wavefront.launched

class Broken(Scheduler):
    def rank(self, wavefront):
        return 1 // 0

class Fatal(Scheduler):
    def rank(self, wavefront):
        os._exit(7)

class Held(Youngest):
    def rank(self, wavefront):
        gate = pathlib.Path({gate!r})
        while not (gate / "open").exists():
            (gate / f"held-{{os.getpid()}}").touch()
            time.sleep(0.05)
        return super().rank(wavefront)
"""


class Study:
    """The current folder, with a kernel, a .sim file and policies. A point with `Held` waits until the gate opens."""

    def __init__(self, folder):
        self.gate, self.out, self.processes = folder / "gate", folder / "out", []
        self.gate.mkdir()
        Path("churn.cl").write_text(KERNEL)
        Path("rounds.h").write_text(HEADER)
        Path("churn.sim").write_text(SIM)
        Path("mine.py").write_text(POLICIES.format(gate=str(self.gate)))

    def rows(self, folder="."):
        with (self.out / folder / "results.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    def saved(self):
        return {path.name: path.read_bytes() for path in self.out.glob("points/*.json")}

    def start(self, *arguments, **options):
        options = {"stderr": subprocess.PIPE, "text": True} | options
        self.processes.append(subprocess.Popen([sys.executable, "-m", *map(str, arguments)], **options))
        return self.processes[-1]

    def start_sweep(self, *arguments):
        return self.start("lanewise", "sweep", "churn.sim", "--out", self.out, *arguments)

    def held(self):
        """The process of a point that waits at the gate."""
        return int(self.until(lambda: next(self.gate.glob("held-*"), None)).name.removeprefix("held-"))

    def open_gate(self):
        (self.gate / "open").touch()

    @staticmethod
    def until(condition):
        deadline = time.monotonic() + 120
        while not (outcome := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return outcome


@pytest.fixture
def study(tmp_path, monkeypatch):
    (tmp_path / "sources").mkdir()
    monkeypatch.chdir(tmp_path / "sources")
    study = Study(tmp_path)
    yield study
    for process in study.processes:
        with process:
            process.kill()
