"""From --x86-config, --ctx-config and the x86 entries of --mem-config to a machine and its programs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanewise.compat.m2s.contexts import read_contexts
from lanewise.compat.m2s.cpu import KEYS, default_cpu_config, read_cpu
from lanewise.compat.m2s.hierarchy import GPU
from lanewise.compat.m2s.ini import IniFile
from lanewise.compat.m2s.machine import translate, translate_files
from lanewise.machines import load_machine
from lanewise.machines.layout import Layout
from lanewise.machines.printing import to_toml
from lanewise.model.errors import InputError
from tests.compat.m2s.test_translation import EXAMPLE, WORDS, with_key

FUSED = EXAMPLE / "fused"
TEXTS = {kind: (FUSED / f"{kind}-config").read_text() for kind in ("si", "mem", "x86")}


def translated(**texts):
    files = {kind: IniFile(kind, text) for kind, text in (TEXTS | texts).items() if text is not None}
    return translate(files.get("si"), files.get("mem"), None, files.get("x86"))


def first_levels(machine):
    entrances = Layout(machine).entrances
    return [entrances["cpu", core].data[0].name for core in range(machine.cpu.cores)]


def entry(name, **keys):
    return f"[Entry {name}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())


def test_the_example_and_its_toml(tmp_path):
    machine, warnings, *_ = translate_files([FUSED], {})
    assert (warnings, first_levels(machine)) == ([], ["l1-core-0", "l1-core-1"])
    assert (machine.cpu.queues.reorder_buffer, machine.cpu.branches.predictor) == (96, "combined")
    assert [machine.caches[name].protocol for name in ("l1-core-1", "l1-unit-1", "l2")] == ["moesi", "nmoesi", "nmoesi"]
    (tmp_path / "m.toml").write_text(to_toml(machine))
    assert load_machine(tmp_path / "m.toml") == machine


def test_buffers_cross_a_link_only_between_separate_memories():
    memories = "".join(f"[Module {name}]\nType = MainMemory\nBlockSize = 64\nLatency = 9\n" for name in "ab")
    apart = (
        memories
        + entry("c", Arch="x86", Core=0, Thread=0, Module="a")
        + entry("g", Arch=GPU, ComputeUnit=0, Module="b")
    )
    assert translated().machine.host_link.zero_copy
    assert not translated(si=None, x86=None, mem=apart).machine.host_link.zero_copy
    assert not translated(mem=None).machine.host_link.zero_copy


def test_the_defaults_are_multi2sims():
    machine, warnings, *_ = translated(si=None, mem=None, x86=default_cpu_config())
    cpu, caches = machine.cpu, machine.caches
    assert (cpu.cores, cpu.clock_mhz, cpu.queues.load_store_queue, cpu.units.int_divide.latency) == (1, 1000, 20, 14)
    assert [(caches[name].size_bytes, caches[name].latency) for name in ("x86-l1-0", "x86-l2")] == [
        (2048, 1),
        (16384, 10),
    ]
    assert (machine, warnings) == (translate(None, None, None, used={"x86"}).machine, [])


def test_every_key_has_a_field_of_its_own_or_draws_a_warning():
    usual, changes = read_cpu(IniFile("x86")).fields, set()
    for section, keys in KEYS.items():
        for key, rule in keys.items():
            others = [choice for choice in rule.choices if choice != rule.default]
            for value in others or [not rule.default if isinstance(rule.default, bool) else 2 * rule.default or 1]:
                config = read_cpu(file := IniFile("x86", f"[{section}]\n{key} = {value}"))
                assert config.in_force[section][key] == value
                assert bool(file.warnings()) == key.startswith("XmmIntDiv")
                change = frozenset(config.fields.items() - usual.items())
                assert change not in changes and (change or key in ("FastForward", "OccupancyStats")), key
                changes |= {change} - {frozenset()}


@pytest.mark.parametrize(
    ("key", "unit"),
    [
        *(("FloatComp", "x87_compare"), ("FloatCompare", "x87_compare"), ("XMMIntAdd", "xmm_int_add")),
        *(("XMMFloatComp", "xmm_compare"), ("XmmFloatCompare", "xmm_compare"), ("XMMFloatComplex", "xmm_complex")),
    ],
)
def test_both_versions_spell_a_unit(key, unit):
    file = IniFile("x86", f"[FunctionalUnits]\n{key}.OpLat = 77")
    assert (read_cpu(file).fields[f"units.{unit}.latency"], file.warnings()) == (77, [])


def test_a_printed_machine_warns_of_what_it_cannot_hold(tmp_path):
    (tmp_path / "a").write_text("[General]\nFastForward = 5\n")
    (warning,) = translate_files([tmp_path / "a"], {}).warnings
    assert "FastForward has no effect" in warning


def test_cores_go_by_their_numbers_and_not_by_their_order():
    mem = with_key(with_key(TEXTS["mem"], "Entry core-0", "Core", 1), "Entry core-1", "Core", 0)
    assert first_levels(translated(mem=mem, x86=None).machine) == ["l1-core-1", "l1-core-0"]


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        ({"Arch": "x86", "Core": 0, "Thread": 1, "Module": "L1-core-0"}, None),
        ({"Arch": "x86", "Core": 0, "Thread": 1, "Module": "L1-core-1"}, "a core's threads use those of its first"),
        ({"Arch": "x86", "Core": 0, "Thread": 2, "Module": "L1-core-0"}, "Thread has no effect: a core has only 2"),
        ({"Arch": "x86", "Core": 2, "Thread": 0, "Module": "L1-core-0"}, "Core has no effect: the CPU has only 2"),
        ({"Arch": "ARM", "Core": 0, "Thread": 0, "Module": "L1-core-1"}, "Arch = ARM has no effect"),
    ],
)
def test_an_entry_that_no_core_uses_draws_a_warning(keys, warning):
    machine, warnings, *_ = translated(mem=TEXTS["mem"] + entry("more", **keys), x86="[General]\nCores=2\nThreads=2")
    assert first_levels(machine) == ["l1-core-0", "l1-core-1"]
    assert [warning in each for each in warnings] == [True] * bool(warning)


def test_latencies_are_exact_without_a_gpu_and_draw_a_warning_beside_a_slower_one():
    fast = {kind: with_key(TEXTS[kind], "General", "Frequency", 3000) for kind in ("mem", "x86")}
    (warning,) = translated(**fast).warnings
    assert "Frequency is not met exactly" in warning and "steps of 3" in warning
    cpu_only = fast["mem"].replace("SouthernIslands\nComputeUnit", "x86\nThread = 1\nCore")
    machine = translated(si=None, mem=cpu_only, x86=fast["x86"]).machine
    assert (machine.gpu.clock_mhz, machine.caches["l1-core-0"].latency, machine.caches["l2"].latency) == (3000, 2, 12)


@pytest.mark.parametrize(
    ("kind", "section", "key", "value", "cause"),
    [
        ("x86", "General", "Cores", 3, "missing for core 2 of 3"),
        ("x86", "General", "Cores", 0, r"x86:2: \[General\] Cores"),
        ("x86", "Pipeline", "FetchKind", "Fast", "Give one of Shared, TimeSlice, SwitchOnEvent"),
        ("x86", "BranchPredictor", "BTB.Sets", 100, r"BTB.Sets cannot be 100.* power of two"),
        ("mem", "Entry core-1", "Core", 0, r"those of \[Entry core-0\] too"),
        ("mem", "Entry core-1", "Core", None, "lacks Core"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(kind, section, key, value, cause):
    with pytest.raises(InputError, match=cause):
        translated(**{kind: with_key(TEXTS[kind], section, key, value)})


def test_contexts_are_numbered_without_gaps():
    file = IniFile("ctx", "".join(f"[context {number}]\nExe = /bin/sh\nArgs = {number}\n" for number in (1, 3, 0)))
    assert [program.arguments[1] for program in read_contexts(file)] == ["0", "1"]
    (warning,) = file.warnings()
    assert "[context 3] has no effect" in warning and "no [Context 2]" in warning


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 130), WORDS | st.sampled_from(["4096", "Shared", "On"])), max_size=3))
def test_any_damage_gives_a_machine_or_a_message(edits):
    lines = default_cpu_config().splitlines()
    for number, word in edits:
        key, equals, _ = lines[number % len(lines)].rpartition("=")
        lines[number % len(lines)] = key + equals + word
    try:
        machine = translated(x86="\n".join(lines)).machine
    except InputError as error:
        assert str(error).startswith(("si", "mem", "x86"))
    else:
        assert load_machine(machine) == machine
