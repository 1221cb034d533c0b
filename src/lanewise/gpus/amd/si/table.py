"""The table of opcodes, and the decorators that fill it.

An instruction is declared once, by a function whose name is its mnemonic and whose body is its meaning. Its parameters
are its sources and its results are its destinations, in the assembler's order. A `Bool` is SCC in a scalar instruction
and a lane mask in a vector one. A `Wave` parameter is no operand: it gives access to the rest of the state.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any, TypeVar, get_args

from lanewise.semantics.instruction import Timing

Meaning = TypeVar("Meaning", bound=Callable[..., object])


class Denormals(Enum):
    """What happens to the denormals among an instruction's float operands and results."""

    BY_MODE = auto()
    FLUSHED = auto()
    KEPT = auto()


@dataclass
class Opcode:
    name: str
    encoding: str
    number: int
    meaning: Callable[..., object]
    timing: Timing
    flops: int = 0
    denormals: Denormals = Denormals.BY_MODE
    relative: tuple[int, ...] = ()  # operands, destinations first, whose register number is offset by M0
    scalar_result: bool = False
    ignores_mask: bool = False
    literal: int | None = None  # the source that is always a literal
    trap: str = ""
    syntax: str = ""  # names an operand layout that differs from the rest of the encoding

    @cached_property
    def parameters(self) -> list[Any]:
        return [kind for name, kind in self.meaning.__annotations__.items() if name != "return"]

    @cached_property
    def results(self) -> tuple[Any, ...]:
        returned = self.meaning.__annotations__["return"]
        if isinstance(returned, tuple):
            return returned
        return () if returned is None else get_args(returned) or (returned,)


OPCODES: dict[tuple[str, int], Opcode] = {}


@dataclass(frozen=True)
class Declarer:
    encoding: str
    timing: Timing

    def __call__(self, number: int, timing: Timing | None = None, **traits: Any) -> Callable[[Meaning], Meaning]:
        def declare(meaning: Meaning) -> Meaning:
            self.add(number, meaning.__name__, meaning, timing, **traits)
            return meaning

        return declare

    def add(
        self, number: int, name: str, meaning: Callable[..., object], timing: Timing | None = None, **traits: Any
    ) -> None:
        """Declares one member of a family, whose meaning is shared."""
        assert (self.encoding, number) not in OPCODES, name
        OPCODES[self.encoding, number] = Opcode(name, self.encoding, number, meaning, timing or self.timing, **traits)


def typed(meaning: Callable[..., object], *parameters: object, returns: object) -> Callable[..., object]:
    """A shared meaning, with the operand types of one member of its family."""

    def member(*operands: object) -> object:
        return meaning(*operands)

    member.__annotations__ = {f"source{n}": kind for n, kind in enumerate(parameters)} | {"return": returns}
    return member


sop1 = Declarer("SOP1", Timing.SCALAR)
sop2 = Declarer("SOP2", Timing.SCALAR)
sopc = Declarer("SOPC", Timing.SCALAR)
sopk = Declarer("SOPK", Timing.SCALAR)
sopp = Declarer("SOPP", Timing.HINT)
smrd = Declarer("SMRD", Timing.SCALAR_LOAD)
vop1 = Declarer("VOP1", Timing.VECTOR)
vop2 = Declarer("VOP2", Timing.VECTOR)
vop3 = Declarer("VOP3", Timing.VECTOR)
vopc = Declarer("VOPC", Timing.VECTOR)
ds = Declarer("DS", Timing.LOCAL_ATOMIC)
mubuf = Declarer("MUBUF", Timing.LOAD)
mtbuf = Declarer("MTBUF", Timing.LOAD)
