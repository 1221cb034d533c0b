from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanewise.memory.space import DeviceMemory
from lanewise.model.errors import InputError
from tests.memory.resident import staying_small

IN_A_PROGRAM = 0x7F12_3456_7000
sizes = st.sampled_from([1, 64, 65, 4096, 1 << 16, 70_000, 300 << 20, (2 << 30) + 1, 9 << 30])


@settings(max_examples=30)
@given(st.lists(st.tuples(sizes, st.booleans(), st.integers(0, 12)), max_size=8), st.booleans())
def test_live_allocations_keep_their_addresses_and_bytes_and_never_overlap(steps, is_crowded):
    memory, live = DeviceMemory(), []
    with patch("lanewise.memory.space.UNCROWDED", 0 if is_crowded else 100):
        for mark, (size, is_placed, victim) in enumerate(steps, 1):
            made = memory.allocate(size, at=IN_A_PROGRAM + mark * (10 << 30) if is_placed else None)
            assert made.address % 256 == 0 and (made.data[0], made.data[-1]) == (0, 0)
            made.data[0] = made.data[-1] = mark
            live.append((made.address, size, mark))
            if victim < len(live):
                memory.free(address := live.pop(victim)[0])
                assert memory.find(address) is None
    assert all(address + size <= following for (address, size, _), (following, _, _) in pairwise(sorted(live)))
    assert memory.available == DeviceMemory().available - sum(size for _, size, _ in live)
    for address, size, mark in live:
        for found in map(memory.find, (address, address + size // 2, address + size - 1)):
            assert (found.address, found.size, found.data[0], found.data[-1]) == (address, size, mark, mark)
        assert memory.find(address - 1) is memory.find(address + size) is None
        assert memory.nearest(address + size + 100).address == memory.nearest(address - 100).address == address


def test_placed_allocations_may_be_neighbours_but_share_no_page():
    memory = DeviceMemory()
    first, second = (memory.allocate(5000, at=IN_A_PROGRAM + offset) for offset in (0, 8192))
    assert (first.address, second.address) == (IN_A_PROGRAM, IN_A_PROGRAM + 8192)
    with pytest.raises(InputError, match="those addresses are in use"):
        memory.allocate(8, at=IN_A_PROGRAM + 4096)
    memory.free(first.address)
    assert memory.allocate(8, at=IN_A_PROGRAM + 4096).address == IN_A_PROGRAM + 4096


@pytest.mark.parametrize("is_checked", [False, True])
def test_mistakes_are_named(is_checked):
    memory = DeviceMemory(capacity=1000)
    memory.is_checked = is_checked
    made = memory.allocate(600, "the table")
    for mistake, message in (
        (lambda: memory.allocate(401), "401 bytes cannot be allocated, since the device has 400 left"),
        (lambda: memory.allocate(-1), "cannot be allocated"),
        (lambda: memory.allocate(8, at=4096), "cannot be allocated at 0x1000. Choose addresses from"),
        (lambda: memory.free(made.address + 4), "No allocation starts at"),
        (lambda: made.write(598, np.int32(0)), "4 bytes at offset 598 are not within the 600 of the table"),
    ):
        with pytest.raises(InputError, match=message):
            mistake()
    memory.free(made.address)
    with pytest.raises(InputError, match="has been freed already" if is_checked else "No allocation starts at"):
        memory.free(made.address)


def test_shadows_cost_only_the_pages_that_are_written_and_share_none_of_them():
    memory = DeviceMemory()
    memory.is_checked = True
    with staying_small():
        written, *others = (memory.allocate(size) for size in (5 << 30, *[8 << 20] * 50))
        written.write(1, np.uint8([7]))
    assert written.undefined[:3].tolist() == [0xFF, 0, 0xFF]
    assert (written.undefined[1 :: 4 << 20][1:] == 0xFF).all() and all(each.undefined[1] == 0xFF for each in others)
