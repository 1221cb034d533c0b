"""What HIP kernels do over several launches or blocks, and the words in which they are reported."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import lanewise
from lanewise.checks.options import Checks
from lanewise.compiler import load_program
from lanewise.gpus import words_of
from lanewise.machines import load_machine
from lanewise.model.launch import NDRange, Pointer
from lanewise.model.limits import Limits
from lanewise.report.findings import finding_text
from lanewise.report.launches import launch_report
from lanewise.report.stop import problems
from lanewise.report.suppressions import Suppression
from lanewise.system.device import Device

SOURCE = Path(__file__).with_name("programs") / "launches.hip"
FILL, SET = (
    next(number for number, line in enumerate(SOURCE.read_text().split("\n"), 1) if line.endswith(f"// {name}"))
    for name in ("fill", "set")
)
OPENCL_WORDS = re.compile(r"(?i)work-(item|group)|wavefront|local memory|private|\bLDS|_Z\w")
thorough = pytest.mark.thorough


@cache
def program():
    return load_program(SOURCE)


def new_device(machine="mi300x", **limits):
    return Device(load_machine(machine), Limits(**limits))


def grid(blocks, threads, shared=0):
    return NDRange((blocks * threads, 1, 1), (threads, 1, 1), dynamic_local_bytes=shared)


def number(value):
    return np.int32(value).tobytes()


def fill_arguments(device):
    """Both allocations are one int too short for two blocks of 64."""
    held, other = device.memory.allocate(4 * 128), device.memory.allocate(4 * 137)
    return [np.array([held.address, 3], np.uint64).tobytes(), Pointer(other.address + 40)]


@pytest.mark.parametrize("family", ["southern_islands", "cdna3", "rdna3"])
@pytest.mark.parametrize("dialect", ["hip", "triton"])
def test_a_dialect_leaves_none_of_opencls_words_in_the_tables(family, dialect):
    words = words_of(family, dialect)
    texts = [*(" ".join(each) for each in words.causes.values()), *words.limiters.values(), *words.resources.values()]
    assert [text for text in texts if OPENCL_WORDS.search(text) or "{" in text] == []


@thorough
def test_a_finding_has_the_stack_and_names_the_parameter_that_holds_the_pointer():
    device = new_device()
    held, middle = device.check(program()["fill"], grid(2, 64, 256), fill_arguments(device), Checks()).findings
    who = "kernel rows::fill<1>: thread (63, 0, 0) of block (1, 0, 0) writes 4 bytes at offset"
    assert held.message == f"{who} 512 of the allocation that 'span' points into, which has 512 bytes."
    assert middle.message == f"{who} 548 of the allocation that 'middle' points into, which has 548 bytes."
    stack = [(frame.function, frame.line) for frame in held.actors[0].stack]
    assert stack == [("Span::set", SET), ("rows::fill<1>", FILL)]
    assert Suppression("outside", kernel="rows::fill", function="Span::set").matches(held)


@thorough
@pytest.mark.parametrize("window", [0x5555, 0x5654, 0x7F00, 0x7FFC, 0x7FFD, 0x7FFE, 0x7FFF])
def test_a_pointer_to_the_hosts_memory_is_found_wherever_linux_puts_that(window):
    arguments = [Pointer(window << 32 | 0x2590E4A0), number(0)]
    findings = new_device().check(program()["recurse"], grid(1, 1), arguments, Checks(usual_build=False)).findings
    assert [(each.kind, each.actors[0].action) for each in findings] == [
        ("out-of-bounds", "read"),
        ("out-of-bounds", "write"),
    ]
    assert all("a pointer to the host's own memory" in each.message for each in findings)


@thorough
def test_a_launch_copies_only_the_allocations_that_it_is_given():
    device = new_device()
    arguments, stranger = fill_arguments(device), device.memory.allocate(64)
    with device.checking(program()["fill"], grid(1, 64, 256), arguments, Checks()) as launch:
        assert sorted(each.buffer.data.nbytes for each in launch.memory.reach.placed) == [512, 548]
        assert launch.memory.object_at(stranger.address) is None


@thorough
def test_the_reports_of_run_and_time_have_hips_words():
    for launch in (Device.run, Device.time):
        device = new_device("w7800")
        result = launch(device, program()["fill"], grid(2, 64, 256), fill_arguments(device))
        text = "\n".join([launch_report(result, device.machine), *problems(result)])
        assert text.startswith("rows::fill<1>: ")
        assert "thread (63, 0, 0) of block (1, 0, 0) writes" in text
        assert "warp" in text
        assert not OPENCL_WORDS.search(text)


@thorough
@pytest.mark.parametrize("checked", [False, True])
def test_an_object_and_a_pointer_to_a_function_serve_a_later_kernel(checked):
    device, shapes, areas = new_device(), np.zeros(8, np.int64), np.zeros(4, np.int32)
    for name, arguments in (("construct", [shapes]), ("measure", [shapes, areas])):
        launch = program()[name], grid(1, 4), arguments
        result = device.check(*launch, Checks()) if checked else device.run(*launch)
        assert (result.stop, result.findings, getattr(result, "unchecked", "")) == (None, [], "")
    assert areas.tolist() == [0, -1, -4, -9]


@thorough
def test_recursion_gives_the_right_values_until_the_stack_overflows():
    sums = np.zeros(4, np.int32)
    result = new_device().check(program()["recurse"], grid(1, 3), [sums, number(100)], Checks(usual_build=False))
    assert (result.findings, result.unchecked, sums.tolist()) == ([], "", [0, 5050, 5151, 5253])
    result = new_device().check(program()["recurse"], grid(1, 1), [sums, number(512)], Checks())
    assert (result.outcome, [each.cause for each in result.findings]) == ("fault", ["stack-overflow"])


@thorough
def test_blocks_take_turns_at_a_barrier_of_the_programs_own():
    words = np.zeros(1 + 2 * 40, np.int32)
    result = new_device().check(program()["meet"], grid(40, 64), [words, number(40)], Checks())
    assert (result.stop, [*map(finding_text, result.findings)], result.unchecked) == (None, [], "")
    assert words[41:].tolist() == [*range(1, 40), 0]


@thorough
def test_blocks_that_wait_for_one_that_never_comes_are_a_deadlock():
    arguments = [np.zeros(7, np.int32), number(4)]
    result = new_device(instructions=20_000_000).check(program()["meet"], grid(3, 64), arguments, Checks())
    assert result.outcome == "deadlock"
    assert "on offset 0 of buffer 'words', which stays 3" in result.stop.message
    assert not OPENCL_WORDS.search(result.stop.message)


@thorough
def test_other_accesses_in_inline_assembly_leave_the_checks_of_machine_code():
    total = np.zeros(1, np.int32)
    result = new_device().check(program()["add_by_assembly"], grid(1, 64), [total], Checks())
    assert "its inline assembly does more with memory" in result.unchecked
    assert (result.findings, total[0]) == ([], 64)


@thorough
def test_a_marked_loop_is_sampled():
    values = np.zeros(64, np.float32)
    result = lanewise.time(program()["marked"], 64, 64, values, 128, machine="w7800", sample_level="low", sample_num=16)
    assert result.marks["roots"].own_iterations == 8 * result.marks["roots"].iterations
