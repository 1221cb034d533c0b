from hypothesis import given
from hypothesis import strategies as st

from lanewise.timing.bits import count_ones
from lanewise.timing.clock import NEVER, Clock, Resource
from lanewise.timing.ports import Message, Queue
from lanewise.timing.probe import Probe


@given(st.lists(st.one_of(st.integers(1, 5000), st.integers(1, 10**12)), min_size=1, max_size=20))
def test_each_event_fires_in_its_cycle_however_far_off(cycles):
    clock, fired = Clock(), []
    for cycle in cycles:
        clock.at(cycle, Probe(lambda _, now, cycle=cycle: fired.append((cycle, now))))
    clock.run(NEVER, 1000)
    assert fired == [(cycle, cycle) for cycle in sorted(cycles)]
    assert clock.is_idle()


def test_a_run_stops_after_its_last_cycle():
    clock, fired = Clock(), []
    for cycle in (10, 11, 100_000):
        clock.at(cycle, Probe(lambda _, now: fired.append(now)))
    clock.run(10, 1000)
    assert (fired, clock.now) == ([10], 10)
    clock.run(50_000, 1000)
    assert (fired, clock.now) == ([10, 11], 50_000)


def test_a_resource_gives_each_user_the_first_free_copy():
    resource = Resource(2)
    assert [resource.reserve(0, cycles) for cycles in (10, 3, 4, 5, 1)] == [0, 0, 3, 7, 10]
    assert resource.busy_cycles == 23


def test_a_queue_keeps_its_order():
    queue, messages = Queue(), [Message() for _ in range(3)]
    for _ in range(2):
        for message in messages:
            queue.push(message)
        assert [queue.pop() for _ in messages] == messages
        assert queue.head is None


@given(st.integers(-(2**63), 2**63 - 1))
def test_lanes_are_counted_in_signed_masks(mask):
    assert count_ones(mask) == (mask % 2**64).bit_count()
