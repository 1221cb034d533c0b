"""What the viewer shows beyond a run's results, for any kind of core. Only the page and the Perfetto file store it.

A cycle or a length is -1 where the window ended too soon to see it.
"""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct, field

from lanewise.model.counters import InstructionCounters, Rate

HOST_TRACK = "host code"


class Phase(Struct, frozen=True):
    """What an instruction can spend cycles on."""

    name: str
    kind: Literal["stage", "memory", "wait"] = "stage"  # In `memory`, the hierarchy has its access.
    meaning: str = ""
    cause: str = ""  # a key of the result's stall breakdown, whose colour it takes, and its words if it has no meaning


class Core(Struct, frozen=True):
    """A kind of core. Its units hold tenants, whose threads run instructions."""

    name: str  # CPU, or a family's name for its core
    units: tuple[str, ...]
    tenant: str  # work-group, or thread
    thread: str  # wavefront, or thread
    phases: tuple[Phase, ...]  # with one called "issue", which is when an instruction counts as running
    lanes: int = 0  # of an instruction's mask, if it has one
    out_of_order: bool = False  # If so, its instructions are shown in the order of their starts, not of their issue.
    rate: Rate = Rate()  # Its instructions and stays count its own cycles.


class Code(Struct, frozen=True, array_like=True):
    """An instruction of the program."""

    address: int
    text: str
    file: str | None = None  # or a function's name, where there are no lines
    line: int | None = None


class Stay(Struct, frozen=True, array_like=True):
    """A tenant's time in one of a unit's slots, from `start` to just before `end`."""

    unit: int
    slot: int
    tenant: str
    start: int
    end: int


class Thread(Struct, frozen=True, array_like=True):
    unit: int
    tenant: str
    name: str  # within its tenant, if that has several


class Pipeline(Struct):
    """The instructions that one kind of core ran in the window.

    `rows` has THREAD CODE MASK AWAITED SQUASHED START COUNT (PHASE CYCLES)*COUNT for each, one after another. The first
    four are places in the lists here, and AWAITED is the code that it waited for, or -1. START is 0 in the window's
    first cycle.
    """

    core: Core
    threads: list[Thread]
    code: list[Code]
    masks: list[str]  # in hexadecimal
    rows: list[int]
    stays: list[Stay]


class Series(Struct):
    """By chart and name, the share of each interval between two of the `cycles` for which something was so."""

    cycles: list[int]
    charts: dict[str, dict[str, list[float]]]


class Contents(Struct):
    """A cache's lines. `changes` has CYCLE FRAME ADDRESS STATE SHARERS for each, with -1 as the cycle of the first."""

    sets: int
    ways: int
    recorded_sets: int
    banks: int
    interleave_bytes: int
    changes: list[int]


class Module(Struct):
    """A cache, a bank or a main memory."""

    name: str
    table: str
    description: str
    line_bytes: int
    below: list[int]
    network: str  # that it is reached through
    upper_node: str
    lower_node: str
    channels: list[str]
    contents: Contents | None = None


class Entrance(Struct):
    core: str
    unit: int
    modules: list[int]  # those for data first


class Network(Struct):
    topology: str
    nodes: list[tuple[str, str, tuple[int, ...]]]  # name, kind and position
    links: list[tuple[str, str]]


class Memory(Struct):
    """`accesses` has KIND ADDRESS SENDER RECEIVER SENT ARRIVED ANSWERED HOME for each, with cycles as in `Pipeline`."""

    rate: Rate
    modules: list[Module]
    entrances: list[Entrance]
    networks: dict[str, Network]
    states: list[str]
    sharers: list[str]
    kinds: list[str]
    accesses: list[int | None]
    load: Series  # in the charts "ports", "channels" and one for each network


class Window(Struct):
    """It counts ticks."""

    start: int
    end: int  # its last
    pipelines: list[Pipeline]
    memories: list[Memory]  # two, if the CPU has a hierarchy of its own
    is_cut: bool  # short of what was asked for, to keep the page small


class Span(Struct, array_like=True):
    name: str
    start_ns: float
    end_ns: float
    count: int = 1  # of those that have been joined into it
    first_cycle: int | None = None  # in ticks
    last_cycle: int | None = None


class Listing(Struct):
    """A kernel's machine code, with the costs of all its launches."""

    lanes: int
    code: list[Code] = field(default_factory=list)
    uses_lanes: list[bool] = field(default_factory=list)
    costs: dict[int, InstructionCounters] = field(default_factory=dict)  # by place in `code`
    sources: dict[str, str] = field(default_factory=dict)


class Recording(Struct):
    clock_mhz: float
    rate: Rate  # of the cycles that the user counts in
    cycles: int  # that were timed, in those
    tracks: dict[str, list[Span]]  # host code, transfers, kernels
    utilization: Series
    stays: list[tuple[Core, list[Stay]]]  # the first of the whole run
    window: Window | None
    listing_of: Callable[[object], Listing | None]  # given the identity of a kernel


def joined(spans: list[Span], most: int) -> list[Span]:
    """At most so many, each standing for some neighbours."""
    size = -(-len(spans) // most)
    if size <= 1:
        return spans
    runs = (spans[first : first + size] for first in range(0, len(spans), size))
    return [
        Span(
            run[0].name if all(span.name == run[0].name for span in run) else "several",
            run[0].start_ns,
            max(span.end_ns for span in run),
            sum(span.count for span in run),
            run[0].first_cycle,
            run[-1].last_cycle,
        )
        for run in runs
    ]
