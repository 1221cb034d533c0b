import random

import pytest

from lanewise.memory.allocation import Allocation
from lanewise.memory.host import allocate
from lanewise.model.errors import ServiceError
from lanewise.system.heap import HEAP_BYTES, Heap

START, SLAB = 0x7_4000_3000, 2 << 20


def test_blocks_are_aligned_and_apart_and_all_come_back():
    heap, chance, blocks = Heap(Allocation(START, HEAP_BYTES, allocate(HEAP_BYTES))), random.Random(0), {}
    for _ in range(300):
        size = chance.choice([1, 4096, 4097, SLAB, chance.randrange(1, 3 * SLAB)])
        at = heap.allocate(size)
        assert at % (SLAB if size == SLAB else 4096) == 0 and START + (128 << 10) <= at <= START + HEAP_BYTES - size
        assert all(at + size <= other or other + length <= at for other, length in blocks.items())
        blocks[at] = size
        if chance.random() < 0.4:
            heap.free(freed := chance.choice([*blocks]))
            del blocks[freed]
    assert heap.allocate(HEAP_BYTES - SLAB) == 0
    for at in blocks:
        heap.free(at)
    for wrong in (at, at + 8, START - 4096, START + HEAP_BYTES):
        with pytest.raises(ServiceError, match="malloc did not give it"):
            heap.free(wrong)
    assert heap.allocate(HEAP_BYTES - SLAB)
