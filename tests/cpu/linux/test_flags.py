"""The flags and arguments of system calls have their effect: programs/flags.c prints the same as on the host."""

import pytest

from tests.cpu.linux.running import native, simulated
from tests.cpu.linux.toolchains import CROSS, built

TOPICS = ("mappings", "sockets", "descriptors", "locks", "mutexes", "processes")


def assert_same(folder, program, reference, topics):
    ran = simulated(folder, program, *topics)
    assert ran.out.decode().splitlines() == native(folder, reference, *topics).decode().splitlines()
    assert (ran.status, ran.result.warnings, ran.result.faults) == (0, [], [])
    assert len(ran.out.splitlines()) > 100


@pytest.mark.parametrize("toolchain", ["glibc-static", pytest.param("i386-static", marks=pytest.mark.thorough)])
def test_on_x86(tmp_path, toolchain):
    program = built("flags", toolchain, "-lm")
    assert_same(tmp_path, program, program, (*TOPICS, "handlers"))


@pytest.mark.thorough
@pytest.mark.parametrize("toolchain", CROSS)
def test_on_another_processor(tmp_path, toolchain):
    assert_same(tmp_path, built("flags", toolchain), built("flags", "glibc-static", "-lm"), TOPICS)
