"""Untyped buffer instructions, how they form addresses, and scalar loads."""

import numpy as np
import pytest

from lanewise.model.result import SimulationError
from tests.gpus.amd.si.harness import (
    BYTES,
    CELLS,
    LANE,
    PRIVATE_BYTES,
    RESOURCE,
    SCRATCH,
    State,
    assert_same,
    each,
    execute,
)
from tests.gpus.amd.si.operands import decoded

SWIZZLED, ADD_LANE = 1 << 31, 1 << 23

# The registers of an instruction, the type of each, and how many there are.
LOADS = {
    "ubyte v0": ("u8", 1), "sbyte v0": ("i8", 1), "ushort v0": ("u16", 1), "sshort v0": ("i16", 1),
    "dword v0": ("u32", 1), "dwordx2 v[0:1]": ("u32", 2), "dwordx3 v[0:2]": ("u32", 3), "dwordx4 v[0:3]": ("u32", 4),
}  # fmt: skip
STORES = {"byte v0": ("u8", 1), "short v0": ("u16", 1)} | {
    name: form for name, form in LOADS.items() if "dword" in name
}
patterns = pytest.mark.parametrize(
    "cells, shift",
    [(LANE, 0), (CELLS, 0), (LANE // 64, 0), (LANE, 1)],
    ids=["in order", "scattered", "one", "unaligned"],
)


def loaded(before, address, kind="u32", count=1, inside=True):
    expected = before.copy()
    for word, is_inside in enumerate(np.broadcast_to(inside, (count, 64))):
        bits = before.load("memory", (address + 4 * word) * is_inside, int(kind[1:]) // 8)
        expected.write(f"v{word}", decoded(kind, bits) * is_inside)
    return expected


def stored(before, address, kind="u32", count=1, inside=True):
    expected = before.copy()
    for word, is_inside in enumerate(np.broadcast_to(inside, (count, 64))):
        expected.store("memory", address + 4 * word, before[f"v{word}"], int(kind[1:]) // 8, before.active & is_inside)
    return expected


@patterns
@each(
    {f"buffer_load_{name}, v[2:3], {RESOURCE}, s0 addr64 offset:40": (loaded, *form) for name, form in LOADS.items()}
    | {
        f"buffer_store_{name}, v[2:3], {RESOURCE}, s0 addr64 offset:40": (stored, *form)
        for name, form in STORES.items()
    },
    "code, form",
)
def test_addr64_adds_everything_and_checks_no_range(code, form, cells, shift):
    effect, kind, count = form
    position, far = cells * int(kind[1:]) // 8 * count + shift, 0x1234_FFFF_FF00
    before = State(s0=200, s30=0).update({"s[28:29]": far, "v[2:3]": position - far})
    assert_same(execute(code, before), effect(before, position + 240, kind, count))


def both_ways(operands):
    return {f"buffer_load_dwordx2 v[0:1], {operands}": loaded, f"buffer_store_dwordx2 v[0:1], {operands}": stored}


@each(both_ways(f"off, {RESOURCE}, 64 offset:12"), "code, effect")
def test_without_a_register_every_lane_has_one_address(code, effect):
    before = State()
    assert_same(execute(code, before), effect(before, 76 + 0 * LANE, count=2))


@each(both_ways(f"v4, {RESOURCE}, s0 offen offset:12"), "code, effect")
def test_each_word_of_a_raw_buffer_is_checked_against_its_size(code, effect):
    before, address = State(v4=8 * CELLS, s0=100, s30=300), 8 * CELLS + 112
    assert_same(execute(code, before), effect(before, address, count=2, inside=[address < 300, address + 4 < 300]))


@each(both_ways(f"v4, {RESOURCE}, 0 offen offset:600"), "code, effect")
def test_the_two_offsets_wrap_at_32_bits(code, effect):
    before = State(v4=-8 * CELLS)
    assert_same(execute(code, before), effect(before, 600 - 8 * CELLS, count=2))


@each(both_ways(f"v[4:5], {RESOURCE}, 0 addr64"), "code, effect")
def test_addresses_wrap_at_48_bits(code, effect):
    before = State().update({"v[4:5]": 2**48 + 8 * CELLS})
    assert_same(execute(code, before), effect(before, 8 * CELLS, count=2))


@each(both_ways(f"v4, {RESOURCE}, s0 idxen offset:12"), "code, effect")
def test_an_index_counts_records_and_is_checked_against_their_number(code, effect):
    before = State(v4=CELLS, s0=100, s29=24 << 16, s30=50)
    assert_same(execute(code, before), effect(before, 24 * CELLS + 112, count=2, inside=CELLS < 50))


@each(both_ways(f"v[4:5], {RESOURCE}, s0 idxen offen offset:4"), "code, effect")
def test_an_offset_is_checked_against_the_stride(code, effect):
    offset = LANE % 5 * 4 + 4
    before = State(v4=CELLS, v5=offset - 4, s0=100, s29=20 << 16, s30=64)
    expected = effect(before, 20 * CELLS + offset + 100, count=2, inside=[offset < 20, offset + 4 < 20])
    assert_same(execute(code, before), expected)


@each(both_ways(f"v4, {RESOURCE}, 0 idxen"), "code, effect")
def test_the_resource_can_add_the_lane_to_the_index(code, effect):
    before = State(v4=3, s29=8 << 16, s30=60, s31=ADD_LANE | 0x20000)
    assert_same(execute(code, before), effect(before, 8 * (LANE + 3), count=2, inside=LANE + 3 < 60))


@pytest.mark.parametrize("element, group", [(4, 8), (4, 64), (8, 16), (16, 32)])
@each(both_ways(f"v[4:5], {RESOURCE}, 16 idxen offen"), "code, effect")
def test_swizzling_interleaves_the_elements_of_a_group_of_records(code, effect, element, group):
    layout = (element.bit_length() - 2) << 19 | (group.bit_length() - 4) << 21 | 0x20000
    index, offset = CELLS % 32, CELLS // 32 * 16 + LANE % 2 * 8
    before = State(v4=index, v5=offset, s29=SWIZZLED | 32 << 16, s30=32, s31=layout)
    # Memory is indexed by group, element, record within the group and byte within the element.
    addresses = 16 + np.arange(64 * 32).reshape(-1, 32 // element, group, element)
    expected = before.copy()
    for word, at in (("v0", offset), ("v1", offset + 4)):
        address = addresses[index // group, at // element, index % group, at % element]
        if effect is loaded:
            expected.write(word, before.load("memory", address))
        else:
            expected.store("memory", address, before[word])
    assert_same(execute(code, before), expected)


@each(
    {
        f"buffer_load_{name} v1, {RESOURCE}, 0 offen offset:8 lds": kind
        for name, kind in [("dword", "u32"), ("sbyte", "i8"), ("ushort", "u16")]
    },
    "code, kind",
)
def test_a_load_to_lds_puts_a_word_for_each_lane_at_m0_plus_the_offset(code, kind):
    before = State(v1=4 * CELLS, m0=400)
    value = decoded(kind, before.load("memory", 4 * CELLS + 8, int(kind[1:]) // 8))
    assert_same(execute(code, before), before.copy().store("lds", 408 + 4 * LANE, value))


@each(f"buffer_load_dwordx2 v[0:2], v4, {RESOURCE}, 0 offen glc slc tfe")
def test_tfe_reports_in_one_more_register_that_the_memory_was_there(code):
    before = State(v4=8 * CELLS)
    assert_same(execute(code, before), loaded(before, 8 * CELLS, count=2).write("v2", 0))


@each(f"buffer_load_dword v0, v[2:3], {RESOURCE}, 0 addr64")
def test_an_active_lane_outside_every_buffer_is_a_fault(code):
    before = State(1).update({"v[2:3]": np.where(LANE == 5, BYTES, 0)})
    execute(code, before.but(exec=~(1 << 5)))
    with pytest.raises(SimulationError, match=r"work-item \(5, 0, 0\) reads 4 bytes at offset \d+ of buffer 'state'"):
        execute(code, before.but(exec=-1))


@each(f"""
    buffer_store_dwordx2 v[0:1], v4, {SCRATCH}, 0 offen
    buffer_store_byte v2, v4, {SCRATCH}, 0 offen offset:5
    buffer_load_dwordx2 v[6:7], v4, {SCRATCH}, 0 offen
""")
def test_each_lane_has_its_own_scratch(code):
    before = State(v4=LANE % 3 * 4)
    expected = before.copy().write("v6", before["v0"]).write("v7", before["v1"] & 0xFFFF00FF | before["v2"] % 256 << 8)
    assert_same(execute(code, before), expected)


@each(f"buffer_store_dword v0, off, {SCRATCH}, 0 offset:{PRIVATE_BYTES}")
def test_scratch_past_the_allocation_is_a_fault(code):
    with pytest.raises(SimulationError, match=f"offset {PRIVATE_BYTES} of its private memory"):
        execute(code, State())


def scalar_loaded(before, address, count, size=BYTES):
    places = [address + 4 * word for word in range(count)]
    return before.but(**{f"s{word}": before.load("memory", at) * (at < size) for word, at in enumerate(places)})


@each(
    {
        f"s_{kind}_dword{f'x{count}' * (count > 1)} s[0:{count - 1}], {base}, 0xff": count
        for kind, base in [("load", "s[28:29]"), ("buffer_load", RESOURCE)]
        for count in (1, 2, 4, 8, 16)
    },
    "code, count",
)
def test_the_constant_offset_of_a_scalar_load_counts_words(code, count):
    before = State()
    assert_same(execute(code, before), scalar_loaded(before, 4 * 0xFF, count))


@each(["s_load_dwordx2 s[0:1], s[28:29], s1", f"s_buffer_load_dwordx2 s[0:1], {RESOURCE}, s1"])
def test_the_register_offset_of_a_scalar_load_counts_bytes_and_is_rounded_down(code):
    before = State(s1=103)
    assert_same(execute(code, before), scalar_loaded(before, 100, 2))


@pytest.mark.parametrize("stride, records", [(0, 48), (16, 3)])
@each(f"s_buffer_load_dwordx4 s[0:3], {RESOURCE}, 10")
def test_a_scalar_load_reads_zeros_past_the_end_of_its_buffer(code, stride, records):
    before = State(s29=stride << 16, s30=records)
    assert_same(execute(code, before), scalar_loaded(before, 40, 4, size=48))
