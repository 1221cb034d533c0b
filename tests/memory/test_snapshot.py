import numpy as np

from lanewise.memory.protection import protected, writable_windows
from lanewise.memory.space import DeviceMemory
from tests.memory.resident import staying_small


def test_every_writable_buffer_is_put_back_even_where_two_overlap():
    memory, whole, constant = DeviceMemory(), np.arange(64).reshape(8, 8), np.ones(4)
    constant.flags.writeable = False
    for array in (whole, whole[4:], constant, np.zeros(0)):
        memory.map(array, "a buffer", array.flags.writeable)
    snapshot = memory.snapshot()
    whole[:] = -1
    memory.restore(snapshot)
    assert whole.ravel().tolist() == list(range(64))


def test_allocations_of_every_size_are_put_back_without_touching_the_rest():
    memory = DeviceMemory()
    with staying_small():
        made = [memory.allocate(size) for size in (*[8] * 2000, 100_000, *[200 << 20] * 2, 5 << 30)]
        for number, each in enumerate(made):
            each.write(each.size - 4, np.int32(number))
        snapshot = memory.snapshot()
        for each in made:
            each.data[:4] = each.data[-4:] = 0xEE
        memory.restore(snapshot)
    assert not any(each.data[:4].any() for each in made)
    assert [int(each.data[-4:].view(np.int32)[0]) for each in made] == list(range(len(made)))


def test_protected_windows_cannot_be_written_meanwhile():
    memory = DeviceMemory()
    for _ in range(2):
        memory.allocate(16)
    windows = writable_windows(memory)
    with protected(memory, windows[1:]):
        assert writable_windows(memory).tolist() == [windows[0]]
    assert writable_windows(memory).tolist() == windows.tolist()
