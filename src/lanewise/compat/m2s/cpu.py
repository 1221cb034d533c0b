"""The file of --x86-config, as the `cpu` fields of a machine."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lanewise.compat.m2s.ini import IniFile, Section, to_ini
from lanewise.machines.fields import FIELDS
from lanewise.machines.rules import Number

Value = int | bool | str


class Key(NamedTuple):
    default: Value  # version 5's, or version 4.2's where only that reads the key
    field: str = ""
    choices: tuple[str, ...] = ()
    other_spelling: str = ""


_TURNS, _SHARING = ("Shared", "TimeSlice"), ("Private", "Shared")

UNITS = {  # the field, the count, OpLat and IssueLat
    "IntAdd": ("int_add", 3, 1, 1),
    "IntMult": ("int_multiply", 1, 3, 1),
    "IntDiv": ("int_divide", 1, 14, 11),
    "EffAddr": ("address", 3, 2, 2),
    "Logic": ("logic", 3, 1, 1),
    "FloatSimple": ("x87_simple", 1, 2, 1),
    "FloatAdd": ("x87_add", 1, 3, 1),
    "FloatCompare": ("x87_compare", 1, 3, 1),
    "FloatMult": ("x87_multiply", 1, 5, 1),
    "FloatDiv": ("x87_divide", 1, 12, 5),
    "FloatComplex": ("x87_complex", 1, 22, 14),
    "XmmIntAdd": ("xmm_int_add", 1, 1, 1),
    "XmmIntMult": ("xmm_int_multiply", 1, 3, 1),
    "XmmIntDiv": ("xmm_int_divide", 1, 14, 11),
    "XmmLogic": ("xmm_logic", 1, 1, 1),
    "XmmFloatAdd": ("xmm_add", 1, 3, 1),
    "XmmFloatCompare": ("xmm_compare", 1, 3, 1),
    "XmmFloatMult": ("xmm_multiply", 1, 5, 1),
    "XmmFloatDiv": ("xmm_divide", 1, 12, 6),
    "XmmFloatConv": ("xmm_convert", 1, 3, 1),
    "XmmFloatComplex": ("xmm_complex", 1, 22, 14),
}


def old_unit_name(name: str) -> str:
    """Version 4.2's, where that differs by more than its letter case."""
    return name.replace("Xmm", "XMM").replace("Compare", "Comp") if "Compare" in name else ""


def _unit_keys() -> Iterator[tuple[str, Key]]:
    for name, (unit, *defaults) in UNITS.items():
        for key, field, default in zip(
            ("Count", "OpLat", "IssueLat"), ("count", "latency", "interval"), defaults, strict=True
        ):
            other = old_unit_name(name) and f"{old_unit_name(name)}.{key}"
            yield f"{name}.{key}", Key(default, f"units.{unit}.{field}", other_spelling=other)


