"""Where packets go, which routes are refused, and deadlock."""

from collections import Counter
from itertools import product

import pytest

from lanewise.model.errors import InputError
from lanewise.timing.network.interconnect import Deadlock
from tests.timing.network.harness import Rig, line, names


def ring(count=4, arrow="->", **table):
    links = [f"n{at} <-> s{at}" for at in range(count)]
    links += [f"s{at} {arrow} s{(at + 1) % count}" for at in range(count)]
    return {"switches": [f"s{at}" for at in range(count)], "links": links, **table}


def flood(rig, count=4):
    for source in [*range(count)] * 40:
        rig.send(source, (source + 3) % count)


def test_a_mesh_routes_along_the_row_and_then_the_column():
    rig = Rig(9, topology="mesh 3x3")
    assert rig.path(0, 8) == ["s0_0", "s1_0", "s2_0", "s2_1", "s2_2", "n8"]
    assert rig.path(8, 0) == ["s2_2", "s1_2", "s0_2", "s0_1", "s0_0", "n0"]


@pytest.mark.parametrize(
    ("topology", "size"),
    [("mesh", (4, 3)), ("torus", (5, 4)), ("torus", (2, 3)), ("ring", (7,)), ("torus", (3, 4, 3)), ("mesh", (1, 3))],
)
def test_routes_are_shortest_and_cannot_deadlock(topology, size):
    places = [place[::-1] for place in product(*map(range, size[::-1]))]
    rig = Rig(len(places), topology=f"{topology} {'x'.join(map(str, size))}")
    assert rig.network.warnings == []
    for (source, here), (destination, there) in product(enumerate(places), repeat=2):
        gaps = [abs(a - b) for a, b in zip(here, there, strict=True)]
        hops = sum(gap if topology == "mesh" else min(gap, side - gap) for gap, side in zip(gaps, size, strict=True))
        assert len(rig.path(source, destination)) == (hops + 2 if hops else 0)


@pytest.mark.parametrize(
    ("kind", "count", "topology"),
    [("mesh", 16, "mesh 4x4"), ("mesh", 128, "mesh 16x8"), ("torus", 13, "torus 5x3"), ("ring", 5, "ring 5")],
)
def test_the_size_is_a_switch_for_each_node_of_the_commonest_sort(kind, count, topology):
    ends = [f"l1[{number}]" for number in range(count)] + ["l2[0]", "l2[1]", "host"]
    assert Rig(ends, topology=kind).network.counters().topology == topology


def test_each_sort_of_node_is_spread_over_the_rows_and_the_columns():
    ends = [f"l1[{number}]" for number in range(64)] + [f"l2[{number}]" for number in range(8)]
    nodes = Rig(ends, topology="mesh").network.counters().nodes
    assert len({node.position for node in nodes[:64]}) == 64
    columns, rows = zip(*(node.position for node in nodes[64:72]), strict=True)
    assert len(set(rows)) == 8 and max(Counter(columns).values()) <= 2


def test_an_end_node_can_be_given_its_switch():
    rig = Rig(4, topology="mesh 2x2", end_nodes=[{"name": "N3", "switch": "s0_0"}])
    assert rig.path(0, 3) == ["s0_0", "N3"]


def test_a_mesh_drawn_by_hand_row_by_row_cannot_deadlock():
    links = [f"n{at} <-> s{at}" for at in range(16)] + [f"s{at} <-> s{at + 4}" for at in range(12)]
    links += [f"s{at} <-> s{at + 1}" for at in range(16) if at % 4 != 3]
    assert Rig(16, switches=[f"s{at}" for at in range(16)], links=links).network.warnings == []


def test_other_routes_make_way_for_a_given_one():
    rig = Rig(5, **ring(5, "<->", routes=[{"at": "s0", "to": "n1", "via": "s4"}]))
    assert rig.path(0, 1) == ["s0", "s4", "s3", "s2", "s1", "n1"]
    assert rig.path(1, 0) == ["s1", "s0", "n0"]


def test_a_route_across_a_bus_names_the_node_beyond_it():
    links = ["n0 <-> bus", "bus <-> near", "bus <-> far", "near <-> n1", "far <-> near"]
    routes = [{"at": "n0", "to": "n1", "via": "far"}]
    rig = Rig(2, switches=["near", "far"], buses=["bus"], links=links, routes=routes)
    assert rig.path(0, 1) == ["bus", "far", "near", "n1"]


