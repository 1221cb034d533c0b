"""A kernel that spins is deadlocked only once the host beside it can no longer end the wait."""

import subprocess
from pathlib import Path

import pytest

from tests import outside

pytestmark = pytest.mark.thorough
SPIN = "spins here on offset 0 of buffer 'flag', which stays 0"


@pytest.fixture(scope="module")
def waiting(tmp_path_factory):
    outside.file("/usr/include/CL/cl.h")
    program, source = tmp_path_factory.mktemp("waiting") / "waiting", Path(__file__).with_name("waiting.c")
    subprocess.run([outside.program("gcc"), source, "-o", program, "-lOpenCL"], check=True)
    return program


def test_a_host_that_waits_for_the_kernel_cannot_help_it(command, waiting):
    done = command("time", "--cpu", "--", waiting)
    assert done.status == 1 and "kernel spin: deadlocked" in done.err and SPIN in done.err


def test_a_host_that_sleeps_may_yet_set_the_flag(command, waiting):
    done = command("time", "--cpu", "--", waiting, "releases")
    assert (done.status, done.err.count(SPIN)) == (0, 1) and "because the host is still running" in done.err
