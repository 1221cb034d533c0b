"""Arrays that overlap are one memory to a kernel, or are refused."""

import pickle

import numpy as np
import pytest

import lanewise
from lanewise.system.arguments import Values
from lanewise.system.pointers import follows_stored_pointers, stores_pointers

SOURCE = """
kernel void both(global int *a, global int *b, int i, int j) { a[i] += 1; b[j] += 10; }
kernel void bytes(global uchar *a, global uchar *b) { a[3] += 1; b[0] += 10; }
kernel void sum(global const int *a, global const int *b, global int *out) {
    size_t i = get_global_id(0);
    out[i] = a[i] + b[i];
}
kernel void relay(global int *a, global int *b, global int *out) { a[1] = 5; *out = b[0]; }
"""
PAIRS = {
    "aligned": lambda x: (x[2:], x[2:4]),
    "misaligned": lambda x: (x[1:], x[1:3]),
    "staggered": lambda x: (x[3:9], x[:6]),
    "strided": lambda x: (x[4::2], x[:12:2]),
    "reversed": lambda x: (x[9::-1], x[::-1]),
    "columns": lambda x: (x.reshape(4, 4)[1:, :3], x.reshape(4, 4)[:3, :3]),
    "big-endian": lambda x: (x.view(">i4")[1:], x.view(">i4")[:5]),
}
WAYS = {
    "run": lanewise.run,
    "time": lanewise.time,
    "check": lanewise.check,
    "sample": lambda *given: lanewise.time(*given, sample=True),
    "cpu": lambda *given: lanewise.run(*given, device="cpu"),
    "fused": lambda *given: lanewise.time(*given, device="fused", machine="apu"),
}


@pytest.fixture(scope="module")
def program():
    return lanewise.compile(SOURCE)


def common_element(pair):
    a, b = (view.ravel().tolist() for view in pair(np.arange(16, dtype=np.int32)))
    return next((i, b.index(value)) for i, value in enumerate(a) if value in b)


@pytest.mark.parametrize(
    ("way", "pair"),
    [
        *(("run", pair) for pair in PAIRS),
        *((way, "staggered") for way in ("time", "check", "sample", "cpu")),
        ("cpu", "aligned"),
        pytest.param("fused", "strided", marks=pytest.mark.thorough),
    ],
)
def test_a_write_through_one_view_shows_in_the_other(program, way, pair):
    (i, j), given, expected = common_element(PAIRS[pair]), np.zeros(16, np.int32), np.zeros(16, np.int32)
    a, b = PAIRS[pair](expected)
    a.flat[i] += 1
    b.flat[j] += 10
    assert not WAYS[way](program["both"], 1, 1, *PAIRS[pair](given), i, j).findings
    assert given.tolist() == expected.tolist()


def test_views_may_start_at_any_byte(program):
    array = np.zeros(9, np.uint8)
    lanewise.run(program["bytes"], 1, 1, array[2:], array[5:6])
    assert array.tolist() == [0] * 5 + [11, 0, 0, 0]


@pytest.mark.parametrize(
    "pair",
    [
        lambda x: (x, x[::2]),
        lambda x: (x, x.reshape(4, 4).T),
        lambda x: (x, x.view(">i4")),
        lambda x: (np.lib.stride_tricks.as_strided(x, (4,), (0,)), np.zeros(1, np.int32)),
    ],
)
def test_views_that_no_pointers_can_stand_for_are_refused_if_they_may_be_written(program, pair):
    with pytest.raises(lanewise.InputError, match=r"argument 1 \(a\).* share memory"):
        lanewise.run(program["both"], 1, 1, *pair(np.zeros(16, np.int32)), 0, 0)
    a, b = pair(np.arange(16, dtype=np.int32))
    lanewise.run(program["sum"], 1, 1, a, b, out := np.ones(1, np.int32))
    assert out[0] == 0


def test_interleaved_views_share_nothing(program):
    array = np.zeros(4, np.int32)
    lanewise.run(program["both"], 1, 1, array[::2], array[1::2], 1, 0)
    assert array.tolist() == [0, 10, 1, 0]


def test_what_is_written_through_one_view_is_initialised_in_the_other(program):
    array, out = np.zeros(4, np.int32), np.zeros(1, np.int32)
    a, b, later = map(lanewise.Uninitialized, (array, array[1:], array[2:]))
    assert not lanewise.check(program["relay"], 1, 1, a, b, out).findings and out[0] == 5
    assert [each.kind for each in lanewise.check(program["relay"], 1, 1, a, later, out).findings] == ["uninitialized"]


def test_overlapping_views_share_their_cache_lines(program):
    array, out = np.zeros(16385, np.int32), np.zeros(16384, np.int32)
    apart = lanewise.time(program["sum"], 16384, 256, array[:-1], array[1:].copy(), out).dram_read_bytes
    together = lanewise.time(program["sum"], 16384, 256, array[:-1], array[1:], out).dram_read_bytes
    assert apart - together == pytest.approx(65536, abs=128)


@pytest.mark.parametrize("way", ["run", "time"])
def test_a_plugin_is_told_of_a_view_that_holds_the_address(program, way):
    class Names(set):
        def on_access(self, access):
            self.add((access.buffer, *access.offsets))

    array, names = np.zeros(16, np.int32), Names()
    WAYS[way](program["both"], 1, 1, array, array[2:4], 9, 1, plugins=[names])
    assert names == {("a", 36), ("b", 4)}


@pytest.mark.parametrize("pair", PAIRS)
def test_views_still_overlap_when_a_sweep_has_sent_them_off(program, pair):
    (i, j), array = common_element(PAIRS[pair]), np.arange(16, dtype=np.int32)
    a, b = PAIRS[pair](array)
    sent = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(Values((a, b, i, j))))))
    assert np.array_equal(sent[0], a) and np.array_equal(sent[1], b)
    lanewise.run(program["both"], 1, 1, *sent)
    assert sent[0].flat[i] == sent[1].flat[j] == a.flat[i] + 11
    assert sent.overlaps == Values((a, b)).overlaps != Values((a, b.copy())).overlaps


def test_only_kernels_that_let_a_pointer_out_of_sight_count_as_storing_or_following_one(program):
    def habits(body):
        kernel = lanewise.compile(f"typedef global int *P; kernel void k(P a, global ulong *b) {{ {body} }}")["k"]
        return stores_pointers(kernel), follows_stored_pointers(kernel)

    assert habits("P p = a + 1; for (; p < a + 9; p++) atomic_add(p, vload2(0, a).x);") == (False, False)
    assert habits("*(global P *)b = a;") == (True, False)
    assert habits("**(global P *)b = 1;") == (False, True)
    assert habits("P p = a; *b = *(ulong *)&p; *(ulong *)&p = b[1]; *p = 1;") == (True, True)
