"""What the page is given, whatever kind of core ran."""

from msgspec import Struct, field

from lanewise.model.counters import Occupancy, Rate
from lanewise.model.recording import Series, Span, Window
from lanewise.report.phrases import scaled


def duration(seconds: float) -> str:
    return scaled(seconds, "s").replace("us", "\N{MICRO SIGN}s")


class Cause(Struct):
    name: str
    meaning: str
    tone: str  # a colour of page/theme.css


class Part(Struct, omit_defaults=True):
    """A line, a function or an instruction, and what it cost."""

    text: str
    slots: dict[str, int] = field(default_factory=dict)
    issued: int = 0
    file: str | None = None
    line: int | None = None
    address: int | None = None
    lanes: float | None = None  # the share that were active
    cache_lines: float | None = None  # for each access
    ideal_cache_lines: float | None = None
    replays: float | None = None  # for each access to local memory


class Advice(Struct):
    finding: str
    change: str
    file: str | None = None
    line: int | None = None


class Figure(Struct):
    name: str
    value: str
    note: str = ""


class Roofline(Struct):
    flops: int
    bytes: int
    peak_flops_per_second: float
    peak_bytes_per_second: float


class Bar(Struct):
    name: str
    length: float
    text: str
    tone: str = "accent"


class Bars(Struct):
    """A small chart of the overview."""

    title: str
    bars: list[Bar]
    reading: str = ""
    whole: float = 0  # the length of a full bar, unless that is the longest


class Profile(Struct, kw_only=True):
    """A kernel's launches, or a program's time on the CPU."""

    name: str
    core: str
    shape: str
    verdict: str
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    advice: list[Advice] = field(default_factory=list)
    cycles: int
    seconds: float | None  # unless its clock is nominal
    instructions: int
    figures: list[Figure]
    slot_name: str
    slots: dict[str, int]
    charged: int  # those of the slots that belong to a part
    slots_in_cpi: int = 0  # as many as make one cycle for each instruction
    causes: dict[str, Cause]
    busy: list[tuple[str, float, float]] = field(default_factory=list)  # on average, and for the busiest copy
    hit_rates: list[tuple[str, float]] = field(default_factory=list)
    charts: list[Bars] = field(default_factory=list)
    roofline: Roofline | None = None
    occupancy: Occupancy | None = None  # with its limiter in words
    words: dict[str, str] = field(default_factory=dict)  # in place of the page's own
    code_base: int = 16  # of instructions' addresses
    part_name: str = "line"
    parts: list[Part]  # the costliest first
    code: list[Part] = field(default_factory=list)
    sources: dict[str, list[tuple[int, str]]] = field(default_factory=dict)


class Run(Struct):
    name: str
    machine: str
    profiles: list[Profile]
    tracks: dict[str, list[Span]] = field(default_factory=dict)
    utilization: Series | None = None
    window: Window | None = None
    notes: list[str] = field(default_factory=list)
    rate: Rate = Rate()  # of the cycles that --window counts
    charts: list[Bars] = field(default_factory=list)


class Page(Struct):
    runs: list[Run]
    changes: list[tuple[str, object, object]] = field(default_factory=list)  # in the machine, if there are two
