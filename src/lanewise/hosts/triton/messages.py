"""What a script and the simulator say to each other."""

from typing import NamedTuple, Protocol

ENTRY_POINT = "lanewiseServeTriton"
REPLY_BYTES = 1 << 16


class Gpu(NamedTuple):
    name: str
    memory_bytes: int
    is_timed: bool
    properties: dict[str, int | str]  # by Triton's names for them


class Source(NamedTuple):
    name: str  # as reports show it
    text: str


class Compiled(NamedTuple):
    """One specialisation of a kernel, as Triton's compiler left it."""

    name: str
    binary: bytes
    ir: str  # empty if Triton was told not to keep it
    parameters: tuple[str, ...]  # their names
    local_bytes: int
    sources: dict[str, Source]  # by path. Triton's own files are left out.


class Loaded(NamedTuple):
    number: int
    registers: int
    spilled_words: int
    max_group_size: int


class Storage(NamedTuple):
    """The memory that a tensor and its views share. Unlike its address, its number is the same in every run."""

    number: int
    start: int
    size: int


class Tensor(NamedTuple):
    pointer: int
    start: int  # of its lowest element
    size: int  # to the end of its highest
    is_writable: bool
    storage: Storage


class Launch(NamedTuple):
    kernel: int
    grid: tuple[int, int, int]
    group_size: int
    arguments: list[Tensor | bytes]
    is_cooperative: bool
    stored: dict[int, Tensor]  # where the addresses in its tensors lead, by the places of those words
    dropped: list[int]  # the storages that have gone since the last launch
    measurement: int  # the number of the do_bench that it is part of, or 0
    is_trial: bool  # whether the autotuner is trying it


class Simulator(Protocol):
    """Each method may raise a LanewiseError."""

    def describe(self) -> Gpu: ...

    def load(self, compiled: Compiled) -> Loaded: ...

    def launch(self, launch: Launch) -> float:
        """Returns the simulated seconds, if it is measured or all launches are timed."""
