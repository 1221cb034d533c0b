"""printf, against the C library's own snprintf and against Oclgrind."""

import ctypes
import math
import struct
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lanewise
from lanewise.compiler import compile_source
from lanewise.machines import load_machine
from lanewise.model.launch import NDRange
from lanewise.model.limits import Limits
from lanewise.system import printf
from lanewise.system.device import Device
from lanewise.system.formatting import Formatter
from tests import outside

SOURCE = r"""
typedef struct { int a, b; } pair;

kernel void everything(global int *unused)
{
    int one = get_global_size(0);
    printf("plain\ttext, 100%%\n");
    printf("%d %i %u %o %#x %X|%5d|%-5d|%+05d|%.3d\n", -one, INT_MIN, -one, 8, 255, 255, 42, 42, 42, 7);
    printf("%hd %hu %ld %lu %lx\n", (short)-one, (ushort)-one, LONG_MIN, ULONG_MAX, 1L << 40);
    printf("%f %.2f %e %G %a %10.4f %f\n", 1.5f * one, 2.675f, 1e10f, 1e-10f, 0.1f, M_PI, -INFINITY);
    printf("%c%c %s|%8s|%-8.3s|\n", 'o', 'k', "literal", "right", "leftmost");
    printf("%v2hld %v3hlu %#v4hlx\n", (int2)(-1, one), (uint3)(1, 2, 3), (uint4)(10, 11, 12, 13));
    printf("%v4hhd %v3hhu %v2hd %v3ld\n", (char4)(1, 2, 3, 4), (uchar3)(5), (short2)(6, 7), (long3)(-8, 9, 10));
    printf("%5.1v4hlf %v2lg %v16hd\n", (float4)(1, 2, 3, one), (double2)(0.5, 1e100), (short16)(one));
}

kernel void chosen(int which)
{
    constant char *format = which ? "%s %v2hhd %hhd %.17g\n" : "never";
    printf(format, which ? "yes, (quite)" : "no", (char2)(-1, -128), (char)-3, 0.1);
}

kernel void ordered(global int *results)
{
    for (int round = 0; round < 2; round++)
        results[0] = printf("%d.%d:%d ", (int)get_global_id(0), (int)get_global_id(1), round);
}

kernel void counted(global int *results) { results[get_global_id(0)] = printf("%d\n", (int)get_global_id(0)); }

kernel void faulty(global int *a)
{
    printf("before %d\n", (int)get_global_id(0));
    a[100000] = 1;
    printf("after\n");
}

kernel void misused(pair p) { printf("%d %s %v4hlf %y %d %d\n", 1, 2, 3.0f, p); }
"""


@pytest.fixture(scope="module")
def program():
    return compile_source(SOURCE, options="-w")


def printed(kernel, ndrange, *arguments, mode="run", limits=None, **options):
    pieces = []
    device = Device(load_machine("hd7970"), limits or Limits(), print_to=pieces.append)
    result = getattr(device, mode)(kernel, ndrange, arguments, **options)
    return b"".join(pieces).decode(), result


def line(size):
    return NDRange((size, 1, 1), (size, 1, 1))


def test_the_text_and_its_place_before_the_dumps_are_oclgrinds(tmp_path):
    (tmp_path / "k.cl").write_text(SOURCE)
    (tmp_path / "k.sim").write_text("k.cl everything 1 1 1 1 1 1 <size=4 fill=7 dump>\n")
    commands = [outside.program("oclgrind-kernel")], [sys.executable, "-m", "lanewise", "run"]
    theirs, ours = (subprocess.run([*c, "k.sim"], cwd=tmp_path, capture_output=True, check=True) for c in commands)
    assert ours.stdout == theirs.stdout
    assert ours.stdout.startswith(b"plain\ttext, 100%\n-1 ")


@pytest.mark.parametrize("options", ["-w", "-w -O0"])
def test_the_format_and_its_strings_may_be_chosen_while_the_kernel_runs(options, capsys):
    lanewise.run(compile_source(SOURCE, options=options)["chosen"], 1, 1, 1)
    assert capsys.readouterr().out == "yes, (quite) -1,-128 -3 0.10000000000000001\n"


@pytest.mark.parametrize("how", [{"threads": 1}, {"threads": 4}, {"mode": "time"}])
def test_text_comes_by_work_group_then_by_work_item(program, how):
    text, _ = printed(program["ordered"], NDRange((80, 6, 1), (40, 3, 1)), np.zeros(1, "i4"), **how)
    groups = [(x, y) for y in (0, 3) for x in (0, 40)]
    assert text.split() == [f"{x + i}.{y + j}:{r}" for x, y in groups for j, i, r in np.ndindex(3, 40, 2)]


