"""A network's TOML form."""

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanewise.machines.network_files import load_network
from lanewise.machines.network_tables import network_of, table_of
from lanewise.machines.networks import Link, Network
from lanewise.model.errors import InputError
from lanewise.timing.network.standalone import Bench

EXAMPLES = sorted((Path(__file__).parents[2] / "examples/networks").glob("*.toml"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_a_network_prints_as_a_table_that_reads_back(path):
    network = load_network(path)
    assert network_of(table_of(network), "again") == network


def test_a_link_may_be_an_arrow():
    links = network_of({"links": ["l1-0<->s", "s -> l2[0]"]}, "f").links
    assert links == (Link("l1-0", "s"), Link("s", "l2[0]", one_way=True))


def test_a_file_may_be_typed_loosely(tmp_path):
    path = tmp_path / "loose.toml"
    path.write_bytes(b'\xef\xbb\xbfFormat = 1\r\n\r\nTopology = " Mesh 4 X 2 "\r\nLATENCY = "3"\r\n')
    assert load_network(path, ["Bytes_Per_Cycle=8"]) == Network("mesh 4x2", latency=3, bytes_per_cycle=8)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"topology": "hypercube"}, "topology must be crossbar, ideal, graph, ring, mesh or torus"),
        ({"topology": "mesh 16"}, '"mesh 4x4"'),
        ({"topology": "mesh 4 4x4"}, '"mesh 4x4"'),
        ({"topology": "mesh 65x64"}, "more than the limit of 4096 switches"),
        ({"bandwidth": 8}, "has no key 'bandwidth'. Use topology, latency, bytes_per_cycle"),
        ({"latency": 0}, "latency: Expected `int` >= 1"),
        ({"links": [{"from": "a", "to": "b", "vc": 2}]}, "links[0]: has no key 'vc'"),
        ({"links": [{"from": "a"}]}, "links[0]: Object missing required field `to`"),
        ({"links": ["a - b"]}, 'Write "a <-> b"'),
        ({"links": ["a -> b -> c"]}, "links[0].to: Expected a name without spaces"),
        ({"topology": "ring", "switches": ["s"]}, "makes its own switches and links"),
        ({"routes": [{"at": "a", "to": "b", "via": "c"}]}, "has no choice of routes"),
        ({"end_nodes": 5000}, "a number from 1 to 4096"),
        ({"end_nodes": ["a", "A"]}, "two end nodes are named a"),
    ],
)
def test_a_bad_table_is_refused_with_its_place_and_cause(table, cause):
    with pytest.raises(InputError, match=r"^my.toml: ") as refusal:
        network_of(table, "my.toml")
    assert cause in str(refusal.value)


NODES = st.sampled_from(["n0", "n1", "N2", "s0", "s1", "b"])
JUNK = st.one_of(st.integers(), st.floats(), st.text(max_size=3), st.booleans(), st.just([[]]), st.just({"a": 1}))
TABLES = st.fixed_dictionaries(
    {
        "end_nodes": st.just(3),
        "switches": st.just(["s0", "s1"]),
        "buses": st.just(["b"]),
        "links": st.lists(st.tuples(NODES, NODES), min_size=1, max_size=6, unique_by=frozenset).map(
            lambda pairs: [f"{source} <-> {destination}" for source, destination in pairs if source != destination]
        ),
        "routes": st.lists(st.fixed_dictionaries({"at": NODES, "to": NODES, "via": NODES}), max_size=1),
    }
)


@settings(max_examples=60)
@given(TABLES, st.dictionaries(st.sampled_from(Network.__struct_fields__), JUNK, max_size=1))
def test_any_table_runs_or_is_refused(table, junk):
    with suppress(InputError):
        point = Bench(network_of(table | junk, "f"), "f", 8).run(0.5, 20)
        assert point.cycles == 20
