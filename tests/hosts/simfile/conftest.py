import io
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lanewise.hosts import simfile
from lanewise.machines import load_machine
from tests import outside


@pytest.fixture(scope="session")
def machine():
    return load_machine("hd7970")


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("sim")
    shutil.copy(Path(__file__).with_name("kernels.cl"), path)
    return path


@pytest.fixture(scope="session")
def write(folder):
    """Writes a whole file, or one that launches a kernel of kernels.cl with its arguments from line 2 on."""

    def write(text, kernel=None):
        content = f"kernels.cl {kernel} 1 1 1 1 1 1\n{text}\n" if kernel else text
        path = folder / "test.sim"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def load(write, machine):
    return lambda text, kernel=None: simfile.load(write(text, kernel), machine)


@pytest.fixture(scope="session")
def launch(machine):
    """Loads a file and hands it to lanewise.run or lanewise.time."""

    def launch(path, simulate):
        simulation = simfile.load(path, machine)
        sizes = simulation.ndrange.global_size, simulation.ndrange.local_size
        return simulation, simulate(simulation.kernel, *sizes, *simulation.arguments)

    return launch


@pytest.fixture(scope="session")
def dumps(machine, launch):
    """A file's dumps: after the kernel has run, or before if there is nothing to simulate it with."""

    def dumps(path, simulate=None):
        simulation = launch(path, simulate)[0] if simulate else simfile.load(path, machine)
        stream = io.StringIO()
        simulation.write_dumps(stream)
        return stream.getvalue()

    return dumps


def output_of(command, directory):
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True, errors="replace", timeout=300)
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.fixture(scope="session")
def oclgrind():
    program = outside.program("oclgrind-kernel")
    return lambda path, *options: output_of([program, *options, path], path.parent)


@pytest.fixture(scope="session")
def run():
    return lambda path, *options: output_of([sys.executable, "-m", "lanewise", "run", path, *options], None)
