"""Every parameter of the Mini core and of a launch on it, with its meaning, bounds and default."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Annotated, Any

from msgspec import Struct
from msgspec.structs import replace

from lanewise.machines import Machine, load_machine
from lanewise.machines.fields import checked_as, fields_of
from lanewise.machines.rules import Number, Policy, nearest
from lanewise.machines.schema import Gpu
from lanewise.model.errors import InputError

CLOCK_MHZ = 1000  # nominal: only cycles mean anything
WORD_BYTES = 4
MAX_THREADS = 1024
MAX_WARPS = 1024
MAX_SHARED_WORDS = 1 << 20
MAX_MEMORY_WORDS = 1 << 24
_SCHEDULERS = ("round_robin", "oldest_first", "greedy")


class MiniCore(Struct, frozen=True):
    """A latency is the cycles from an instruction's issue to that of one which needs its result."""

    warp_size: Annotated[int, Number("lanes in a warp", 1, 64)] = 32
    warps: Annotated[int, Number("warps that the SM holds at once", 1, MAX_WARPS)] = 32
    scheduler: Annotated[str, Policy("which ready warp issues", _SCHEDULERS)] = "round_robin"
    alu_latency: Annotated[int, Number("cycles for li, compares and most arithmetic", 1, 1000)] = 4
    multiply_latency: Annotated[int, Number("cycles for mul, div and rem", 1, 1000)] = 8
    branch_latency: Annotated[int, Number("cycles to resolve a branch", 1, 1000)] = 1
    memory_latency: Annotated[int, Number("cycles for global memory to answer", 1, 100_000)] = 100
    memory_bandwidth: Annotated[int, Number("words that the memory pipe moves in a cycle", 1, 65_536)] = 8
    line_words: Annotated[int, Number("words in a line of global memory", 1, 1024, power_of_two=True)] = 16
    shared_latency: Annotated[int, Number("cycles for shared memory to answer", 1, 1000)] = 8
    banks: Annotated[int, Number("banks of shared memory, each one word wide", 1, 1024)] = 32
    shared_capacity: Annotated[int, Number("words of shared memory in the SM", 0, MAX_SHARED_WORDS)] = 131_072


class Grid(Struct, frozen=True):
    grid: Annotated[int, Number("CTAs to launch", 1, 2**31 - 1)] = 1
    block: Annotated[int, Number("threads in a CTA", 1, MAX_THREADS)] = 32
    shared_words: Annotated[int, Number("a CTA's shared memory, if the program uses any", 0, MAX_SHARED_WORDS)] = 2048


class MiniGpu(Gpu, frozen=True):
    core: MiniCore


@lru_cache(maxsize=64)
def machine_of(core: MiniCore) -> Machine:
    """Its memory is a pipe, so the usual machine's caches stand idle."""
    usual = load_machine()
    gpu = MiniGpu("mini", 1, CLOCK_MHZ, MAX_THREADS, WORD_BYTES * MAX_SHARED_WORDS, core.scheduler, core)
    return replace(usual, name="Mini", gpu=gpu)


FIELDS = dict(fields_of(Grid, "")) | dict(fields_of(MiniCore, ""))


def configured(values: Mapping[str, object], spell: Callable[[str], str] = str) -> tuple[Grid, MiniCore]:
    """The defaults, with these fields changed. `spell` gives a field's name as the user wrote it."""
    for name in values.keys() - FIELDS:
        raise InputError(f"The Mini core has no field {name[:100]!r}. Did you mean {nearest(name, FIELDS)}?")
    checked: dict[str, Any] = {name: checked_as(FIELDS[name], value, spell(name)) for name, value in values.items()}
    grid = Grid(**{name: checked.pop(name) for name in Grid.__struct_fields__ if name in checked})
    return grid, MiniCore(**checked)