def route(at, to, via, **more):
    return {"at": at, "to": to, "via": via, **more}


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (line(2, routes=[route("s0", "n1", "n1")]), "no link leads there from s0. It has links to n0, s1"),
        (line(2, routes=[route("s0", "n1", "n0")]), "via the end node n0, which passes nothing on"),
        (line(2, routes=[route("s0", "s1", "s1")]), "must lead to another node, and an end node"),
        (line(2, routes=[route("s0", "n1", "s11")]), "names s11, which is no node. Did you mean s1?"),
        (line(2, routes=[route("s0", "n1", "s1", virtual_channel=1)]), "takes virtual channel 1, but s0 -> s1 has 1"),
        (line(3, routes=[route("s1", "n1", "s2"), route("s1", "n1", "s0")]), "s1 has two routes to n1"),
        (line(2, routes=[route("s0", "n1", "s1"), route("s1", "n1", "s0")]), "in a loop, s0 -> s1 -> s0"),
        (line(2, routes=[route("s1", "n1", "s0")]), "the route s1 -> s0 cannot go on to n1"),
        ({"switches": ["s"], "links": ["n0 <-> s", "s -> n1"]}, "n1 cannot reach n0: no link leaves n1"),
        ({"switches": ["s"], "links": ["n0 <-> s", "n1 -> s"]}, "n0 cannot reach n1: no link leads to n1"),
        (
            {"switches": ["s", "t"], "links": ["n0 <-> s", "n1 <-> t"]},
            "n1 cannot reach n0: links lead there only from s",
        ),
        ({"links": ["n0 <-> n1", "n1 -> n0"]}, "the link n1 -> n0 is given twice"),
        ({"links": ["n0 <-> n0"]}, "leads nowhere"),
        ({"switches": ["N0"], "links": ["n0 <-> n1"]}, "two nodes are named N0"),
        (line(1, input_buffer_bytes=63), "input buffer of n0 -> s0 has 63 bytes, and could never hold a packet of 64"),
        ({"topology": "ring", "end_nodes": [{"name": "n0", "switch": "n1"}]}, "n1, which is no switch"),
        ({"topology": "ring", "end_nodes": ["n2"]}, "end_nodes names n2, which is no node"),
    ],
)
def test_an_impossible_network_is_refused_with_its_cause(table, cause):
    with pytest.raises(InputError, match=r"^network test: ") as refusal:
        Rig(2, **table)
    assert cause in str(refusal.value)


def test_an_end_node_passes_nothing_on():
    with pytest.raises(InputError, match="n2 cannot reach n0"):
        Rig(3, links=["n0 <-> n1", "n1 <-> n2"])


def test_only_those_that_talk_need_a_route():
    rig = Rig(3, senders=[[1], [0, 2], [1]], links=["n0 <-> n1", "n1 <-> n2"])
    assert rig.network.reaches(0, 1) and not rig.network.reaches(0, 2)


def test_a_cycle_is_named_before_the_run():
    (warning,) = Rig(4, **ring()).network.warnings
    assert "can deadlock" in warning and "s0 -> s1, s1 -> s2, s2 -> s3, s3 -> s0." in warning


def test_a_cycle_that_no_traffic_closes_draws_no_warning():
    assert Rig(4, senders=[[2], [], [0], []], **ring()).network.warnings == []


def test_a_deadlock_says_who_waits_for_whom():
    rig = Rig(4, **ring())
    flood(rig)
    with pytest.raises(Deadlock):
        rig.run()
    heading, *waits = rig.network.waiting_for().splitlines()
    assert heading.startswith("4 full channels have waited for each other since cycle")
    assert [wait.partition(" in ")[2] for wait in waits] == [
        f"s{at} -> s{(at + 1) % 4} waits for s{(at + 1) % 4} -> s{(at + 2) % 4}" for at in range(4)
    ]


def test_a_deadlock_ends_the_run_while_other_traffic_flows():
    table = ring()
    table["links"] += ["n4 <-> s0", "n5 <-> s0"]
    rig = Rig(6, **table)
    flood(rig)
    for cycle in range(1000):
        rig.send(4, 5, cycle=cycle)
    with pytest.raises(Deadlock):
        rig.run()
    assert rig.clock.now < 200 and len(rig.arrivals(5)) >= rig.clock.now - 1


def test_a_long_wait_is_no_deadlock():
    table = ring()
    table["links"][0] = {"from": "n0", "to": "s0", "bytes_per_cycle": 1}
    rig = Rig(4, **table)
    for source in (1, 2, 3) * 30:
        rig.send(source, 0)
    assert rig.network.warnings and len(rig.run().arrivals(0)) == 90


@pytest.mark.parametrize("channels", [2, 3, 4])
@pytest.mark.parametrize("table", [ring(8), ring(8, "<->"), {"topology": "ring"}], ids=["one-way", "two-way", "line"])
def test_a_second_virtual_channel_cures_a_ring(table, channels):
    sick, cured = (Rig(8, **table, virtual_channels=count) for count in (1, channels))
    flood(sick, 8)
    flood(cured, 8)
    with pytest.raises(Deadlock):
        sick.run()
    assert cured.network.warnings == []
    assert cured.run().network.counters().messages == 320


def test_spare_virtual_channels_are_shared_out():
    network = Rig(names(16), topology="mesh", virtual_channels=3).network
    assert {network.route(0, destination)[1][1] for destination in range(1, 16)} == {0, 1, 2}
