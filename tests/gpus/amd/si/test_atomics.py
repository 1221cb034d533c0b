"""Atomic operations on LDS and on buffers."""

import numpy as np
import pytest

from tests.gpus.amd.si.harness import CELLS, LANE, LANES, RESOURCE, State, assert_same, each, execute, unsigned
from tests.gpus.amd.si.operands import decoded, is_signalling, samples, width


def least(old, a):
    return np.where((a < old) | (old != old), a, old)


def greatest(old, a):
    return np.where((a > old) | (old != old), a, old)


def compare_and_store(old, compared, new):
    return np.where(old == compared, new, old)


# The name for LDS, the name for buffers, the kind of number, and the new content of memory.
OPERATIONS = [
    ("add_u", "add", "u", lambda old, a: old + a),
    ("sub_u", "sub", "u", lambda old, a: old - a),
    ("rsub_u", None, "u", lambda old, a: a - old),
    ("inc_u", "inc", "u", lambda old, a: np.where(old >= a, 0, old + 1)),
    ("dec_u", "dec", "u", lambda old, a: np.where((old == 0) | (old > a), a, old - 1)),
    ("min_i", "smin", "i", least),
    ("min_u", "umin", "u", least),
    ("min_f", "fmin", "f", least),
    ("max_i", "smax", "i", greatest),
    ("max_u", "umax", "u", greatest),
    ("max_f", "fmax", "f", greatest),
    ("and_b", "and", "u", lambda old, a: old & a),
    ("or_b", "or", "u", lambda old, a: old | a),
    ("xor_b", "xor", "u", lambda old, a: old ^ a),
    ("wrxchg_b", "swap", "u", lambda old, a: a),
    ("mskor_b", None, "u", lambda old, cleared, added: old & ~cleared | added),
    ("cmpst_b", "cmpswap", "u", compare_and_store),
    ("cmpst_f", "fcmpswap", "f", compare_and_store),
]


def registers(first, bits):
    return f"v{first}" if bits == 32 else f"v[{first}:{first + bits // 32 - 1}]"


def forms(local_name, buffer_name, letter, update, bits):
    """Each is its code, and then its space, type, update, sources and result. A source may be an LDS offset."""
    kind, (stem, suffix) = f"{letter}{bits}", f"{local_name}{bits}".split("_")
    result, sources = registers(6, bits), [registers(2, bits), registers(2 + bits // 32, bits)]
    sources = sources[: update.__code__.co_argcount - 1]
    operands = f"v0, {', '.join(sources)} offset:8"
    yield f"ds_{stem}_rtn_{suffix} {result}, {operands}", ("lds", kind, update, sources, result)
    if stem != "wrxchg":
        yield f"ds_{stem}_{suffix} {operands}", ("lds", kind, update, sources, None)
    if len(sources) == 1:
        yield f"ds_{stem.replace('wrxchg', 'write')}_src2_{suffix} v1 offset:256", ("lds", kind, update, [1024], None)
    if buffer_name:  # The new value comes first here, and the compared one second.
        code = f"buffer_atomic_{buffer_name}{'_x2' * (bits == 64)} {registers(2, bits * len(sources))}, v0, {RESOURCE}"
        yield f"{code}, 0 offen offset:8 glc", ("memory", kind, update, sources[::-1], sources[0])
        if buffer_name in ("add", "cmpswap"):
            yield f"{code}, 0 offen offset:8", ("memory", kind, update, sources[::-1], None)


def is_specified(old, a, *others):
    """No document says which of two zeros or two NaNs a minimum takes, or what it does with one that signals."""
    if old.dtype.kind != "f" or others:
        return True
    return ~((old == 0) & (a == 0) | np.isnan(old) & np.isnan(a) | is_signalling(old) | is_signalling(a))


@each({code: form for row in OPERATIONS for bits in (32, 64) for code, form in forms(*row, bits)}, "code, form")
def test_value(code, form):
    space, kind, update, sources, result = form
    size = width(kind) // 8
    address = 8 + CELLS * size
    before = State(64, v0=address - 8, v1=address)
    operands = samples([kind] * (1 + len(sources)), (len(before), LANES))
    before.store(space, address, operands[0], size, where=True)
    for source, value in zip(sources, operands[1:], strict=True):
        if isinstance(source, str):
            before[source] = value
        else:
            before.store(space, address + source, value, size, where=True)

    after, values = execute(code, before), [decoded(kind, bits) for bits in operands]
    new = np.where(is_specified(*values), unsigned(update(*values)), after.load(space, address, size))
    expected = before.copy().store(space, address, new, size)
    assert_same(after, expected.write(result, operands[0]) if result else expected)


@each(
    {"ds_add_rtn_u32 v2, v0, v2": "lds", f"buffer_atomic_add v2, v0, {RESOURCE}, 0 offen glc": "memory"}, "code, space"
)
def test_lanes_that_share_an_address_take_turns_in_order(code, space):
    before = State(v0=LANE % 3 * 4)
    expected = before.copy()
    for lane in LANE:
        turn, old = before.active & (lane == LANE), expected.load(space, before["v0"])
        expected.store(space, before["v0"], old + before["v2"], where=turn)
        expected["v2"] = np.where(turn, old, expected["v2"])
    assert_same(execute(code, before), expected)


@each(f"buffer_atomic_add v2, v0, {RESOURCE}, 0 offen glc")
def test_an_atomic_out_of_range_gives_zero_and_changes_nothing(code):
    before = State(v0=4 * LANE, s30=128)
    old, inside = before.load("memory", 4 * LANE), LANE < 32
    expected = before.copy().store("memory", 4 * LANE, old + before["v2"], where=before.active & inside)
    assert_same(execute(code, before), expected.write("v2", old * inside))


@pytest.mark.parametrize("distance", [256, -256])
@each("ds_write_src2_b32 v0 offset:0x8000")
def test_src2_can_take_its_distance_from_the_top_of_the_address(code, distance):
    address = 4 * LANE + 1024
    before = State(v0=distance // 4 << 17 | address)
    assert_same(execute(code, before), before.copy().store("lds", address, before.load("lds", address + distance)))


@each("ds_write_src2_b32 v0 offset:0x7fc0")
def test_the_distance_of_src2_is_signed(code):
    address = 4 * LANE + 1024
    before = State(v0=address)
    assert_same(execute(code, before), before.copy().store("lds", address, before.load("lds", address - 256)))


@each({"ds_append v1 offset:8": 1, "ds_consume v1 offset:8": -1}, "code, sign")
def test_a_counter_at_m0_moves_by_the_number_of_active_lanes(code, sign):
    before = State(m0=100)
    old = before.load("lds", 108)
    expected = before.copy().store("lds", 108, old.astype(int) + sign * before.active.sum(axis=1, keepdims=True))
    assert_same(execute(code, before), expected.write("v1", old))


@each({"ds_add_u32 v0, v2": "lds", f"buffer_atomic_add v2, v0, {RESOURCE}, 0 offen": "memory"}, "code, space")
def test_an_atomic_drops_the_low_bits_of_its_address(code, space):
    before = State(v0=4 * CELLS + LANE % 4)
    expected = before.copy().store(space, 4 * CELLS, before.load(space, 4 * CELLS) + before["v2"])
    assert_same(execute(code, before), expected)
