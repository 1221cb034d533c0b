"""Which bytes a checked launch touches, and the buffers that it reaches through stored pointers."""

from functools import cache

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import lanewise
from lanewise.checks.coverage import Coverage
from lanewise.model.launch import Pointer
from tests.checks.cases import check, device

SOURCE = """
kernel void spread(global const int *from, global char *to, global int *count, global int *unused)
{
    int i = get_global_id(0);
    to[8 * i + 1] = from[i + 2];
    atomic_inc(count + 1);
}
kernel void keep(global ulong *table, global int *data) { table[0] = (ulong)data; }
kernel void keep_in_union(global ulong *table, global int *data)
{
    union { global int *pointer; ulong number; } both = {data};
    table[0] = both.number;
}
kernel void bump(global ulong *table) { ((global int *)table[0])[get_global_id(0)] += 5; }
"""


@cache
def program():
    return lanewise.compile(SOURCE)


def lasting(values):
    return Pointer(device().memory.map(values, "a buffer", writable=True))


@given(st.lists(st.tuples(st.integers(4000, 4200) | st.integers(0, 20_000), st.integers(1, 128))))
def test_coverage_is_the_union_of_its_ranges(ranges):
    coverage, covered = Coverage(), np.zeros(20_200, bool)
    for start, size in ranges:
        coverage.add(start, size)
        covered[start : start + size] = True
    assert list(coverage.edges()) == np.flatnonzero(np.diff(covered, prepend=False)).tolist()


def test_a_launch_says_which_bytes_it_read_and_wrote():
    assert check(program()["spread"], 3, 3, *(np.zeros(8, np.int32) for _ in range(4))) == []
    assert [(each.parameter, each.read.tolist(), each.written.tolist()) for each in device().touched] == [
        (0, [[8, 20]], []),
        (1, [], [[1, 2], [9, 10], [17, 18]]),
        (2, [[4, 8]], [[4, 8]]),
    ]


def test_a_later_launch_goes_through_a_stored_pointer():
    for keep in ("keep", "keep_in_union"):
        table, data = lasting(np.zeros(1, np.uint64)), lasting(values := np.arange(4, dtype=np.int32))
        assert check(program()[keep], 1, 1, table, data) == []
        assert check(program()["bump"], 3, 1, table) == []
        assert values.tolist() == [5, 6, 7, 3]
        reached = device().touched[-1]
        assert np.shares_memory(reached.buffer.data, values)
        assert (reached.parameter, reached.written.tolist()) == (None, [[0, 12]])


def test_accesses_through_a_stored_pointer_are_checked():
    device().memory.is_checked = True
    table, data = lasting(np.zeros(1, np.uint64)), device().memory.allocate(8)
    data.write(0, np.int32(0))
    check(program()["keep"], 1, 1, table, Pointer(data.address))
    causes = {finding.cause for finding in check(program()["bump"], 3, 1, table)}
    assert causes == {"uninitialized-store", "outside"}
