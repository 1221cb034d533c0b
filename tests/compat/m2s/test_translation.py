"""From Multi2Sim's files to a machine. Each test changes the files of examples/multi2sim a little."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanewise.compat.m2s.gpu import KEYS, default_config
from lanewise.compat.m2s.ini import IniFile, to_integer
from lanewise.compat.m2s.machine import translate, translate_files
from lanewise.machines import load_machine
from lanewise.machines.layout import Layout
from lanewise.machines.printing import to_toml
from lanewise.model.errors import InputError

EXAMPLE = Path(__file__).parents[3] / "examples/multi2sim"
TEXTS = {kind: (EXAMPLE / f"{kind}-config").read_text() for kind in ("si", "mem", "net")}
BUS = """
[Network.chip.Bus.b]
[Network.chip.BusPort.p]
Bus = b
Node = left
[Network.chip.BusPort.q]
Bus = b
Node = right
"""


def translated(**texts):
    return translate(*(text and IniFile(kind, text) for kind, text in (TEXTS | texts).items()))


def with_key(text, section, key, value):
    """A value of None removes the key."""
    sections = {
        each.name: {s.key: s.value for s in each.settings.values()} for each in IniFile("", text).sections.values()
    }
    sections.setdefault(section, {})[key] = value
    return "".join(
        f"[{name}]\n" + "".join(f"{k} = {v}\n" for k, v in keys.items() if v is not None)
        for name, keys in sections.items()
    )


def changed(kind, section, key, value):
    return translated(**{kind: with_key(TEXTS[kind], section, key, value)})


@pytest.fixture(scope="module")
def usual():
    return translated(net=TEXTS["net"] + BUS)


def test_the_example():
    machine, warnings, *_ = translate_files([EXAMPLE], {})
    assert warnings == []
    assert (machine.gpu.compute_units, machine.gpu.scalar_unit.execute, machine.gpu.vector_registers) == (2, 6, 256)
    odd = machine.caches["l2-odd"]
    assert (odd.size_bytes, odd.latency, odd.mshrs, odd.protocol) == (256 * 8 * 64, 12, 64, "nmoesi")
    assert (odd.interleave_bytes, odd.banks, odd.bank, odd.network, odd.node) == (64, 2, 1, "chip", "odd")
    assert (machine.entries["east"].first, machine.entries["east"].scalar) == (1, "l1-east")
    assert (machine.memories["main"].dram.standard, machine.memories["main"].dram.latency_ns) == ("fixed", 150)
    assert [link.one_way for link in machine.networks["chip"].links] == [False] * 5


def test_its_toml_is_the_same_machine(tmp_path, usual):
    (tmp_path / "m.toml").write_text(to_toml(usual.machine))
    assert load_machine(tmp_path / "m.toml") == usual.machine


def test_without_files_it_is_multi2sims_7970():
    machine, warnings, *_ = translate(None, None, None)
    sizes = [cache.size_bytes >> 10 for cache in machine.caches.values()]
    assert (sizes.count(16), sizes.count(128), len(machine.memories), warnings) == (32 + 8, 6, 6, [])
    assert (machine.entries["si-cu-31"].data, machine.entries["si-cu-31"].scalar) == (
        "si-vector-l1-31",
        "si-scalar-l1-7",
    )
    assert translate(IniFile("si", default_config()), None, None)[:2] == (machine, [])


# Every key of both versions, with a value that is not its default.
EVERY_KEY = [
    *(
        ("si", section, key, 2 * rule.default)
        for section in KEYS
        if section != "Device"
        for key, rule in KEYS[section].items()
    ),
    ("si", "Device", "Frequency", 500),
    ("si", "Device", "NumComputeUnits", 1),
    ("si", "FrontEnd", "MaxInstructionsIssuedPerType", 2),
    ("si", "ScalarUnit", "write_buffer_size", 2),
    ("si", "LDS", "Latency", 9),
    ("si", "SISpatialReport", "Interval", 100),
    *(
        (kind, section, *setting.split("="))
        for kind, section, settings in [
            ("mem", "General", "Frequency=2000 PageSize=8k PeerTransfers=False"),
            ("mem", "CacheGeometry small", "Sets=8 Assoc=2 BlockSize=32 Latency=3 Policy=Random MSHR=2 Ports=1"),
            ("mem", "CacheGeometry small", "DirectoryLatency=2 WritePolicy=WriteThrough EnablePrefetcher=On"),
            ("mem", "CacheGeometry small", "PrefetcherType=GHB_PC_DC PrefetcherGHBSize=8 PrefetcherITSize=8"),
            ("mem", "CacheGeometry small", "PrefetcherLookupDepth=3"),
            ("mem", "CacheGeometry spare", "Sets=8"),
            ("mem", "Module main", "BlockSize=128 Latency=9 Ports=1 DirectorySize=64 DirectoryAssoc=2"),
            ("mem", "Module main", "DirectoryLatency=5 HighNetworkNode=x"),
            ("mem", "Network board", "DefaultBandwidth=8 DefaultInputBufferSize=80 DefaultOutputBufferSize=80"),
            ("mem", "Commands", "Command[0]=x"),
            ("net", "General", "Frequency=500"),
            ("net", "Network.chip", "DefaultBandwidth=8 DefaultInputBufferSize=80 DefaultOutputBufferSize=80"),
            ("net", "Network.chip", "DefaultPacketSize=8 Ideal=True FixLatency=7"),
            ("net", "Network.chip.Node.left", "InputBufferSize=80 OutputBufferSize=80 Bandwidth=4 Lanes=2"),
            ("net", "Network.chip.Node.west", "InputBufferSize=80 OutputBufferSize=80 Bandwidth=4"),
            ("net", "Network.chip.Link.middle", "Type=Unidirectional Bandwidth=4 VC=2 SourceBufferSize=80"),
            ("net", "Network.chip.Link.middle", "DestBufferSize=80 InputBufferSize=80 OutputBufferSize=80"),
            ("net", "Network.chip.Bus.b", "Bandwidth=4 Lanes=2"),
            ("net", "Network.chip.BusPort.p", "Type=Sender Type=Receiver BufferSize=80"),
            ("net", "Network.chip.Routes", "left.to.odd=b"),
            ("net", "Network.chip.Commands", "Command[0]=x"),
        ]
        for setting in settings.split()
    ),
]


def test_every_key_takes_effect_or_draws_a_warning_that_names_it(usual):
    texts = TEXTS | {"net": TEXTS["net"] + BUS}
    for kind, section, key, value in EVERY_KEY:
        machine, warnings, *_ = translated(**texts | {kind: with_key(texts[kind], section, key, value)})
        assert machine != usual.machine or any(key in warning for warning in warnings), (section, key)
        assert not any("no such" in warning for warning in warnings), (section, key)


@pytest.mark.parametrize("keys", [("SourceBufferSize", "InputBufferSize"), ("DestBufferSize", "OutputBufferSize")])
def test_both_versions_spell_a_links_buffers(keys):
    old, new = (changed("net", "Network.chip.Link.middle", key, 80).machine for key in keys)
    assert old == new


def test_a_bus_of_version_4_is_a_node_with_links(usual):
    text = "[Network.chip.Node.b]\nType = Bus\n"
    for name, node in (("p", "left"), ("q", "right")):
        text += f"[Network.chip.Link.{name}]\nType = Bidirectional\nSource = {node}\nDest = b\n"
    assert translated(net=TEXTS["net"] + text).machine == usual.machine


def test_a_route_may_name_a_virtual_channel():
    net = with_key(TEXTS["net"], "Network.chip.Link.middle", "VC", 2)
    machine = translated(net=with_key(net, "Network.chip.Routes", "LEFT.to.odd", "right:1")).machine
    (route,) = machine.networks["chip"].routes
    assert (route.at, route.to, route.via, route.virtual_channel) == ("left", ("odd",), "right", 1)


def test_other_clocks_become_gpu_cycles():
    machine = changed("si", "Device", "Frequency", 2000).machine
    assert (machine.caches["l2-odd"].latency, machine.memories["main"].dram.latency_ns) == (24, 150)
    assert [(each.bytes_per_cycle, each.latency) for each in machine.networks.values()] == [(16, 2), (18, 4)]


def test_a_memory_with_a_directory_latency_has_a_directory():
    machine = changed("mem", "Module main", "DirectoryLatency", 5).machine
    assert Layout(machine).sites[-1].is_coherent and not Layout(translated().machine).sites[-1].is_coherent


def test_a_network_above_the_top_draws_a_warning():
    (warning,) = changed("mem", "Module L1-west", "HighNetwork", "board").warnings
    assert "[Module L1-west] HighNetwork has no effect" in warning


def test_a_slip_in_a_key_is_named_with_its_line():
    (warning,) = translated(si="[Device]\nNumComputeUnits = 2\nFrequncy = 5\n").warnings
    assert warning == "si:3: [Device] Frequncy has no effect: Multi2Sim has no such key here. Did you mean Frequency?"


def test_a_file_for_a_cpu_alone_leaves_the_gpu_its_default():
    mem = TEXTS["mem"].replace("SouthernIslands", "x86").replace("ComputeUnit", "Core")
    machine, warnings, *_ = translated(mem=mem)
    assert "no [Entry] for SouthernIslands, so that gets the default hierarchy" in warnings[0]
    assert {"l1-west", "si-vector-l1-1"} <= machine.caches.keys()
    assert machine.cpu.cores == 2


def test_names_that_a_table_cannot_have_stay_apart():
    tables = translated(mem=TEXTS["mem"].replace("L1-west", "L1.a").replace("L1-east", "L1:a")).tables
    assert list(tables.spellings["modules"].values())[:2] == ["L1.a", "L1:a"]


@pytest.mark.parametrize(
    ("kind", "section", "key", "value", "cause"),
    [
        ("mem", "Module L2-odd", "AddressRange", "ADDR DIV 64 MOD 4 EQ 1", "nothing serves"),
        ("mem", "Module L2-odd", "AddressRange", "BOUNDS 0 0xFFFFFFFF", "both L2-even and L2-odd serve"),
        ("mem", "Module main", "AddressRange", "BOUNDS 0 0xEFFFFFFF", "nothing serves .*0xf0000000"),
        ("mem", "Module main", "AddressRange", "BOUNDS 0", r"mem:\d+: \[Module main\] AddressRange is neither"),
        ("mem", "Module L2-odd", "LowModules", "L2-even", "LowNetwork is board, so it cannot reach L2-even"),
        ("mem", "Module L2-odd", "LowModules", "mane", r"Add \[Module mane\]"),
        ("mem", "Module L2-odd", "HighNetworkNode", "left", "no end node of chip"),
        ("mem", "Module L2-odd", "Geometry", None, "lacks Geometry"),
        ("mem", "Module main", "AddressRange", "", "AddressRange is neither"),
        ("mem", "Entry east", "Arch", "SouthernIsland", "Give one of SouthernIslands, x86"),
        ("mem", "Entry east", "ComputeUnit", 0, r"is that of \[Entry west\] too"),
        ("mem", "Entry east", "DataModule", "L1-east", "another name for DataModule"),
        ("mem", "CacheGeometry small", "BlockSize", 48, "BlockSize cannot be 48. Give a power of two"),
        ("mem", "CacheGeometry small", "Policy", "MRU", "Give one of LRU, FIFO, Random"),
        ("si", "Device", "NumComputeUnits", 3, "missing for compute unit 2 of 3"),
        ("si", "Device", "Frequency", "1.5", r"si:3: \[Device\] Frequency cannot be '1.5'"),
        ("net", "Network.chip.Link.middle", "Dest", "centre", "no node of this network"),
        ("net", "Network.chop.Node.a", "Type", "Switch", "belongs to no network"),
        ("net", "Network.chip.Routes", "left", "right", "is no route"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(kind, section, key, value, cause):
    with pytest.raises(InputError, match=cause):
        changed(kind, section, key, value)


def test_a_refusal_names_the_slip_that_caused_it():
    with pytest.raises(InputError, match=r"both L2-even and L2-odd serve.*\n.*Did you mean AddressRange"):
        translated(mem=TEXTS["mem"].replace("AddressRange", "AdressRange", 1))


def test_an_empty_memory_file_is_refused():
    with pytest.raises(InputError, match=r"has no \[Entry NAME\]"):
        translated(mem="\n")


def test_a_loop_of_caches_is_refused():
    mem = TEXTS["mem"] + "".join(
        f"[Module {upper}]\nType = Cache\nGeometry = small\nLowModules = {lower}\n" for upper, lower in ("ab", "ba")
    )
    with pytest.raises(InputError, match=r"loop.*(a -> b|b -> a)"):
        translated(mem=mem)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Sets = 1", "f:1: Sets is in no section"),
        ("[a]\n\nwords", "f:3: 'words' is neither"),
        ("[a", "is no section"),
        ("[a]\n[ A ]", "also on line 1"),
        ("[a]\nx = 1\nX = 2", "also on line 2"),
    ],
)
def test_bad_syntax(text, cause):
    with pytest.raises(InputError, match=cause):
        IniFile("f", text)


def test_numbers_are_multi2sims():
    texts = ["10", "010", "0x1F", "2k", "2K", "1m", "0", "09", "-1", "1e3", ""]
    assert list(map(to_integer, texts)) == [10, 8, 31, 2048, 2000, 1 << 20, 0, None, None, None, None]


def test_files_as_people_save_them(tmp_path):
    for number, text in enumerate(TEXTS.values()):
        lines = [
            f"\t{re.sub('^[A-Z][A-Za-z]* =', lambda key: key[0].upper(), line)}  # why" for line in text.splitlines()
        ]
        (tmp_path / str(number)).write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert translate_files(sorted(tmp_path.iterdir(), reverse=True), {})[:2] == translated()[:2]


WORDS = st.sampled_from(["", "0", "1", "-1", "7", "1g", "9" * 30, "main", "left", "west", "chip", "Bus", "\0", "a b"])


@settings(max_examples=150)
@given(st.sampled_from(list(TEXTS)), st.lists(st.tuples(st.integers(0, 70), st.none() | WORDS | st.text()), max_size=3))
def test_any_damage_gives_a_machine_or_a_message(kind, edits):
    lines = TEXTS[kind].splitlines()
    for number, word in edits:
        key, equals, _ = lines[number % len(lines)].rpartition("=")
        lines[number % len(lines)] = "" if word is None else key + equals + word
    try:
        machine = translated(**{kind: "\n".join(lines) + "\n"}).machine
    except InputError as error:
        assert str(error).startswith(("si", "mem", "net"))
    else:
        assert load_machine(machine) == machine
