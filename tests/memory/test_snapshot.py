import numpy as np

from lanewise.memory.snapshot import Snapshot
from lanewise.memory.space import AddressSpace


def test_every_writable_buffer_is_put_back_even_where_two_overlap():
    memory, whole, constant = AddressSpace(), np.arange(64).reshape(8, 8), np.ones(4)
    constant.flags.writeable = False
    for array in (whole, whole[4:], constant, np.zeros(0)):
        memory.map(array, "a buffer", array.flags.writeable)
    snapshot = Snapshot(memory)
    whole[:] = -1
    snapshot.restore()
    assert whole.ravel().tolist() == list(range(64))


def test_what_a_snapshot_leaves_out_cannot_be_written_while_it_confines():
    memory = AddressSpace()
    windows = [memory.map(np.zeros(2), "a buffer", True) >> 32 for _ in range(2)]
    with Snapshot(memory, windows[:1]).confined():
        assert memory.regions["writable_size"][windows].tolist() == [16, 0]
    assert memory.regions["writable_size"][windows].tolist() == [16, 16]
