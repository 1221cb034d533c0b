import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from lanewise.compiler.target import HEADER
from tests import outside


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    outside.file("/usr/include/CL/cl.h")
    outside.library("libOpenCL.so")
    program = tmp_path_factory.mktemp("opencl") / "host"
    source = Path(__file__).with_name("host.c")
    subprocess.run(
        [outside.program("gcc"), "-O1", "-w", f"-I{HEADER.parent}", source, "-o", program, "-lOpenCL"], check=True
    )
    return program


@pytest.fixture
def on_cpu(command, host, tmp_path):
    """Takes the command with its options, and the parts of host.c to run."""

    def run(options, parts):
        file = tmp_path / "result.json"
        done = command(*options.split(), "--cpu", "--json", file, "--", host, *parts.split())
        return SimpleNamespace(**done._asdict(), json=json.loads(file.read_text()))

    return run
