"""The file of --si-config, as the `gpu` fields of a machine."""

from collections.abc import Callable
from typing import NamedTuple

from lanewise.compat.m2s.ini import IniFile, Section, to_ini
from lanewise.machines.rules import KIB

_LANES = 64
_INSTRUCTION_BYTES = 8  # the longest
_WORD_BYTES = 4

Values = dict[str, int]


class Key(NamedTuple):
    """`convert` makes the field's value from the key's, and from the number of wavefront pools."""

    default: int  # version 5's, or version 4.2's where only that reads the key
    field: str = ""
    convert: Callable[[int, int], int] = lambda value, pools: value
    unused_because: str = ""
    other_spelling: str = ""


def _buffer(default: int = 1, other_spelling: str = "") -> Key:
    return Key(default, unused_because="a unit has no buffers between its stages", other_spelling=other_spelling)


def _pipeline(unit: str, issue_buffer: int = 1, **own: Key) -> dict[str, Key]:
    return {
        "Width": Key(1, f"{unit}.count"),
        "IssueBufferSize": _buffer(issue_buffer),
        "DecodeLatency": Key(1, f"{unit}.decode"),
        "DecodeBufferSize": _buffer(),
        **own,
    }


def _staged(unit: str, issue_buffer: int = 1, **own: Key) -> dict[str, Key]:
    return {
        **_pipeline(unit, issue_buffer, ReadLatency=Key(1, f"{unit}.read"), ReadBufferSize=_buffer(), **own),
        "WriteLatency": Key(1, f"{unit}.write"),
        "WriteBufferSize": _buffer(other_spelling="write_buffer_size"),
    }


_RUNS_AHEAD = "instructions are fetched ahead, and issue in their pool's turn"
KEYS: dict[str, dict[str, Key]] = {
    "Device": {"Frequency": Key(1000, "clock_mhz"), "NumComputeUnits": Key(32, "compute_units")},
    "ComputeUnit": {
        "NumWavefrontPools": Key(4, "wavefront_pools"),
        "MaxWorkGroupsPerWavefrontPool": Key(10, "work_groups", lambda groups, pools: groups * pools),
        "MaxWavefrontsPerWavefrontPool": Key(10, "wavefronts_per_pool"),
        "NumVectorRegisters": Key(65536, "vector_registers", lambda registers, pools: registers // pools // _LANES),
        "NumScalarRegisters": Key(2048, "scalar_registers", lambda registers, pools: registers // pools),
    },
    "FrontEnd": {
        "FetchLatency": Key(1, unused_because=_RUNS_AHEAD),
        "FetchWidth": Key(1, "fetch_bytes", lambda instructions, _: instructions * _INSTRUCTION_BYTES),
        "FetchBufferSize": Key(10, unused_because=_RUNS_AHEAD),
        "IssueLatency": Key(1, unused_because=_RUNS_AHEAD),
        "IssueWidth": Key(5, "issue_width"),
        "MaxInstIssuedPerType": Key(
            1,
            unused_because="a unit takes as many instructions as its Width",
            other_spelling="MaxInstructionsIssuedPerType",
        ),
    },
    "SIMDUnit": _pipeline(
        "simd",
        NumSIMDLanes=Key(16, "simd.lanes"),
        ReadExecWriteLatency=Key(8, "simd.execute"),
        ReadExecWriteBufferSize=_buffer(2),
    ),
    "ScalarUnit": _staged("scalar_unit", 4, ALULatency=Key(4, "scalar_unit.execute"), ExecBufferSize=_buffer(32)),
    "BranchUnit": _staged("branch_unit", ExecLatency=Key(16, "branch_unit.execute"), ExecBufferSize=_buffer(16)),
    "LDSUnit": _staged("local_memory", 4, MaxInflightMem=Key(32, unused_because="only its banks limit local memory")),
    "VectorMemUnit": _staged(
        "vector_memory", MaxInflightMem=Key(32, "vector_memory.in_flight", lambda most, pools: -(-most // pools))
    ),
    "LocalDataShare": {
        "Size": Key(65536, "local_memory.size_bytes"),
        "AllocSize": Key(64, "local_memory.granule_bytes"),
        "BlockSize": Key(64),
        "Latency": Key(2, "local_memory.latency"),
        "Ports": Key(2),
    },
}


class GpuConfig(NamedTuple):
    fields: dict[str, object]  # by their keys below `gpu`
    in_force: dict[str, Values]  # by Multi2Sim's sections and keys


def read_gpu(file: IniFile, entries: int = 0) -> GpuConfig:
    """Unless the file says how many compute units there are, there are no more than have `entries` into memory."""
    sections = {name: file.section(name, *["LDS"] * (name == "LocalDataShare")) for name in KEYS}
    values = {name: _values(sections[name], keys) for name, keys in KEYS.items()}
    if entries and not sections["Device"].has("NumComputeUnits"):
        values["Device"]["NumComputeUnits"] = min(values["Device"]["NumComputeUnits"], entries)
    pools = values["ComputeUnit"]["NumWavefrontPools"]
    # ReadExecWriteLatency covers three stages, and ExecLatency all that a jump costs.
    fields: dict[str, object] = {"simd.read": 0, "simd.write": 0, "branch_unit.taken_cycles": 0}
    for name, keys in KEYS.items():
        for key, rule in keys.items():
            if rule.field:
                value = rule.convert(values[name][key], pools)
                fields[rule.field] = sections[name].as_field(key, f"gpu.{rule.field}", value)
                sections[name].stands_for(f"gpu.{rule.field}", key)
    local = values["LocalDataShare"]
    fields["max_local_bytes"] = sections["LocalDataShare"].as_field(
        "Size", "gpu.max_local_bytes", min(local["Size"], 64 * KIB)
    )
    fields["local_memory.banks"] = fields["local_memory.lanes"] = _banks(sections["LocalDataShare"], local)
    for section, _ in file.matching("SISpatialReport"):
        section.ignore_all("there is no report by interval")
    return GpuConfig(fields, values)


def _values(section: Section, keys: dict[str, Key]) -> Values:
    values = {}
    for key, rule in keys.items():
        spelling = section.spelling(key, *filter(None, [rule.other_spelling]))
        values[key] = section.integer(spelling, rule.default, least=0 if key.endswith("Latency") else 1)
        if rule.unused_because:
            section.ignore(rule.unused_because, spelling)
    return values


def _banks(section: Section, values: Values) -> int:
    """As many as move the same bytes in a cycle."""
    words = values["BlockSize"] * values["Ports"] // _WORD_BYTES
    banks = 1 << min(max(words, 1), _LANES).bit_length() - 1
    if banks != words:
        for key in filter(section.has, ("BlockSize", "Ports")):
            section.warn(key, f"is not met exactly: local memory moves {banks * _WORD_BYTES} bytes a cycle.")
    return banks


def default_config() -> str:
    """The keys that take effect, with their defaults."""
    return to_ini(
        {
            name: {key: rule.default for key, rule in keys.items() if not rule.unused_because}
            for name, keys in KEYS.items()
        }
    )
