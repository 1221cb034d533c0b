"""Latency against load, beside closed forms. Every message takes one cycle of a link unless a test says otherwise."""

import pytest
from pytest import approx

from lanewise.model.errors import InputError
from lanewise.timing.network.standalone import Bench
from tests.timing.network.harness import described, names


def bench(message_bytes=64, **table):
    return Bench(described(**table), "test", message_bytes)


@pytest.mark.parametrize(
    ("topology", "mean_distance"),
    [("mesh 4x4", 2 * 4 / 3), ("torus 4x4", 2 * 16 / 15), ("ring 9", (9 + 1) / 4)],
)
def test_latency_at_no_load_is_the_mean_distance_and_the_length(topology, mean_distance):
    point = bench(topology=topology, latency=3, bytes_per_cycle=16).run(0.0002, 1_000_000)
    assert point.mean_latency == approx((mean_distance + 2) * 3 + 4 - 1, rel=0.02)
    assert not point.saturated


@pytest.mark.parametrize(
    ("pattern", "distance"),
    [("neighbour", 1), ("tornado", 4), ("hotspot", 2.5), ("complement", 2.5), ("transpose", 8 / 3)],
)
def test_each_pattern_has_its_distance_on_a_ring_of_nine(pattern, distance):
    assert bench(topology="ring 9").run(0.001, 150_000, pattern).mean_latency == approx(distance + 2, rel=0.03)


def test_a_link_queues_as_theory_says():
    """Bernoulli arrivals at a server that takes D cycles wait rho (D - 1) / 2 (1 - rho) on average."""
    point = bench(end_nodes=2, links=["n0 <-> n1"], bytes_per_cycle=16).run(0.6 / 4, 60_000)
    assert point.mean_latency - 4 == approx(0.6 * 3 / (2 * 0.4), rel=0.08)


def saturation(simulation, pattern):
    carried, too_much = 0.0, 1.0
    for _ in range(5):
        load = (carried + too_much) / 2
        if simulation.run(load, 600, pattern, warm_up=200).saturated:
            too_much = load
        else:
            carried = load
    return carried


@pytest.mark.parametrize(
    ("table", "pattern", "bound"),
    [
        ({"topology": "ring 8", "output_buffer_bytes": 2048}, "tornado", 1 / 3),  # three senders share each link
        ({"topology": "mesh 4x1"}, "complement", 1 / 2),
        ({"end_nodes": 5}, "hotspot", 1 / 4),
        ({"end_nodes": 4, "bytes_per_cycle": 32}, "uniform", 1 / 2),
        ({"end_nodes": 4, "buses": ["b"], "links": [f"{name} <-> b" for name in names(4)]}, "uniform", 1 / 4),
    ],
)
def test_saturation_comes_when_the_busiest_link_is_full(table, pattern, bound):
    simulation = bench(**table)
    assert saturation(simulation, pattern) == approx(bound, abs=0.05)
    assert simulation.capacity(pattern) == approx(bound, rel=0.1)


def test_a_mesh_with_deep_buffers_nearly_fills_its_bisection():
    """Each of the 18 nodes in one half sends 18/35 of its messages over 6 links."""
    bound = 6 / (18 * 18 / 35)
    point = bench(topology="mesh 6x6", output_buffer_bytes=64 * 32).run(1.05 * bound, 500, warm_up=200)
    assert 0.93 * bound < point.accepted < 1.02 * bound


def test_utilisation_follows_the_load():
    point = bench(topology="ring 8", bytes_per_cycle=32).run(0.05, 5000, "tornado", warm_up=500)
    busy = {link.name: link.busy_cycles / point.cycles for link in point.counters.links}
    assert busy["s2 -> s3"] == approx(3 * 0.05 * 2, rel=0.1) and busy["s3 -> s2"] == 0


def test_the_seed_decides_everything():
    simulation = bench(topology="torus 3x3")
    first, again, other = (simulation.run(0.5, 200, "permutation", seed) for seed in (1, 1, 2))
    assert first == again != other


def test_waiting_at_an_overloaded_source_counts_as_latency():
    """Message k is created in cycle k and arrives in cycle 4 k + 1."""
    point = bench(end_nodes=2, links=["n0 <-> n1"], bytes_per_cycle=16).run(1, 4001)
    assert (point.accepted, point.saturated) == (1000 / 4001, True)
    assert (point.mean_latency, point.p99_latency) == (3 * 500.5 + 1, 3 * 990 + 1)


def test_traffic_keeps_to_the_pairs_that_have_a_route_or_else_is_refused():
    table = {"end_nodes": 3, "links": ["n0 -> n1", "n2 -> n1"]}
    point = bench(**table).run(1, 100)
    assert [node.received_packets for node in point.counters.nodes] == [0, 200, 0]
    with pytest.raises(InputError, match="n1 cannot reach n0: no link leaves n1"):
        Bench(described(**table), "test", 64, reachable_only=False)
