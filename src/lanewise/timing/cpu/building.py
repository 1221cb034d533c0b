"""Builds a core and its hardware threads from the machine's description."""

from typing import NamedTuple

from msgspec.structs import astuple

from lanewise.machines.cpu import Cpu
from lanewise.machines.layout import Entrance, Site
from lanewise.machines.modules import Cache
from lanewise.model.counters import Rate
from lanewise.model.cpu_counters import QUEUES
from lanewise.timing.clock import Clock
from lanewise.timing.cpu import core as stages
from lanewise.timing.cpu.accesses import CachePort, Stores
from lanewise.timing.cpu.core import Core
from lanewise.timing.cpu.frontend import Frontend
from lanewise.timing.cpu.issue import Issuer
from lanewise.timing.cpu.predictors import Predictor
from lanewise.timing.cpu.steps import Function, Step
from lanewise.timing.cpu.targets import Guesser
from lanewise.timing.cpu.thread import HardwareThread
from lanewise.timing.cpu.window import Pool, Unit, Window
from lanewise.timing.memory.hierarchy import Hierarchy

_KINDS = {"shared": stages.SHARED, "time_slice": stages.TIME_SLICE, "switch_on_event": stages.SWITCH_ON_EVENT}
_USUAL_KINDS = {  # of fetch, and of the other stages
    "simultaneous": ("time_slice", "shared"),
    "fine_grain": ("time_slice", "time_slice"),
    "coarse_grain": ("switch_on_event", "time_slice"),
}
_ARCHITECTURAL = {"integer_registers": 16, "x87_registers": 8, "xmm_registers": 16}


class BuiltCore(NamedTuple):
    core: Core
    threads: list[HardwareThread]
    pools: list[dict[str, Pool]]  # of each thread
    units: dict[str, Unit]


def build_core(
    cpu: Cpu, number: int, clock: Clock, rate: Rate, memory: Hierarchy, predictor: type[Predictor]
) -> BuiltCore:
    core = Core(f"core {number}", clock, rate.cycles, rate.ticks, cpu, _stage_kinds(cpu))
    caches, entrance = memory.entries["cpu", number], memory.layout.entrances["cpu", number]
    units = _units(cpu, entrance, rate)
    by_kind = [*units.values(), units["int_add"], units["int_add"], units["load"]]  # branch, nop and prefetch
    pools, threads = _pools(cpu), []
    for own in pools:
        # Few instructions have more micro-operations than bytes, and a longer ring would outgrow the host's cache.
        queued = cpu.queues.uops + cpu.queues.fetch_bytes + cpu.trace_cache.present * cpu.trace_cache.queue_uops
        window = Window(own["reorder_buffer"].size + queued, Step(Function(), 0, 0, 0))
        guesser = Guesser(cpu.branches, predictor(cpu.branches))
        fetch_latency = _hit_cycles(entrance.instructions, rate)
        frontend = Frontend(cpu, window, guesser, CachePort(core, caches.instructions), fetch_latency)
        stores = Stores(CachePort(core, caches.data), own["load_store_queue"], cpu.pipeline.store_ports)
        issuer = Issuer(cpu.pipeline, window, by_kind, own["instruction_queue"], CachePort(core, caches.data), stores)
        threads.append(HardwareThread(cpu, frontend, issuer, stores, list(own.values())))
    core.equip(threads, list(dict.fromkeys(pool for own in pools for pool in own.values())))
    return BuiltCore(core, threads, pools, units)


def _stage_kinds(cpu: Cpu) -> list[int]:
    pipeline, (fetch, others) = cpu.pipeline, _USUAL_KINDS[cpu.multithreading]
    given = (pipeline.commit_kind, pipeline.issue_kind, pipeline.dispatch_kind, pipeline.dispatch_kind)
    kinds = [others if kind == "usual" else kind for kind in given]
    return [_KINDS[kind] for kind in (*kinds, fetch if pipeline.fetch_kind == "usual" else pipeline.fetch_kind)]


def _hit_cycles(sites: tuple[Site, ...], rate: Rate) -> int:
    latency = max((site.shape.latency for site in sites if isinstance(site.shape, Cache)), default=0)
    return max(round(latency * rate.cycles / rate.ticks), 1)


def _units(cpu: Cpu, entrance: Entrance, rate: Rate) -> dict[str, Unit]:
    """In the order of the kinds of micro-operation."""
    return {
        **{name: Unit(*astuple(getattr(cpu.units, name))) for name in cpu.units.__struct_fields__},
        "load": Unit(cpu.pipeline.load_ports, _hit_cycles(entrance.data, rate), 1),
        "store": Unit(cpu.pipeline.store_ports, 1, 1),
    }


def _pools(cpu: Cpu) -> list[dict[str, Pool]]:
    pools: list[dict[str, Pool]] = [{} for _ in range(cpu.threads)]
    for name in QUEUES:
        size = getattr(cpu.queues, name) - _ARCHITECTURAL.get(name, 0)
        is_shared = getattr(cpu.queues, "registers_kind" if name in _ARCHITECTURAL else f"{name}_kind") == "shared"
        shared = Pool(size * cpu.threads)
        for own in pools:
            own[name] = shared if is_shared else Pool(size)
    return pools
