"""Exact cycles of single messages and short bursts."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.timing.network.harness import Rig, line, names

STAR = {"input_buffer_bytes": 1024}  # makes a crossbar one switch with buffers


@pytest.mark.parametrize(("size", "cycles"), [(0, 1), (16, 1), (17, 2), (64, 4)])
def test_a_message_takes_each_links_latency_and_its_own_length_once(size, cycles):
    rig = Rig(2, **line(3, latency=5, bytes_per_cycle=16))
    rig.send(0, 1, size)
    assert rig.run().arrivals(1) == [4 * 5 + cycles - 1]


def test_store_and_forward_pays_for_the_length_at_every_link():
    rig = Rig(2, **line(3, latency=5, bytes_per_cycle=16, store_and_forward=True))
    rig.send(0, 1)
    assert rig.run().arrivals(1) == [4 * (5 + 4 - 1)]


def test_packets_of_one_message_overlap_even_under_store_and_forward():
    rig = Rig(2, **line(3, latency=5, bytes_per_cycle=16, store_and_forward=True, packet_bytes=16))
    rig.send(0, 1, 50)
    assert rig.run().arrivals(1) == [4 * 5 + 4 - 1]
    assert (rig.link("s0", "s1").packets, rig.link("s0", "s1").bytes) == (4, 64)
    assert (rig.network.counters().messages, rig.network.counters().bytes) == (1, 50)


@pytest.mark.parametrize("narrow", range(3))
def test_the_narrowest_link_sets_the_length_wherever_it_is(narrow):
    table = line(2)
    source, _, destination = table["links"][narrow].split()
    table["links"][narrow] = {"from": source, "to": destination, "bytes_per_cycle": 8}
    rig = Rig(2, **table)
    for _ in range(3):
        rig.send(0, 1)
    assert rig.run().arrivals(1) == [3 + 8 - 1, 3 + 16 - 1, 3 + 24 - 1]


def test_a_switchs_bandwidth_caps_its_links():
    rig = Rig(2, **line(1) | {"switches": [{"name": "s0", "bytes_per_cycle": 4}]})
    rig.send(0, 1)
    assert rig.run().arrivals(1) == [2 + 16 - 1]


def test_a_link_may_be_busy_for_thousands_of_cycles():
    rig = Rig(2, 5000, **line(1, bytes_per_cycle=1))
    for _ in range(5):
        rig.send(0, 1, 5000)
    assert rig.run().arrivals(1) == [5001, 10_001, 15_001, 20_001, 25_001]


@pytest.mark.parametrize("buffers", [{}, STAR])
def test_on_a_crossbar_messages_compete_only_for_their_own_ports(buffers):
    rig = Rig(5, latency=5, bytes_per_cycle=16, **buffers)
    for source, destination in [(0, 2), (1, 2), (3, 4), (3, 0)]:
        rig.send(source, destination)
    assert [rig.run().arrivals(node) for node in (2, 4, 0)] == [[8, 12], [8], [12]]
    counters = rig.network.counters()
    assert (counters.messages, counters.bytes, counters.latency_cycles) == (4, 256, 40)
    assert rig.link("n3", "<crossbar>").busy_cycles == rig.link("<crossbar>", "n2").busy_cycles == 8
    assert rig.link("n3", "<crossbar>").output_byte_cycles == 4 * 64


def test_an_ideal_network_ignores_size_and_traffic():
    rig = Rig(3, topology="ideal", latency=7, bytes_per_cycle=1)
    for source in (0, 0, 1):
        rig.send(source, 2)
    assert rig.run().arrivals(2) == [7, 7, 7]
    assert [node.sent_bytes for node in rig.network.counters().nodes] == [128, 64, 0]


@pytest.mark.parametrize("table", [{"latency": 2}, {"topology": "ideal", "latency": 2}, line(1)])
def test_a_message_may_be_sent_ahead_of_its_cycle(table):
    rig = Rig(2, **table)
    rig.send(0, 1, cycle=10)
    rig.send(0, 1, cycle=5000)
    assert rig.run().arrivals(1) == [12, 5002]


def test_a_message_to_its_own_node_uses_no_link():
    rig = Rig(2, **line(1))
    rig.send(0, 0)
    assert rig.run().arrivals(0) == [1]
    assert not any(link.packets for link in rig.network.counters().links)


@pytest.mark.parametrize(("packets", "rate"), [(1, 1 / 11), (4, 4 / 11), (11, 1)])
def test_a_buffer_carries_its_size_once_in_each_round_trip_of_its_room(packets, rate):
    """The link takes 10 cycles, and the news that there is room takes one."""
    rig = Rig(2, **line(1, latency=10, input_buffer_bytes=64 * packets))
    for _ in range(45):
        rig.send(0, 1)
    arrivals = rig.run().arrivals(1)
    assert 44 / (arrivals[-1] - arrivals[0]) == pytest.approx(rate)


def test_default_buffers_keep_a_long_link_busy():
    rig = Rig(2, **line(2, latency=30))
    for _ in range(100):
        rig.send(0, 1)
    assert rig.run().arrivals(1) == list(range(90, 190))


def test_a_slow_link_fills_the_buffers_behind_it_and_then_holds_back_the_sender():
    table = line(2, input_buffer_bytes=3 * 64, output_buffer_bytes=2 * 64)
    table["links"][-1] = {"from": "s1", "to": "n1", "bytes_per_cycle": 1}
    rig = Rig(2, **table)
    for _ in range(30):
        rig.send(0, 1)
    rig.run(60)
    crossed = [rig.link(*ends).packets for ends in [("s1", "n1"), ("s0", "s1"), ("n0", "s0")]]
    assert crossed == [1, 1 + 5, 1 + 5 + 5]
    assert len(rig.run().arrivals(1)) == 30


@pytest.mark.parametrize(("channel", "passes"), [(0, False), (1, True)])
def test_a_packet_passes_a_blocked_one_only_on_another_virtual_channel(channel, passes):
    links = ["n0 <-> s0", "n3 <-> s0", "s0 <-> s1", {"from": "s1", "to": "n1", "bytes_per_cycle": 1}, "s1 <-> n2"]
    routes = [{"at": "s0", "to": "n1", "via": "s1"}, {"at": "s0", "to": "n2", "via": "s1", "virtual_channel": channel}]
    rig = Rig(4, switches=["s0", "s1"], links=links, routes=routes, virtual_channels=2)
    for _ in range(20):
        rig.send(0, 1)
    rig.send(3, 2, cycle=30)
    assert (rig.run().arrivals(2) == [33]) == passes


def test_inputs_take_turns_at_a_busy_output():
    rig = Rig(4, topology="ring 1", output_buffer_bytes=64, bytes_per_cycle=16)
    for source in (1, 2, 3) * 20:
        rig.send(source, 0)
    sources = [probe.sender for probe in rig.run().received(0)]
    assert all(set(sources[first : first + 3]) == {1, 2, 3} for first in range(0, 60, 3))


@pytest.mark.parametrize(("lanes", "arrivals"), [(1, [5, 9, 13]), (2, [5, 5, 9]), (3, [5, 5, 5])])
def test_a_bus_carries_one_packet_on_each_lane(lanes, arrivals):
    bus = {"name": "bus", "lanes": lanes, "bytes_per_cycle": 16}
    rig = Rig(6, buses=[bus], links=[f"{name} <-> bus" for name in names(6)])
    for source in range(3):
        rig.send(source, source + 3)
    rig.run()
    assert sorted(cycle for node in (3, 4, 5) for cycle in rig.arrivals(node)) == arrivals
    assert rig.network.counters().nodes[-1].busy_cycles == 12


def test_nothing_is_scheduled_once_the_traffic_has_gone():
    rig = Rig(16, topology="torus")
    assert rig.clock.is_idle()
    rig.send(0, 10)
    assert rig.run().clock.now <= rig.arrivals(10)[0]


def test_counters_start_afresh():
    rig = Rig(2, **line(2))
    before = rig.network.counters()
    for _ in range(9):
        rig.send(0, 1)
    assert rig.run().network.counters() != before
    rig.network.reset_counters()
    assert rig.network.counters() == before


SHAPES = [
    {},
    {"topology": "mesh 3x2"},
    {"topology": "torus 3x3"},
    {"topology": "ring"},
    {"topology": "ring", "virtual_channels": 5},
    {"buses": [{"name": "bus", "lanes": 3}], "links": [f"{name} <-> bus" for name in names(6)]},
]
TIGHT = st.fixed_dictionaries(
    {"bytes_per_cycle": st.sampled_from([8, 24, 64]), "latency": st.integers(1, 3)},
    optional={
        "input_buffer_bytes": st.integers(64, 130),
        "output_buffer_bytes": st.integers(64, 130),
        "packet_bytes": st.sampled_from([16, 64]),
        "store_and_forward": st.just(True),
    },
)


@settings(max_examples=40)
@given(st.sampled_from(SHAPES), TIGHT, st.randoms(use_true_random=True))
def test_every_message_arrives_once_and_in_the_order_of_its_pair(shape, values, random):
    rig = Rig(6, **shape, **values)
    sent = [rig.send(*random.sample(range(6), 2), random.choice([1, 8, 64]), cycle // 8) for cycle in range(200)]
    rig.run()
    for node in range(6):
        expected = [probe for probe in sent if probe.destination == node]
        assert sorted(rig.received(node), key=lambda probe: probe.sender) == sorted(
            expected, key=lambda probe: probe.sender
        )
