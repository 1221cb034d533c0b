"""The CPU's summary and the report of --x86-report, under Multi2Sim's names."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from lanewise.compat.m2s.cpu import UNITS, CpuConfig, old_unit_name
from lanewise.compat.m2s.gpu_reports import simulated_time
from lanewise.compat.m2s.ini import Sections, ratio
from lanewise.cpu.result import CpuResult
from lanewise.machines.cpu import Cpu
from lanewise.model.cpu_counters import ThreadCounters, UnitCounters, branches_of
from lanewise.timing.cpu.result import TimedCpuResult

Values = dict[str, object]

_CLASSES = {  # Our micro-operations go by their unit, so each counts as the commonest of Multi2Sim's on that unit.
    "Integer": {"int_add": "add", "int_multiply": "mult", "int_divide": "div", "address": "effaddr"},
    "Logic": {"logic": "and"},
    "FloatingPoint": {
        **{"x87_simple": "fmove", "x87_add": "fadd", "x87_compare": "fcomp", "x87_multiply": "fmult"},
        **{"x87_divide": "fdiv", "x87_complex": "fsqrt"},
    },
    "Xmm": {
        **{"xmm_int_add": "x-add", "xmm_int_multiply": "x-mult", "xmm_int_divide": "x-div", "xmm_logic": "x-move"},
        **{"xmm_add": "x-fadd", "xmm_compare": "x-fcomp", "xmm_multiply": "x-fmult", "xmm_divide": "x-fdiv"},
        **{"xmm_convert": "x-conv", "xmm_complex": "x-fsqrt"},
    },
    "Memory": {"load": "load", "store": "store", "prefetch": "prefetch"},
    "Ctrl": {"branch": "branch"},
    "Nop": {"nop": "nop"},
}
_STAGES = {"Dispatch": "dispatched", "Issue": "issued", "Commit": "committed"}
_STALLS = {
    "uop_queue": ("no_uops",),
    "rob": ("reorder_buffer", "fence"),
    "iq": ("instruction_queue",),
    "lsq": ("load_store_queue",),
    "rename": ("registers",),
}
_QUEUES = {
    "ROB": "reorder_buffer",
    "IQ": "instruction_queue",
    "LSQ": "load_store_queue",
    "RF_Int": "integer_registers",
    "RF_Fp": "x87_registers",
    "RF_Xmm": "xmm_registers",
}
_ARCHITECTURES = {"arm": "ARM", "mips": "MIPS", "mipsel": "MIPS"}
_UNUSED = UnitCounters(0, 0, 0)


def cpu_summary(result: CpuResult, mhz: float) -> Sections:
    seconds, timed = result.host_seconds, result if isinstance(result, TimedCpuResult) else None
    instructions = result.instructions + (timed.fast_forwarded if timed else 0)
    values: Values = {
        "RealTime": f"{seconds:.2f} [s]",
        "Instructions": instructions,
        "InstructionsPerSecond": round(instructions / seconds),
        "Contexts": result.threads,
    }
    if timed:
        values |= {
            **simulated_time(timed.cycles, mhz),
            "CyclesPerSecond": round(timed.cycles / seconds),
            "FastForwardInstructions": timed.fast_forwarded,
            "CommittedInstructions": timed.instructions,
            "CommittedInstructionsPerCycle": ratio(timed.instructions, timed.cycles),
            "CommittedMicroInstructions": timed.uops,
            "CommittedMicroInstructionsPerCycle": ratio(timed.uops, timed.cycles),
            "BranchPredictionAccuracy": _branches([*timed.hardware_threads.values()])["Commit.PredAcc"],
        }
    return {_ARCHITECTURES.get(result.programs[0].isa, "x86"): values}


class CpuReport:
    def __init__(self, result: TimedCpuResult, cpu: Cpu, config: CpuConfig) -> None:
        self._result, self._cpu, self._config = result, cpu, config

    def sections(self) -> Sections:
        """Each core and thread is there twice, under the names of both versions."""
        result, cpu = self._result, self._cpu
        sections: dict[str, Mapping[str, object]] = {
            f"Config.{name}": values for name, values in self._config.in_force.items()
        }
        sections["Global"] = {
            "Cycles": result.cycles,
            "Time": f"{result.host_seconds:.2f}",
            "CyclesPerSecond": round(result.cycles / result.host_seconds),
            **self._stages([*result.hardware_threads.values()]),
        }
        for core in range(cpu.cores):
            seats = [result.hardware_threads.get(core + index * cpu.cores) for index in range(cpu.threads)]
            sections[f"c{core}"] = sections[f"Core {core}"] = self._core(core, list(filter(None, seats)))
            for index, thread in enumerate(seats):
                values = self._thread([thread] if thread else [])
                sections[f"c{core}t{index}"] = sections[f"Core {core} Thread {index}"] = values
        return sections

    def _core(self, core: int, threads: Sequence[ThreadCounters]) -> Values:
        values: Values = {}
        for name, (field, *_) in UNITS.items():
            unit = self._result.units.get(core, {}).get(field, _UNUSED)
            for spelling in filter(None, (name, old_unit_name(name))):
                values[f"fu.{spelling}.Accesses"], values[f"fu.{spelling}.Denied"] = unit.accesses, unit.denied
                values[f"fu.{spelling}.WaitingTime"] = ratio(unit.waited_cycles, unit.accesses)
        slots = {f"Dispatch.Stall.{name}": count for name, count in self._dispatch_slots(threads).items()}
        return values | slots | self._stages(threads) | self._queues(threads, "shared")

    def _thread(self, threads: Sequence[ThreadCounters]) -> Values:
        """It is given none if its core had no work."""
        values = self._stages(threads) | self._queues(threads, "private")
        values["BTB.Reads"] = sum(thread.btb.reads for thread in threads)
        values["BTB.Writes"] = sum(thread.btb.writes for thread in threads)
        if self._cpu.trace_cache.present:
            caches = [thread.trace_cache for thread in threads if thread.trace_cache]
            reads, hits = sum(cache.reads for cache in caches), sum(cache.hits for cache in caches)
            values |= {"TraceCache.Accesses": reads, "TraceCache.Hits": hits, "TraceCache.HitRatio": ratio(hits, reads)}
            values["TraceCache.Fetched"] = sum(thread.trace_cache_uops for thread in threads)
        return values

    def _stages(self, threads: Sequence[ThreadCounters]) -> Values:
        values: Values = {}
        for stage, field in _STAGES.items():
            counts = _summed(getattr(thread, field) for thread in threads)
            for kinds in _CLASSES.values():
                values |= {f"{stage}.Uop.{name}": counts[kind] for kind, name in kinds.items()}
            values |= {f"{stage}.{name}": sum(counts[kind] for kind in kinds) for name, kinds in _CLASSES.items()}
            total, cycles = counts.total(), self._result.cycles
            width = getattr(self._cpu.pipeline, f"{stage.lower()}_width")
            values[f"{stage}.Total"], values[f"{stage}.IPC"] = total, ratio(total, cycles)
            values[f"{stage}.DutyCycle"] = ratio(total, cycles * width)
        return values | _branches(threads)

    def _dispatch_slots(self, threads: Sequence[ThreadCounters]) -> dict[str, int]:
        """Each thread has its own reason for an unused slot, so those slots are shared out among the reasons."""
        slots = self._result.cycles * self._cpu.pipeline.dispatch_width
        used, dispatched = _total(threads, "committed"), _total(threads, "dispatched")
        stalls = _summed(thread.stalls for thread in threads)
        idle = min([slots - dispatched, *(thread.stalls["no_thread"] for thread in threads)])
        reasons = {name: sum(stalls[each] for each in ours) for name, ours in _STALLS.items()}
        stalled, whole = slots - dispatched - idle, max(sum(reasons.values()), 1)
        shares = {name: count * stalled // whole for name, count in reasons.items()}
        shares[max(shares, key=shares.__getitem__)] += stalled - sum(shares.values())
        return {"used": used, "spec": dispatched - used, **shares, "ctx": idle}

    def _queues(self, threads: Sequence[ThreadCounters], sharing: str) -> Values:
        values: Values = {}
        queues, copies = self._cpu.queues, self._cpu.threads if sharing == "shared" else 1
        for name, field in _QUEUES.items():
            if getattr(queues, f"{field}_kind", queues.registers_kind) != sharing:
                continue
            values[f"{name}.Size"] = size = getattr(queues, field) * copies
            if self._config.in_force["Pipeline"]["OccupancyStats"]:
                # The registers with committed values are always in use.
                used = sum(
                    size - queue.size + queue.used_cycles / max(self._result.cycles, 1)
                    for queue in (thread.queues[field] for thread in threads[:1])
                )
                values[f"{name}.Occupancy"] = f"{used:.2f}"
            if not name.startswith("RF_"):
                values |= _traffic(name, threads)
        return values


def _summed(counts: Iterable[Mapping[str, int]]) -> Counter[str]:
    return sum(map(Counter, counts), Counter[str]())


def _total(threads: Sequence[ThreadCounters], stage: str) -> int:
    return sum(sum(getattr(thread, stage).values()) for thread in threads)


def _branches(threads: Sequence[ThreadCounters]) -> Values:
    branches, wrong = branches_of(threads)
    return {
        "Commit.Branches": branches,
        "Commit.Squashed": _total(threads, "dispatched") - _total(threads, "committed"),
        "Commit.Mispred": wrong,
        "Commit.PredAcc": ratio(branches - wrong, branches),
    }


def _traffic(queue: str, threads: Sequence[ThreadCounters]) -> Values:
    """A micro-operation is written as it is dispatched, and read as it leaves."""
    values: Values = {}
    for access, stage in (("Reads", "committed" if queue == "ROB" else "issued"), ("Writes", "dispatched")):
        counts = _summed(getattr(thread, stage) for thread in threads)
        memory = sum(counts[kind] for kind in _CLASSES["Memory"])
        values[f"{queue}.{access}"] = {"ROB": counts.total(), "IQ": counts.total() - memory, "LSQ": memory}[queue]
    return values
