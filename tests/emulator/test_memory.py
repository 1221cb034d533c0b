"""Addresses of every shape reach the right bytes, and a wild one is reported without harm."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lanewise

SOURCE = """\
#define COPY(T) kernel void copy_##T(global T *to, global const T *from, global int *where, global int *back) \
  { int i = get_global_id(0); if (where[i] != INT_MIN) to[back[i]] = from[where[i]]; }
COPY(uchar) COPY(ushort) COPY(uint) COPY(ulong) COPY(uint4)
kernel void either(global int *out, global int *a, global int *b)
{
    int i = get_global_id(0);
    out[i] = (i % 3 ? a : b)[i];
}
kernel void store(global int *out, int shift)
{
    out[(int)get_global_id(0) + shift] = 1;
}
kernel void far(global int *out, ulong address)
{
    *out = *(global int *)address;
}
kernel void in_local(global int *out, int at)
{
    volatile local int block[16];
    block[at] = 1;
}
kernel void in_private(global int *out, int at)
{
    volatile int mine[100];
    mine[at] = 1;
}
kernel void count(global int *counters, int at)
{
    atomic_inc(counters + at);
}
kernel void narrow(global int *out, constant uchar *flag)
{
    *out = *(constant uchar *)((ulong)flag & ~3ul);
}
kernel void last_of_grid(global int *out)
{
    out[get_global_id(0) == 9 && get_global_id(1) == 5 && get_global_id(2) == 3] = 1;
}
"""
SKIP = -(2**31)
LAUNCHERS = pytest.mark.parametrize("launch", [lanewise.run, lanewise.time])


@pytest.fixture(scope="module")
def program():
    return lanewise.compile(SOURCE)


def fault(launch, *arguments, **options):
    with pytest.raises(lanewise.SimulationError) as raised:
        launch(*arguments, **options)
    assert raised.value.result.findings
    return raised.value


regular = st.builds(lambda start, step: start + step * np.arange(64), st.integers(200, 300), st.integers(-3, 3))
scattered = st.integers(0, 2**32).map(lambda seed: np.random.default_rng(seed).permutation(512)[:64])
masks = st.sampled_from([2**64 - 1, 1, 2**63, 2**32 - 1, 0x5555555555555555]) | st.integers(0, 2**64 - 1)


@pytest.mark.parametrize("name, size", [("uchar", 1), ("ushort", 2), ("uint", 4), ("ulong", 8), ("uint4", 16)])
@given(where=regular | scattered, back=regular | scattered, mask=masks)
def test_any_pattern_of_addresses_and_lanes_copies_as_numpy_does(program, name, size, where, back, mask):
    active = np.array([mask >> lane & 1 for lane in range(64)], bool)
    source = np.random.default_rng(0).integers(1, 256, (512, size), np.uint8)
    target, expected = np.zeros_like(source), np.zeros_like(source)
    expected[back[active]] = source[where[active]]  # of lanes with the same address, the last wins
    indexes = np.where(active, where, SKIP).astype(np.int32), back.astype(np.int32)
    lanewise.run(program[f"copy_{name}"], 64, 64, target, source, *indexes)
    assert np.array_equal(target, expected)


def test_one_instruction_can_touch_two_buffers(program):
    out, a, b = np.zeros(64, np.int32), np.arange(64, dtype=np.int32), -np.arange(64, dtype=np.int32)
    lanewise.run(program["either"], 64, 64, out, a, b)
    assert np.array_equal(out, np.where(np.arange(64) % 3, a, b))


@LAUNCHERS
@pytest.mark.parametrize("shift, item, offset", [(1, 63, 256), (-1, 0, -4), (2**31 - 200, 0, 2**33 - 800)])
def test_an_overrun_names_the_work_item_the_buffer_and_the_line(program, launch, shift, item, offset):
    whole = np.zeros(256, np.int32)
    error = fault(launch, program["store"], 64, 64, whole[64:128], shift)
    assert str(error).splitlines()[:2] == [
        f"input.cl:10: kernel store: work-item ({item}, 0, 0) writes 4 bytes at offset {offset} of buffer 'out', "
        "which has 256 bytes.",
        "    out[(int)get_global_id(0) + shift] = 1;",
    ]
    assert [(finding.kind, finding.line) for finding in error.result.findings] == [("out-of-bounds", 10)]
    assert not whole[:64].any() and not whole[128:].any()


@given(st.integers(0, 2**64 - 1) | st.integers(0, 2**37))
def test_no_address_can_reach_the_host(program, address):
    try:
        result = lanewise.run(program["far"], 1, 1, np.zeros(1, np.int32), address)
    except lanewise.SimulationError as error:
        result = error.result
    assert result.findings or 0 < address % 2**32 - 2**30 < 2**20  # where the launch's own buffers start


@pytest.mark.parametrize(
    "kernel, argument, words",
    [
        ("far", 0, "reads 4 bytes at address 0x0, through a null pointer"),
        ("far", 0xABCD << 32, "at address 0xabcd00000000, which is in no buffer"),
        ("in_local", 16, "writes 4 bytes at offset 64 of local memory, which has 64 bytes"),
        ("in_local", -1, "at offset -4 of local memory"),
        ("in_private", 1000, "writes 4 bytes at offset 4000 of its private memory"),
        ("in_private", -2, "at offset -8 of its private memory"),
        ("count", 1, "atomically updates 4 bytes at offset 4 of buffer 'counters', which has 4 bytes"),
    ],
)
def test_each_kind_of_memory_has_its_own_words(program, kernel, argument, words):
    assert words in str(fault(lanewise.run, program[kernel], 64, 64, np.zeros(1, np.int32), argument))


@LAUNCHERS
def test_an_overrun_within_a_page_is_left_out_and_counted(program, launch):
    source, target = np.arange(1, 41, dtype=np.uint32), np.full(64, 99, np.uint32)
    lanes = np.arange(64, dtype=np.int32)
    result = fault(launch, program["copy_uint"], 64, 64, target, source, lanes - 4, lanes).result
    assert target.tolist() == [0] * 4 + source.tolist() + [0] * 20
    assert (result.outcome, [finding.count for finding in result.findings]) == ("finished", [24])


@pytest.mark.parametrize("source_words, target_words", [(254, 256), (256, 253)])
def test_a_wide_access_across_the_end_keeps_the_words_that_are_inside(program, source_words, target_words):
    source, whole = np.arange(1, source_words + 1, dtype=np.uint32), np.full(256, 999, np.uint32)
    lanes = np.arange(64, dtype=np.int32)
    fault(lanewise.run, program["copy_uint4"], 64, 64, whole[:target_words], source, lanes, lanes)
    assert whole.tolist() == [*source, 0, 0][:target_words] + [999] * (256 - target_words)


@LAUNCHERS
@pytest.mark.parametrize("shift, outcome", [(1024, "finished"), (1025, "fault"), (-1024, "finished"), (-1025, "fault")])
def test_an_overrun_of_more_than_a_page_ends_the_launch(program, launch, shift, outcome):
    assert fault(launch, program["store"], 1, 1, np.zeros(1, np.int32), shift).result.outcome == outcome


def test_a_read_only_array_is_not_written(program):
    out = np.zeros(64, np.int32)
    out.flags.writeable = False
    (finding,) = fault(lanewise.run, program["store"], 64, 64, out, 0).result.findings
    assert finding.kind == "access-violation" and "buffer 'out', which is read-only" in finding.message
    assert not out.any()


def test_a_load_that_the_compiler_widens_is_no_overrun(program):
    out = np.zeros(1, np.int32)
    result = lanewise.run(program["narrow"], 1, 1, out, np.array([7], np.uint8))
    assert out[0] == 7 and "buffer_load_ubyte" not in result.opcodes


def test_the_work_item_is_named_in_three_dimensions(program):
    assert "work-item (9, 5, 3)" in str(
        fault(lanewise.run, program["last_of_grid"], (16, 8, 4), (8, 4, 2), np.zeros(1, np.int32))
    )


def test_threads_report_the_first_faulty_work_group(program):
    for _ in range(20):
        error = fault(lanewise.run, program["store"], 1 << 18, 64, np.zeros(1 << 17, np.int32), 0, threads=4)
        near, far = error.result.findings
        assert f"work-item ({1 << 17}, 0, 0)" in near.message and near.count == 1024
        assert f"work-item ({(1 << 17) + 1024}, 0, 0)" in far.message
