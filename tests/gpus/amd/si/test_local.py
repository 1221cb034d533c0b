"""Reads and writes of LDS."""

import numpy as np
import pytest

from lanewise.model.result import SimulationError
from tests.gpus.amd.si.harness import BYTES, CELLS, LANE, State, assert_same, each, execute
from tests.gpus.amd.si.operands import decoded


@each(
    {
        "ds_read_u8 v2, v0 offset:296": ("v2", "u8"),
        "ds_read_i8 v2, v0 offset:296": ("v2", "i8"),
        "ds_read_u16 v2, v0 offset:296": ("v2", "u16"),
        "ds_read_i16 v2, v0 offset:296": ("v2", "i16"),
        "ds_read_b32 v2, v0 offset:296": ("v2", "u32"),
        "ds_read_b32 v0, v0 offset:296": ("v0", "u32"),
        "ds_read_b64 v[0:1], v0 offset:296": ("v[0:1]", "u64"),
    },
    "code, result",
)
@pytest.mark.parametrize("cells", [LANE, CELLS, LANE * 0], ids=["in order", "scattered", "broadcast"])
def test_read(code, result, cells):
    register, kind = result
    size = int(kind[1:]) // 8
    before = State(v0=cells * size)
    value = decoded(kind, before.load("lds", cells * size + 296, size))
    assert_same(execute(code, before), before.copy().write(register, value))


@each(
    {
        "ds_write_b8 v0, v2 offset:296": 1,
        "ds_write_b16 v0, v2 offset:296": 2,
        "ds_write_b32 v0, v2 offset:296": 4,
        "ds_write_b64 v0, v[2:3] offset:296": 8,
    },
    "code, size",
)
@pytest.mark.parametrize("cells", [LANE, CELLS, LANE // 4], ids=["in order", "scattered", "last lane wins"])
def test_write(code, size, cells):
    before = State(v0=cells * size)
    assert_same(execute(code, before), before.copy().store("lds", cells * size + 296, before["v[2:3]"], size))


def pair_forms():
    for size, both, results, data in [
        (4, "v[0:1]", ("v0", "v1"), ("v4", "v6")),
        (8, "v[0:3]", ("v[0:1]", "v[2:3]"), ("v[4:5]", "v[8:9]")),
    ]:
        for spread, offsets, distances in [
            ("", "offset0:130 offset1:3", (130, 3)),
            ("st64", "offset0:3 offset1:1", (192, 64)),
        ]:
            bits, sources = f"b{8 * size}", ", ".join(data)
            yield f"ds_read2{spread}_{bits} {both}, v0 {offsets}", (size, distances, results, ())
            yield f"ds_write2{spread}_{bits} v0, {sources} {offsets}", (size, distances, (), data)
            yield f"ds_wrxchg2{spread}_rtn_{bits} {both}, v0, {sources} {offsets}", (size, distances, results, data)


@each(dict(pair_forms()), "code, form")
def test_the_offsets_of_a_pair_count_elements(code, form):
    size, distances, results, data = form
    before = State(v0=CELLS * size)
    expected = before.copy()
    for register, distance in zip(results, distances, strict=False):
        expected.write(register, before.load("lds", (CELLS + distance) * size, size))
    for register, distance in zip(data, distances, strict=False):
        expected.store("lds", (CELLS + distance) * size, before[register], size)
    assert_same(execute(code, before), expected)


@each("ds_read_b32 v1, v0; ds_write_b32 v0, v2")
def test_at_or_past_m0_reads_are_zero_and_writes_are_dropped(code):
    before, inside = State(v0=4 * LANE, m0=128), LANE < 32
    expected = before.copy().store("lds", 4 * LANE, before["v2"], where=before.active & inside)
    assert_same(execute(code, before), expected.write("v1", before.load("lds", 4 * LANE) * inside))


@each("ds_read_b64 v[2:3], v0")
def test_an_active_lane_past_the_allocation_is_a_fault(code):
    before = State(v0=np.where(LANE == 5, BYTES - 4, 0))
    execute(code, before.but(exec=~(1 << 5)))
    with pytest.raises(SimulationError, match=f"reads 8 bytes at offset {BYTES - 4} of local memory"):
        execute(code, before)


@each(
    {
        "ds_swizzle_b32 v0, v0 offset:swizzle(QUAD_PERM, 2, 0, 3, 3)": LANE // 4 * 4 + np.tile([2, 0, 3, 3], 16),
        "ds_swizzle_b32 v1, v0 offset:swizzle(SWAP, 16)": LANE ^ 16,
        "ds_swizzle_b32 v1, v0 offset:swizzle(REVERSE, 8)": LANE ^ 7,
        "ds_swizzle_b32 v1, v0 offset:swizzle(BROADCAST, 32, 5)": LANE // 32 * 32 + 5,
    },
    "code, source",
)
def test_swizzle_reads_another_lane_or_zero_if_that_is_inactive(code, source):
    before, destination = State(), code.split()[1].rstrip(",")
    assert_same(execute(code, before), before.copy().write(destination, (before["v0"] * before.active)[:, source]))


@pytest.mark.parametrize("number, kind", [(0, "u8"), (1, "u16"), (2, "u32"), (4, "i8"), (5, "i16")])
@each("v_mov_b32 v0, src_lds_direct")
def test_lds_direct_broadcasts_what_m0_names(code, number, kind):
    size = int(kind[1:]) // 8
    before = State(m0=number << 16 | 7 * size)
    assert_same(execute(code, before), before.copy().write("v0", decoded(kind, before.load("lds", 7 * size, size))))
