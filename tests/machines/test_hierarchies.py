"""Machine files that describe a hierarchy of their own."""

from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise.machines import load_machine
from lanewise.machines.fields import TABLE_FIELDS
from lanewise.machines.layout import Layout
from lanewise.machines.printing import to_toml
from lanewise.machines.usual import spelt_out
from lanewise.model.errors import InputError
from tests.coherence.hierarchies import random_machine

EXAMPLES = sorted(Path(__file__).parents[2].glob("examples/machines/*.toml"))
TWO_LEVELS = """
gpu.compute_units = 4
entries.gpu.data = "l1"
[caches.l1]
shared_by = 1
size_bytes = 1024
ways = 2
latency = 1
below = ["l2"]
[caches.l2]
size_bytes = 4096
ways = 4
latency = 5
below = ["main"]
[memories.main]
"""


@pytest.fixture
def load(tmp_path):
    def load(*settings, text=TWO_LEVELS, more=""):
        (tmp_path / "mine.toml").write_text(text + more)
        return load_machine(tmp_path / "mine.toml", settings)

    return load


def test_a_table_stands_for_its_copies_and_banks(load):
    layout = Layout(load("caches.l2.shared_by=2", "caches.l2.banks=2"))
    assert {site.name: [lower.name for lower in site.below] for site in layout.sites} == {
        **{f"l1[{number}]": ["l2[0]", "l2[1]"] for number in (0, 1)},
        **{f"l1[{number}]": ["l2[2]", "l2[3]"] for number in (2, 3)},
        **{f"l2[{number}]": ["main"] for number in range(4)},
        "main": [],
    }


@pytest.mark.parametrize(("setting", "directory"), [("caches.l2.banks=2", False), ("caches.l2.shared_by=2", True)])
def test_memory_has_a_directory_only_if_two_caches_above_it_may_hold_one_line(load, setting, directory):
    assert Layout(load(setting)).sites[-1].is_coherent == directory


def test_settings_reach_named_tables(load):
    more = '[networks.noc]\ntopology = "ring"'
    machine = load("Caches.L*.Ways=8", "memories.main.dram.channels=3", "networks.noc.latency=4", more=more)
    assert [cache.ways for cache in machine.caches.values()] == [8, 8]
    assert (machine.memories["main"].dram.channels, machine.networks["noc"].latency) == (3, 4)


def test_a_network_alone_takes_the_place_of_the_crossbar():
    machine = load_machine("hd7970", ["networks.noc.topology=mesh", "networks.noc.latency=2"])
    assert spelt_out(machine).caches["l2"].network == "noc"


def test_one_line_gives_a_printed_preset_another_network(load):
    printed, mesh = to_toml(load_machine("hd7770")), "networks.noc.topology=mesh"
    assert spelt_out(load(mesh, text=printed)).caches["l2"].network == "noc"
    with pytest.raises(InputError, match=r"memory\.crossbar\.latency would have no effect.*Remove it"):
        load(mesh, text="memory.crossbar.latency = 7")


def test_names_and_keys_may_be_typed_in_any_case(load):
    assert load(text=TWO_LEVELS.upper().replace('["L2"]', '"L2"')) == load()


@pytest.mark.parametrize("source", [*EXAMPLES, "hd7770"], ids=lambda source: Path(source).stem)
def test_what_is_printed_loads_back(source, load, command):
    assert load(text=command("machines", source).out) == load_machine(source)
    assert Layout(load(text=command("machines", source, "--tables").out)).machine == spelt_out(load_machine(source))


@pytest.mark.parametrize("seed", range(10))
def test_any_hierarchy_loads_back(seed, load):
    machine = random_machine(Random(seed))
    assert load(text=to_toml(machine)) == machine == load_machine(machine)


L3 = '[caches.l3]\nsize_bytes = 4096\nways = 4\nlatency = 5\nbelow = ["main"]\n'