KEYS = {
    "General": {
        "Frequency": Key(1000, "clock_mhz"),
        "Cores": Key(1, "cores"),
        "Threads": Key(1, "threads"),
        "FastForward": Key(0),
        "ContextQuantum": Key(100_000, "context_quantum"),
        "ThreadQuantum": Key(1000, "thread_quantum"),
        "ThreadSwitchPenalty": Key(0, "thread_switch_penalty"),
        "RecoverKind": Key("Writeback", "pipeline.recover_at", ("Writeback", "Commit")),
        "RecoverPenalty": Key(0, "pipeline.recover_penalty"),
        "ProcessPrefetchHints": Key(True, "pipeline.prefetch_hints"),
        "PrefetchHistorySize": Key(10, "pipeline.prefetch_history"),
    },
    "Pipeline": {
        "FetchKind": Key("TimeSlice", "pipeline.fetch_kind", (*_TURNS, "SwitchOnEvent")),
        "DecodeWidth": Key(4, "pipeline.decode_width"),
        "DispatchKind": Key("TimeSlice", "pipeline.dispatch_kind", _TURNS),
        "DispatchWidth": Key(4, "pipeline.dispatch_width"),
        "IssueKind": Key("TimeSlice", "pipeline.issue_kind", _TURNS),
        "IssueWidth": Key(4, "pipeline.issue_width"),
        "CommitKind": Key("Shared", "pipeline.commit_kind", _TURNS),
        "CommitWidth": Key(4, "pipeline.commit_width"),
        "OccupancyStats": Key(False),
    },
    "Queues": {
        "FetchQueueSize": Key(64, "queues.fetch_bytes"),
        "UopQueueSize": Key(32, "queues.uops"),
        "RobKind": Key("Private", "queues.reorder_buffer_kind", _SHARING),
        "RobSize": Key(64, "queues.reorder_buffer"),
        "IqKind": Key("Private", "queues.instruction_queue_kind", _SHARING),
        "IqSize": Key(40, "queues.instruction_queue"),
        "LsqKind": Key("Private", "queues.load_store_queue_kind", _SHARING),
        "LsqSize": Key(20, "queues.load_store_queue"),
        "RfKind": Key("Private", "queues.registers_kind", _SHARING),
        "RfIntSize": Key(80, "queues.integer_registers"),
        "RfFpSize": Key(40, "queues.x87_registers"),
        "RfXmmSize": Key(40, "queues.xmm_registers"),
    },
    "TraceCache": {
        "Present": Key(False, "trace_cache.present"),
        "Sets": Key(64, "trace_cache.sets"),
        "Assoc": Key(4, "trace_cache.ways"),
        "TraceSize": Key(16, "trace_cache.trace_uops"),
        "BranchMax": Key(3, "trace_cache.branches"),
        "QueueSize": Key(32, "trace_cache.queue_uops"),
    },
    "BranchPredictor": {
        "Kind": Key(
            "TwoLevel", "branches.predictor", ("Perfect", "Taken", "NotTaken", "Bimodal", "TwoLevel", "Combined")
        ),
        "BTB.Sets": Key(256, "branches.btb_sets"),
        "BTB.Assoc": Key(4, "branches.btb_ways"),
        "Bimod.Size": Key(1024, "branches.bimodal_counters"),
        "Choice.Size": Key(1024, "branches.choice_counters"),
        "RAS.Size": Key(32, "branches.return_stack"),
        "TwoLevel.L1Size": Key(1, "branches.histories"),
        "TwoLevel.L2Size": Key(1024, "branches.pattern_tables"),
        "TwoLevel.HistorySize": Key(8, "branches.history_bits"),
    },
    "FunctionalUnits": dict(_unit_keys()),
}


_NEVER_USED = [key for key in KEYS["FunctionalUnits"] if key.startswith("XmmIntDiv")]
_WITHOUT_KEYS = {"pipeline.system_call_cycles": 0, "pipeline.pause_cycles": 0, "pipeline.forward_latency": 1}
# Multi2Sim fetches until its queue is full, and only a cache's ports hold loads and stores back.
_ALSO_SETS = (
    ("Queues", "FetchQueueSize", "pipeline.fetch_bytes"),
    ("Pipeline", "IssueWidth", "pipeline.load_ports"),
    ("Pipeline", "IssueWidth", "pipeline.store_ports"),
)


class CpuConfig(NamedTuple):
    fields: dict[str, object]  # by their keys below `cpu`
    in_force: dict[str, dict[str, Value]]  # by Multi2Sim's sections and keys

    def number(self, key: str) -> int:
        """Of [General]."""
        return int(self.in_force["General"][key])


def read_cpu(file: IniFile, cores: int = 1) -> CpuConfig:
    """`cores` is for a file that does not say."""
    config = CpuConfig(dict(_WITHOUT_KEYS), {})
    for name, keys in KEYS.items():
        section, values = file.section(name), config.in_force.setdefault(name, {})
        for key, rule in keys.items():
            spelling = section.spelling(key, *filter(None, [rule.other_spelling]))
            value = values[key] = _value(section, spelling, rule._replace(default=cores) if key == "Cores" else rule)
            if rule.field:
                value = re.sub("(?<!^)(?=[A-Z])", "_", value).lower() if isinstance(value, str) else value
                config.fields[rule.field] = section.as_field(spelling, f"cpu.{rule.field}", value)
                section.stands_for(f"cpu.{rule.field}", spelling)
    for name, key, field in _ALSO_SETS:
        config.fields[field] = file.section(name).as_field(key, f"cpu.{field}", config.in_force[name][key])
    file.section("FunctionalUnits").ignore("SSE divides no integers", *_NEVER_USED)
    return config


def _value(section: Section, key: str, rule: Key) -> Value:
    if isinstance(rule.default, bool):
        return section.flag(key, rule.default)
    if isinstance(rule.default, str):
        return section.choice(key, rule.choices, rule.default)
    bounds = FIELDS[f"cpu.{rule.field}"].rule if rule.field else None
    least, most = (bounds.least, bounds.most) if isinstance(bounds, Number) else (0, 2**62)
    return section.integer(key, rule.default, int(least), int(most))


def default_cpu_config() -> str:
    """The keys that take effect, with their defaults."""
    return to_ini(
        {
            name: {key: rule.default for key, rule in keys.items() if key not in _NEVER_USED}
            for name, keys in KEYS.items()
        }
    )
