"""From bytes to instructions. Capstone's text is all that is used of it: its details take ten times as long."""

import re
from collections.abc import Iterator
from functools import lru_cache

from lanewise.cpu.kinds import Cpu
from lanewise.cpu.listing import UNKNOWN, texts
from lanewise.cpu.x86.forms import CONTROL_REGISTER, REFUSED, Form, form, is_ordinary
from lanewise.cpu.x86.uops import Flow, Instruction, Kind, Order, Uop

LONGEST = 15
"""The bytes of an instruction."""

UNTIMED = (Uop(Kind.NOP),)

_NUMBER = re.compile(r"(?<![\w(])-?(0x[0-9a-f]+|\d+)")
_SYSTEM_CALLS = {8: "syscall", 4: "int 0x80"}
_SYSTEM_CALL = Form((Uop(Kind.INT_ADD, (0,), (0,)),), order=Order.SYSTEM_CALL)
_DIRECT = (Flow.CONDITIONAL, Flow.JUMP, Flow.CALL)


def decode(cpu: Cpu, code: bytes, address: int, timed: bool = True) -> Iterator[Instruction]:
    """Bytes that are no instruction come as refused ones. Unless `timed`, an ordinary one has no µops."""
    for at, size, mnemonic, operands in texts(cpu, code, address):
        if not timed and is_ordinary(mnemonic) and mnemonic != UNKNOWN and not CONTROL_REGISTER.search(operands):
            yield Instruction(at, size, f"{mnemonic} {operands}", UNTIMED)
            continue
        text, (uops, flow, order, pops, _) = _form_of(mnemonic, operands, cpu.word)
        target = 0 if flow not in _DIRECT else at if "[" in operands else int(operands, 0)
        yield Instruction(at, size, text, uops, flow, target, order, pops)


def address_terms(instruction: Instruction) -> tuple[dict[str, int], int]:
    """The address of its memory operand: a factor for each register, and a constant."""
    factors, constant = dict[str, int](), 0
    for term in instruction.text.partition("[")[2].partition("]")[0].replace("- ", "+ -").split(" + "):
        name, _, scale = term.partition("*")
        if name in ("rip", "eip"):
            constant += instruction.address + instruction.size
        elif not name[0].isalpha():
            constant += int(name, 0)
        elif name not in ("riz", "eiz"):
            factors[name] = factors.get(name, 0) + int(scale or 1)
    return factors, constant


@lru_cache(maxsize=1 << 14)
def _form_of(mnemonic: str, operands: str, word: int) -> tuple[str, Form]:
    text = f"{mnemonic} {operands}".rstrip()
    if text == _SYSTEM_CALLS[word]:
        return text, _SYSTEM_CALL
    return text, REFUSED if mnemonic == UNKNOWN else form(mnemonic, _NUMBER.sub("0", operands), word)