@pytest.mark.parametrize("mode", ["run", "time"])
def test_what_came_before_a_fault_is_printed(program, mode):
    text, result = printed(program["faulty"], line(2), np.zeros(1, "i4"), mode=mode)
    assert (text, result.outcome) == ("before 0\nbefore 1\n", "fault")


def test_a_launch_that_stops_inside_a_call_prints_all_of_it_or_none(program):
    whole = printed(program["counted"], line(2), np.zeros(2, "i4"))[1].wavefront_instructions
    texts = {
        printed(program["counted"], line(2), np.zeros(2, "i4"), limits=Limits(count), list_to=len)[0]
        for count in range(1, whole + 1)
    }
    assert texts == {"", "0\n1\n"}


def test_a_full_buffer_is_reported_and_is_empty_again_for_the_next_launch(program, monkeypatch, capsys):
    monkeypatch.setattr(printf, "PRINTF_BUFFER_BYTES", 1000)
    device, results = Device(load_machine("hd7970"), Limits()), np.ones(64, "i4")
    for _ in range(2):
        device.run(program["counted"], line(64), [results])
        output, kept = capsys.readouterr(), np.flatnonzero(results == 0)
        assert output.out.split() == [*map(str, kept)] != []
        assert set(results) == {0, -1}
        assert f"is full, and the text of {64 - len(kept)} calls is lost" in output.err


def test_an_undefined_conversion_is_printed_as_it_stands_with_a_warning(program, capsys):
    text, _ = printed(program["misused"], line(2), bytes(8))
    assert text == "1 %s %v4hlf %y %d %d\n" * 2
    warnings = capsys.readouterr().err
    assert all(warnings.count(cause) == 1 for cause in ("not given a string", "not a conversion", "no argument"))


def test_a_code_object_for_another_runtimes_printf_is_refused(program, tmp_path):
    (tmp_path / "k.hsaco").write_bytes(program.binary.replace(b"lanewise.printf.1", b"1:1:4:the int: %d"))
    with pytest.raises(lanewise.InputError, match="uses another runtime's printf"):
        lanewise.run(lanewise.compile(tmp_path / "k.hsaco")["chosen"], 1, 1, 1)


def formatted(template, *values):
    strings = {1: template, 2: b"some text"}
    return b"".join(Formatter(strings.get).pieces([memoryview(value) for value in (b"\1", *values)]))


def by_c(template, value):
    text = ctypes.create_string_buffer(1024)
    length = ctypes.CDLL(None).snprintf(text, ctypes.c_size_t(len(text)), template, value)
    return text.raw[:length]


def templates(letters, flags="-+ #0"):
    fields = st.text(flags, max_size=3), st.sampled_from(["", "1", "9", "30"])
    precisions = st.sampled_from(["", ".", ".0", ".1", ".2", ".5", ".12", ".20"])
    return st.tuples(st.just("%"), *fields, precisions, st.sampled_from(letters)).map(lambda p: "".join(p).encode())


@given(templates([length + letter for length in ("hh", "h", "", "l") for letter in "diouxX"]), st.data())
def test_integers_print_as_in_c(template, data):
    for number in (0, 1, -1, data.draw(st.integers(-(2**63), 2**63 - 1))):
        assert formatted(template, struct.pack("q", number)) == by_c(template, ctypes.c_long(number))


@given(templates("fFeEgGaA"), st.floats())
def test_floats_print_as_in_c(template, drawn):
    for number in (drawn, 0.0, -0.0, 1.5, 2.5, 1.03125, 1.999, 5e-324, 1e-5, 123456.75, -math.inf, -math.nan):
        assert formatted(template, struct.pack("d", number)) == by_c(template, ctypes.c_double(number))


@given(templates("cs", flags="-"))
def test_characters_and_strings_print_as_in_c(template):
    ours, theirs = (b"\2", b"some text") if template.endswith(b"s") else (b"\xe9\1\0\0", 0x1E9)
    assert formatted(template, ours) == by_c(template, theirs)


def test_a_star_takes_the_width_or_precision_from_an_argument():
    assert formatted(b"%*.*d|", *(struct.pack("i", n) for n in (-6, 3, 7))) == b"007   |"


@given(st.text("%-0*.19vhlxdfsacp", max_size=12), st.lists(st.binary(max_size=9), max_size=4))
def test_any_format_with_any_arguments_gives_bounded_text(template, values):
    assert len(formatted(template.encode(), *values)) < 1 << 22
