"""What is known of a piece of native code without running it."""

from msgspec import Struct

from lanewise.semantics.effects import Space


class AccessFacts(Struct, frozen=True, array_like=True):
    space: Space
    size: int
    data_words: int
    atomic: bool
    traced: bool


class Facts(Struct, frozen=True, array_like=True):
    """What follows from a form's effects. It is cached with the code, so a warm run never builds the effects."""

    accesses: tuple[AccessFacts, ...] = ()
    trace_words: int = 0
    writes_registers: bool = False
    reads_clock: bool = False
    jumps_anywhere: bool = False
    interrupts: bool = False