@pytest.mark.parametrize(
    ("settings", "more", "cause"),
    [
        ("caches.l2.below=l1", "", "form a loop, so a miss never reaches memory: l1 -> l2 -> l1"),
        ("caches.l2.last_address=0xfff", "", "below l1[0], nothing serves addresses 0x1000 to 0xbfffffff."),
        ("caches.l2.banks=2 caches.l2.bank=0", "", "nothing serves addresses 0x100 to 0x1ff, and so on every 512"),
        (
            "caches.l1.first_address=64",
            "",
            "the entry of unit 0 of the gpu, nothing serves addresses 0x0 to 0x3f",
        ),
        ("caches.l1.below=l2,l3 caches.l3.first_address=4096", L3, "both l2 and l3 serve addresses 0x1000 to"),
        ("", L3, "nothing leads to caches.l3"),
        ("caches.l1.below=l22", "", "caches.l1.below names 'l22', which is no cache or memory. Did you mean l2?"),
        ("caches.l2.network=noc", "", "Add a table [networks.noc]"),
        ("caches.l2.line_bytes=32", "", "caches.l2 has shorter lines than the cache above it"),
        ("caches.l2.protocol=write_back", "", "keeps no directory"),
        ("caches.*.protocol=write_back", "", "nothing keeps the 4 copies of caches.l1 coherent"),
        ("caches.l1.shared_by=2 caches.l2.shared_by=3", "", "the units that share l1[1] have different copies of l2"),
        ("entries.gpu.count=3", "", "compute unit 3 of 4 has no way into memory"),
        ("", '[entries.more]\ndata = "l2"\nfirst = 2', "are both for unit 2"),
        ("caches.l2.first_address=8", "", "would split a line"),
        ("caches.l2.bank=1", "", "numbered from 0 to 0"),
        ("caches.l2.ways=3", "", "caches.l2.size_bytes (4096) is not a whole number of sets"),
        ("", "[memories.l1]", "both called l1"),
        ("", "[caches.l3]\nways = 2", "caches.l3 lacks size_bytes, latency, below"),
        ("", '[caches."a b"]', "cannot name one of the caches"),
        ("caches.l1.way=2", "", "Did you mean caches.l1.ways?"),
        ("caches.ll2.ways=2", "", "Did you mean caches.l2.ways?"),
        ("caches.l1.peer_transfers=maybe", "", "Give true or false"),
        ("memory.l2.ways=2", "", "memory.l2.ways would have no effect"),
        ("gpu.compute_units=256 caches.l1.banks=64", "", "limit of 8192 caches"),
        ("caches.l1.banks=3 caches.l2.banks=7 caches.l2.interleave_bytes=0x40000000", "", "limit of 262144 ways"),
    ],
)
def test_an_impossible_hierarchy_is_refused_with_its_cause(load, settings, more, cause):
    with pytest.raises(InputError) as error:
        load(*settings.split(), more=more)
    assert cause in str(error.value)


@pytest.mark.parametrize("arguments", [["machines"], ["time", "examples/vecadd.sim", "--machine"]], ids=lambda a: a[0])
def test_a_node_that_cannot_be_reached_is_refused(load, command, tmp_path, arguments):
    links = '[networks.noc]\nswitches = ["s"]\nlinks = ["l1[0] <-> s", "s -> l2"]'
    load(text=TWO_LEVELS.replace("= 4\nentries", "= 1\nentries").replace("= 5", '= 5\nnetwork = "noc"'), more=links)
    done = command(*arguments, tmp_path / "mine.toml")
    assert (done.status, done.out) == (2, "")
    assert "l2 cannot reach l1[0]: no link leaves l2" in done.err


@pytest.mark.parametrize("arguments", [["machines"], ["time", "examples/vecadd.sim", "--machine"]], ids=lambda a: a[0])
def test_a_network_on_the_wrong_side_of_a_cache_draws_warnings(load, command, tmp_path, arguments):
    load(text=TWO_LEVELS.replace("latency = 1", 'latency = 1\nnetwork = "noc"'), more="[networks.noc]")
    done = command(*arguments, tmp_path / "mine.toml")
    assert done.status == 0
    assert "caches.l1.network has no effect" in done.err and "networks.noc has no effect" in done.err
    mended = "--set", "caches.l1.network=", "--set", "caches.l2.network=noc"
    assert "warning" not in command(*arguments, tmp_path / "mine.toml", *mended).err


KEYS = [
    f"{section}.{name}.{key}"
    for section, name in [("caches", "l1"), ("caches", "l2"), ("memories", "main"), ("entries", "gpu")]
    for key in TABLE_FIELDS[section]
]
VALUES = st.sampled_from([0, 1, 2, 3, 64, 128, 4095, 4096, -1, True, "", "l1", "l2", "main", "cpu", "nmoesi", [], {}])


@given(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=3))
def test_any_tables_are_refused_or_load_back(tmp_path_factory, settings):
    path = tmp_path_factory.getbasetemp() / "any.toml"
    path.write_text(TWO_LEVELS)
    try:
        machine = load_machine(path, settings)
    except InputError:
        return
    path.write_text(to_toml(machine))
    assert load_machine(path) == machine
