"""System calls do what the host's do: programs/tour.c prints the same either way."""

import pytest

from tests.cpu.linux.running import native, simulated
from tests.cpu.linux.toolchains import CROSS, built

TOPICS = ("files", "folders", "pipes", "memory", "processes", "signals", "clocks", "threads")
SLOWER = ("glibc-static", "i386", "musl", *CROSS)


def assert_same(folder, toolchain, *topic):
    ran = simulated(folder, built("tour", toolchain), *topic)
    assert ran.out.decode().splitlines() == native(folder, built("tour"), *topic).decode().splitlines()
    assert (ran.status, ran.result.warnings, ran.result.faults) == (0, [], [])
    assert len(ran.out.splitlines()) > 10


@pytest.mark.parametrize("topic", TOPICS)
def test_topic(tmp_path, topic):
    assert_same(tmp_path, "musl-static", topic)


@pytest.mark.parametrize(
    "toolchain", ["glibc", "i386-static", *(pytest.param(each, marks=pytest.mark.thorough) for each in SLOWER)]
)
def test_every_topic_with_another_processor_or_libc(tmp_path, toolchain):
    assert_same(tmp_path, toolchain)
