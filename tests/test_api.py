import pickle

import numpy as np
import pytest

import lanewise

SOURCE = """\
typedef float real;
typedef struct { int a; float b; } pair;
kernel void scale(global real *out, global const real *in, real factor)
{
    out[get_global_id(0)] = factor * in[get_global_id(0)];
}
kernel void values(global double *out, char c, ulong u, float3 v, pair p, double d)
{
    out[0] = c; out[1] = u; out[2] = v.z; out[3] = p.a; out[4] = p.b; out[5] = d;
}
kernel void blocks(global int *out, local char *bytes, local long *words) { *out = (size_t)words - (size_t)bytes; }
kernel void is_null(global int *out, global int *maybe) { *out = !maybe; }
"""
PAIR = np.array((3, 0.5), [("a", "i4"), ("b", "f4")])


@pytest.fixture(scope="module")
def program():
    return lanewise.compile(SOURCE)


def floats(count=64):
    return np.arange(count, dtype=np.float32)


def test_the_public_names_exist():
    assert all(getattr(lanewise, name) for name in lanewise.__all__)
    assert not hasattr(lanewise, "Device")


def test_time_gives_values_cycles_slots_and_lines(program):
    out = floats(4096)
    result = lanewise.time(program["scale"], (4096,), (256,), out, floats(4096), 2, machine="hd7770")
    assert np.array_equal(out, 2 * floats(4096))
    assert sum(result.slots.values()) == result.issue_slots == 10 * result.cycles
    assert result.lines[0].source == "out[get_global_id(0)] = factor * in[get_global_id(0)];"
    without_wavefront = result.slots["dispatch"] + result.slots["no_wavefront"]
    assert sum(sum(line.slots.values()) for line in result.lines) == result.issue_slots - without_wavefront


def test_settings_change_the_machine(program):
    result = lanewise.time(program["scale"], 64, 64, floats(), floats(), 2, settings={"gpu.compute_units": 3})
    assert result.issue_slots == 3 * result.cycles


def test_python_values_take_the_type_of_their_parameter(program):
    out = np.zeros(6)
    lanewise.run(program["values"], 1, 1, out, -5, 2**63, (1, 2, 3.5), PAIR, np.float32(0.25))
    assert out.tolist() == [-5, 2**63, 3.5, 3, 0.5, 0.25]


def test_local_blocks_are_aligned_for_their_type(program):
    out = np.zeros(1, np.int32)
    lanewise.run(program["blocks"], 1, 1, out, lanewise.LocalMemory(3), lanewise.LocalMemory(8))
    assert out[0] == 8


def test_none_is_a_null_pointer(program):
    out = np.zeros(1, np.int32)
    lanewise.run(program["is_null"], 1, 1, out, None)
    assert out[0] == 1


@pytest.mark.parametrize(
    "view", [lambda a: a[::2], lambda a: a[1:65], lambda a: a.reshape(8, 16)[:, :8].T, lambda a: a[:64].astype(">f4")]
)
def test_any_view_of_an_array_is_a_buffer(program, view):
    array = view(floats(128))
    expected = 3 * array
    lanewise.run(program["scale"], 64, 64, array, array, 3)
    assert np.array_equal(array, expected)


@pytest.mark.parametrize(
    "arguments, words",
    [
        ((64, 64, floats(), floats()), r"takes 3 arguments \(out, in, factor\), but 2"),
        ((64, 64, floats(), np.zeros(64), 1), r"argument 2 \(in\) is a real\*, but the array holds float64"),
        ((64, 64, floats(), np.zeros(64, np.int32), 1), "holds int32"),
        ((64, 64, [1.0], floats(), 1), "Pass a NumPy array"),
        ((64, 64, floats(), floats(), "1"), "needs 1 number"),
        ((64, 64, floats(), floats(), floats()), "needs 1 number"),
        ((64, 64, floats(), floats(), 1e300), "cannot hold"),
        ((64, (8, 8), floats(), floats(), 1), "1, 2 or 3 dimensions"),
        ((64.0, 64, floats(), floats(), 1), "must be an integer"),
        ((64, 48, floats(), floats(), 1), "does not divide"),
        ((64, 0, floats(), floats(), 1), "at least 1"),
        ((-64, 64, floats(), floats(), 1), "from 0 to"),
        ((2048, 2048, floats(), floats(), 1), "at most 1024"),
    ],
)
def test_a_wrong_launch_is_refused_with_its_cause(program, arguments, words):
    with pytest.raises(lanewise.InputError, match=words):
        lanewise.run(program["scale"], *arguments)


@pytest.mark.parametrize(
    "value, words", [(128, "cannot hold 128"), (1.0, "needs 1 integer"), (b"ab", "but 2 are given")]
)
def test_a_value_is_never_cut_to_fit(program, value, words):
    with pytest.raises(lanewise.InputError, match=words):
        lanewise.run(program["values"], 1, 1, np.zeros(6), value, 0, (0, 0, 0), PAIR, 0)


@pytest.mark.parametrize(
    "option",
    [
        {"threads": 0},
        {"threads": "2"},
        {"max_seconds": float("nan")},
        {"max_instructions": -1},
        {"max_instructions": 10**400},
    ],
)
def test_a_senseless_option_is_refused(program, option):
    with pytest.raises(lanewise.InputError, match="must be"):
        lanewise.run(program["scale"], 64, 64, floats(), floats(), 1, **option)


def test_too_much_local_memory_is_refused(program):
    with pytest.raises(lanewise.InputError, match="bytes of local memory"):
        lanewise.run(program["blocks"], 1, 1, None, lanewise.LocalMemory(1 << 40), lanewise.LocalMemory(8))


def test_views_of_one_array_keep_each_other_s_writes():
    source = "kernel void k(global int *a, global int *b) { a[2 * get_global_id(0)] = A; b[2 * get_global_id(0)] = 2; }"
    array = np.zeros(8, np.int32)
    lanewise.run(lanewise.compile(source, ["-D", "A=1"])["k"], 4, 4, array, array[1:], max_instructions=np.int64(99))
    assert array.tolist() == [1, 2] * 4


def test_a_program_outlives_its_headers_even_when_it_is_rebuilt_for_large_groups(tmp_path):
    (tmp_path / "step.h").write_text("#define STEP 3")
    source = '#include "step.h"\nkernel void k(global int *a) { a[get_local_id(0)] = STEP * get_local_id(0); }'
    program = lanewise.compile(source, f"-I {tmp_path}")
    (tmp_path / "step.h").unlink()
    result = lanewise.run(program["k"], 512, 512, array := np.zeros(512, np.int32))
    assert np.array_equal(array, 3 * np.arange(512)) and result.lines[0].source.startswith("kernel void k")


def test_errors_can_cross_between_processes(program):
    with pytest.raises(lanewise.SimulationError) as fault:
        lanewise.run(program["scale"], 128, 64, floats(), floats(), 1)
    with pytest.raises(lanewise.BuildError) as build:
        lanewise.compile("kernel void k() { oops }")
    for error in (fault.value, build.value):
        assert str(pickle.loads(pickle.dumps(error))) == str(error)
