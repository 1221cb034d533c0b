"""The summary and the report of --si-report, under Multi2Sim's names."""

from collections.abc import Mapping

from lanewise.compat.m2s.gpu import Values
from lanewise.compat.m2s.ini import Sections, ratio
from lanewise.model.counters import ComputeUnitCounters
from lanewise.model.result import Result, TimedResult
from lanewise.report.launches import KernelTotal

_CLASSES = {
    "BranchInstructions": ("branch",),
    "LDSInstructions": ("local_memory",),
    "ScalarALUInstructions": ("scalar_alu", "other"),  # Multi2Sim's scalar unit runs waits and barriers
    "ScalarMemInstructions": ("scalar_memory",),
    "VectorALUInstructions": ("vector_alu",),
    "VectorMemInstructions": ("vector_memory",),
}
_IDLE = ComputeUnitCounters(0, 0, {}, 0, 0, 0, 0)


class Totals:
    """All launches of a run, which Multi2Sim does not tell apart."""

    def __init__(self) -> None:
        self.launches = 0
        self.work_groups = 0
        self.instructions = 0
        self.cycles = 0
        self._sum: KernelTotal | None = None

    def add(self, result: Result, work_groups: int) -> None:
        self.launches += 1
        self.work_groups += work_groups
        self.instructions += result.wavefront_instructions
        self.cycles += result.cycles if isinstance(result, TimedResult) else 0
        if self._sum is None:
            self._sum = KernelTotal(result)
        else:
            self._sum.add(result)

    @property
    def result(self) -> Result | None:
        return self._sum.result if self._sum else None

    @property
    def timed(self) -> TimedResult | None:
        return result if isinstance(result := self.result, TimedResult) else None


def general_summary(real_seconds: float, end: str, cycles: int, mhz: float | None) -> Sections:
    """Without a clock, nothing was timed."""
    return {"General": {"RealTime": f"{real_seconds:.2f} [s]", "SimEnd": end, **simulated_time(cycles, mhz)}}


def gpu_summary(totals: Totals, mhz: float | None) -> Sections:
    seconds = result.host_seconds if (result := totals.result) else 0
    values = {
        "RealTime": f"{seconds:.2f} [s]",
        "Instructions": totals.instructions,
        "InstructionsPerSecond": round(totals.instructions / seconds) if seconds else 0,
        **_counts(totals),
        **simulated_time(totals.cycles, mhz),
    }
    if mhz:
        values["CyclesPerSecond"] = round(totals.cycles / seconds) if seconds else 0
    return {"SouthernIslands": values}


def gpu_report(totals: Totals, config: dict[str, Values], compute_units: int) -> Sections:
    sections: dict[str, Mapping[str, object]] = {
        f"Config.{'LDS' if name == 'LocalDataShare' else name}": values for name, values in config.items()
    }
    sections["Device"] = _counts(totals) | _rate(totals.instructions, totals.cycles)
    used = result.compute_units if (result := totals.timed) else {}
    for number in range(compute_units):
        sections[f"ComputeUnit {number}"] = _compute_unit(used.get(number, _IDLE))
    return sections


def simulated_time(cycles: int, mhz: float | None) -> dict[str, object]:
    if mhz is None:
        return {}
    return {"SimTime": f"{cycles * 1000 / mhz:.2f} [ns]", "Frequency": f"{mhz:.0f} [MHz]", "Cycles": cycles}


def _counts(totals: Totals) -> dict[str, object]:
    mix = result.mix if (result := totals.result) else {}
    return {"NDRangeCount": totals.launches, "WorkGroupCount": totals.work_groups, **_by_class(mix)}


def _by_class(mix: dict[str, int]) -> dict[str, int]:
    return {name: sum(mix.get(kind, 0) for kind in kinds) for name, kinds in _CLASSES.items()}


def _rate(instructions: int, cycles: int) -> dict[str, object]:
    return {"Instructions": instructions, "Cycles": cycles, "InstructionsPerCycle": ratio(instructions, cycles)}


def _compute_unit(unit: ComputeUnitCounters) -> dict[str, object]:
    classes = {name.replace("VectorALU", "SIMD"): count for name, count in _by_class(unit.mix).items()}
    values = {"WorkGroupCount": unit.work_groups, **classes, **_rate(sum(classes.values()), unit.cycles)}
    values["LDS.Accesses"] = unit.local_reads + unit.local_writes
    for name, lanes, passes in (
        ("Reads", unit.local_reads, unit.local_read_passes),
        ("Writes", unit.local_writes, unit.local_write_passes),
    ):
        effective = min(passes, lanes)
        values |= {f"LDS.{name}": lanes, f"LDS.Effective{name}": effective, f"LDS.Coalesced{name}": lanes - effective}
    return values
