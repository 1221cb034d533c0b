"""Applies the table to one form of instruction: a mnemonic, and operands whose numbers do not matter."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple, TypeVar

from lanewise.cpu.x86 import table
from lanewise.cpu.x86.uops import (
    CARRY,
    FIRST_X87,
    FIRST_XMM,
    FLAGS,
    TEMPORARY,
    X87_STATUS,
    X87_TEMPORARY,
    XMM_TEMPORARY,
    Flow,
    Kind,
    Order,
    Uop,
)

T = TypeVar("T")

CONTROL_REGISTER = re.compile(r"[cd]r\d")

_LEGACY = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"]
_WHOLE = {
    **{f"{size}{name}": number for number, name in enumerate(_LEGACY) for size in "re"},
    **{f"r{number}{size}": number for number in range(8, 16) for size in ("", "d")},
    **{name: FIRST_X87 + number for number in range(8) for name in (f"st({number})", f"st{number}")},
    **{f"xmm{number}": FIRST_XMM + number for number in range(16)},
    **{f"mm{number}": FIRST_XMM + 8 + number for number in range(8)},
    **{"cf": CARRY, "zf": FLAGS, "t": TEMPORARY + 1, "fpsw": X87_STATUS},
}
_PARTIAL = {
    **{name: number for number, word in enumerate(_LEGACY) for name in (word, word.removesuffix("x") + "l")},
    **{f"{letter}h": number for number, letter in enumerate("acdb")},
    **{f"r{number}{size}": number for number in range(8, 16) for size in "wb"},
}
_NUMBERS = _WHOLE | _PARTIAL
SIZES = {"byte": 1, "word": 2, "dword": 4, "qword": 8, "tbyte": 10, "xword": 10, "xmmword": 16}


class Operand(NamedTuple):
    shape: str  # r, m or i
    registers: tuple[int, ...] = ()  # for memory, those of its address
    size: int = 0  # of memory
    partial: bool = False  # a write keeps the rest of the register


class Form(NamedTuple):
    uops: tuple[Uop, ...]
    flow: Flow = Flow.NEXT
    order: Order = Order.NONE
    x87_pops: int = 0
    listed: bool = True  # whether the table has a row for it


REFUSED = Form((Uop(Kind.NOP),), order=Order.REFUSED)


@cache
def _pattern(rows: tuple[str, ...]) -> re.Pattern[str]:
    groups = [f"(?P<row{number}>{row.replace(' ', '|')})" for number, row in enumerate(rows)]
    return re.compile(f"(?:{'|'.join(groups)})(?::.*)?".replace(".*", "[^:]*"))


@cache
def _row(rows: tuple[str, ...], name: str) -> str:
    match = _pattern(rows).fullmatch(name)
    return rows[int(match.lastgroup.removeprefix("row"))] if match and match.lastgroup else ""


def look_up(rows: Mapping[str, T], name: str) -> T | None:
    return rows.get(_row(tuple(rows), name))


def register_of(name: str) -> int:
    return _NUMBERS[name]


def is_among(row: str, name: str) -> bool:
    return bool(_row((row,), name))


@cache
def is_ordinary(mnemonic: str) -> bool:
    """Whether its order is NONE whatever its operands, control registers apart."""
    name = f"{mnemonic}:rm"
    is_refused = look_up(table.BEYOND_V2, name) or is_among(table.PRIVILEGED, name)
    order = look_up(table.ORDERS, name)
    return not (" " in mnemonic or is_refused or order)


@cache
def form(mnemonic: str, operand_text: str, word: int) -> Form:
    """`mnemonic` has its prefixes, and `word` is the size of an address."""
    *prefixes, bare = mnemonic.split()
    if look_up(table.BEYOND_V2, bare) or is_among(table.PRIVILEGED, bare) or CONTROL_REGISTER.search(operand_text):
        return REFUSED
    texts = operand_text.split(", ") if operand_text else []
    operands = [_operand(text, word) for text in texts]
    name = f"{bare}:{''.join(operand.shape for operand in operands)}"
    if "lock" in prefixes and not is_among(table.LOCKABLE, name):
        return REFUSED
    steps, flow = look_up(table.STEPS, name), look_up(table.FLOWS, name) or Flow.NEXT
    if steps and look_up(table.STRINGS, name) and (repeat := table.REPEAT.get("".join(prefixes))):
        steps, flow = f"{steps}; {repeat}", Flow.CONDITIONAL
    if steps and len(texts) == 2 and texts[0] == texts[1] and is_among(table.CLEARING, bare):
        steps = steps.partition("<")[0]
    uops = _Expansion(bare, operands, word).of(steps or table.OTHERWISE)
    order = Order.LOCKED if "lock" in prefixes else look_up(table.ORDERS, name) or Order.NONE
    return Form(uops, flow, order, look_up(table.X87_POPS, name) or 0, steps is not None)


@cache
def _operand(text: str, word: int) -> Operand:
    if "[" in text:
        registers = [_NUMBERS[name] for name in re.findall(r"\w+", text.partition("[")[2]) if name in _NUMBERS]
        return Operand("m", tuple(dict.fromkeys(registers)), SIZES.get(text.split()[0], word))
    if text in _NUMBERS:
        return Operand("r", (_NUMBERS[text],), partial=text in _PARTIAL)
    return Operand("r" if text[0].isalpha() else "i")  # nothing waits for a segment register


class _Expansion:
    def __init__(self, mnemonic: str, operands: list[Operand], word: int) -> None:
        self.word = word
        self.mnemonic = mnemonic
        self.operands = dict(zip("abcd", operands, strict=False))
        self.uops: list[Uop] = []
        self.loaded: dict[Operand, tuple[int, ...]] = {}

    def of(self, steps: str) -> tuple[Uop, ...]:
        for step in steps.split(";"):
            left, _, right = step.partition("<")
            kind, *written = left.split()
            self.step(kind, self.named(written), self.named(right.split()))
        return tuple(self.uops)

    def named(self, names: list[str]) -> list[Operand]:
        found = []
        for name in names:
            if name == "cc":
                found += self.named([look_up(table.CONDITIONS, self.mnemonic) or ""])
            elif name == "flags":
                found += self.named(["cf", "zf"])
            elif name.startswith("&"):
                found.append(Operand("r", self.operands[name[1]].registers))
            elif name in self.operands:
                found.append(self.operands[name])
            elif name not in "abcd":
                found.append(_operand(name, self.word))
        return found

    def step(self, name: str, written: list[Operand], read: list[Operand]) -> None:
        target = next((operand for operand in written if operand.shape == "m"), None)
        writes = tuple(register for operand in written if operand.shape == "r" for register in operand.registers)
        merged = [operand for operand in written if operand.partial]
        if name == "prefetch":
            self.uops.append(Uop(Kind.PREFETCH, read[0].registers, (), 1, len(read[0].registers)))
            return
        if name == "move" and not target and not merged and len(read) == 1 and read[0].shape == "m":
            self.load(read[0], writes)
            return
        kind = self.mover(written + read) if name == "move" else Kind[name.upper()]
        reads = tuple(dict.fromkeys(register for operand in read + merged for register in self.value(operand, kind)))
        if target and name == "move":
            self.store(target, reads)
        elif target:
            self.uops.append(Uop(kind, reads, (_temporary(kind), *writes)))
            self.store(target, (_temporary(kind),))
        else:
            self.uops.append(Uop(kind, reads, writes))

    def mover(self, operands: list[Operand]) -> Kind:
        highest = max((register for operand in operands for register in operand.registers), default=0)
        return Kind.XMM_LOGIC if highest >= FIRST_XMM else Kind.FLOAT_SIMPLE if highest >= FIRST_X87 else Kind.INT_ADD

    def value(self, operand: Operand, kind: Kind) -> tuple[int, ...]:
        if operand.shape != "m":
            return operand.registers
        if operand not in self.loaded:
            self.load(operand, (_temporary(kind) + len(self.loaded),))
        return self.loaded[operand]

    def load(self, memory: Operand, writes: tuple[int, ...]) -> None:
        self.loaded[memory] = writes
        self.uops.append(Uop(Kind.LOAD, memory.registers, writes, memory.size, len(memory.registers)))

    def store(self, memory: Operand, reads: tuple[int, ...]) -> None:
        self.uops.append(Uop(Kind.STORE, memory.registers + reads, (), memory.size, len(memory.registers)))


def _temporary(kind: Kind) -> int:
    if Kind.FLOAT_SIMPLE <= kind <= Kind.FLOAT_COMPLEX:
        return X87_TEMPORARY
    return XMM_TEMPORARY if Kind.XMM_INT_ADD <= kind <= Kind.XMM_FLOAT_COMPLEX else TEMPORARY
