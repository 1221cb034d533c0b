"""Assembly text to words. It works out the reconvergence point of each branch that names none."""

import re
from difflib import get_close_matches
from typing import NamedTuple

from lanewise.gpus.mini.encoding import JOIN, MAX_INSTRUCTIONS, NEVER, PRELOADED, REGISTERS, TARGET, TESTED, Field
from lanewise.gpus.mini.program import Program, check_length, code_lines, instruction_at
from lanewise.gpus.mini.table import EXIT, OPCODES, Opcode
from lanewise.model.dominators import immediate_dominators
from lanewise.model.errors import BuildError
from lanewise.model.words import signed

_LABELS = re.compile(r"\s*([a-z_.][\w.]*)\s*:", re.ASCII)
_ADDRESS = re.compile(r"(\w+) ?,? ?\[ ?(\w+) ?(?:([+-]) ?([+-]?\w+) ?)?\]", re.ASCII)
_NUMBER = re.compile(r"[+-]?(0x[0-9a-f]{1,16}|[0-9]{1,20})")
_REGISTERS = {f"r{number}": number for number in range(REGISTERS)} | PRELOADED
_SPELLINGS = {name: [each for each in OPCODES if each.mnemonic == name] for name in {each.mnemonic for each in OPCODES}}


class _Mistake(Exception):
    """What is wrong with a line."""


class _Statement(NamedTuple):
    line: int
    opcode: Opcode | None  # none for .word
    operands: list[str]


def assemble(source: str, name: str = "kernel.s") -> Program:
    """`name` is what messages and reports call the text."""
    source = re.sub("\r\n?", "\n", source)
    statements: list[_Statement] = []
    labels: dict[str, int] = {}
    words, line = [], 0
    try:
        for line, text in code_lines(source.lower()):
            text = _define_labels(text, labels, len(statements))
            statements += [_Statement(line, *parsed) for parsed in _parse(text)]
            if len(statements) > MAX_INSTRUCTIONS:
                break
        check_length(len(statements), name)
        for statement in statements:
            line = statement.line
            words.append(_encode(statement, labels, len(statements)))
    except _Mistake as mistake:
        raise BuildError(f"{name}:{line}: {mistake}") from None
    meeting = _post_dominators(words)
    for pc, (_, opcode, operands) in enumerate(statements):
        if opcode and len(operands) < len(opcode.fields) and meeting.get(pc, NEVER) < len(words):
            words[pc] += meeting[pc] - NEVER
    return Program(name, tuple(words), source, tuple(statement.line for statement in statements))


def _define_labels(text: str, labels: dict[str, int], pc: int) -> str:
    """Returns the rest of the line."""
    start = 0
    while found := _LABELS.match(text, start):
        if found[1] in labels or found[1] == "never":
            raise _Mistake(f"the label {_quoted(found[1])} is taken. Give this one another name.")
        labels[found[1]], start = pc, found.end()
    return text[start:]


def _parse(text: str) -> list[tuple[Opcode | None, list[str]]]:
    mnemonic, _, rest = " ".join(text.split()).partition(" ")
    operands = re.split(r" ?, ?| ", rest) if rest else []
    if not mnemonic:
        return []
    if mnemonic == ".word":
        if len(operands) != 1:
            raise _Mistake(".word takes one number.")
        return [(None, operands)]
    if mnemonic == "mov":
        if len(operands) != 2:
            raise _Mistake("mov is written `mov rd, ra`.")
        mnemonic, operands = ("add", [*operands, "0"]) if operands[1] in _REGISTERS else ("li", operands)
    if mnemonic not in _SPELLINGS:
        raise _Mistake(f"{_quoted(mnemonic)} is not an instruction. {_suggestion(mnemonic)}")
    opcodes = _SPELLINGS[mnemonic]
    if opcodes[0].syntax:
        address = _ADDRESS.fullmatch(rest)
        operands = [address[1], address[2], _offset(address[3], address[4])] if address else []
    # Of two spellings, the first takes a register last, and the second a number.
    opcode = opcodes[-1] if operands and _NUMBER.fullmatch(operands[-1]) else opcodes[0]
    if not len(opcode.fields) - (JOIN in opcode.fields) <= len(operands) <= len(opcode.fields):
        usage = " or ".join(f"`{each.spell(*(field.name for field in each.fields))}`" for each in opcodes)
        raise _Mistake(f"{mnemonic} is written {usage.replace(', join', '[, join]')}.")
    if mnemonic == "li" and (value := _number(operands[1])) != (low := opcode.fields[1].get(value)):
        return [(opcode, [operands[0], str(low)]), (_SPELLINGS["lih"][0], [operands[0], str(value >> 16 & 0xFFFF)])]
    return [(opcode, operands)]


def _offset(sign: str | None, number: str | None) -> str:
    return str(_number(number or "0") * (-1 if sign == "-" else 1))


def _suggestion(mnemonic: str) -> str:
    if re.fullmatch(r"(0x)?[0-9a-f]{8}", mnemonic):
        return "Machine code is read from a file whose name ends in .hex."
    similar = get_close_matches(mnemonic[:20], sorted(_SPELLINGS), n=1)
    return f"Did you mean {similar[0]}?" if similar else "docs/reference/mini-isa.md lists them."


def _quoted(text: str) -> str:
    return repr(text[:40])


def _number(text: str) -> int:
    if not _NUMBER.fullmatch(text):
        raise _Mistake(f"{_quoted(text)} is not a number. Write one as 42, -7 or 0x2a.")
    value = int(text, 16 if "x" in text else 10)
    if not -(2**31) <= value < 2**32:
        raise _Mistake(f"{text} does not fit in 32 bits.")
    return signed(value)


def _encode(statement: _Statement, labels: dict[str, int], length: int) -> int:
    if statement.opcode is None:
        return _number(statement.operands[0]) % 2**32
    given = zip(statement.opcode.fields, [*statement.operands, "never"], strict=False)
    return statement.opcode.encode(*(_operand(field, text, labels, length) for field, text in given))


def _operand(field: Field, text: str, labels: dict[str, int], length: int) -> int:
    if field.kind == "register":
        if text not in _REGISTERS:
            raise _Mistake(f"{_quoted(text)} is not a register. There are r0 to r15, ctaid, ntid and tid.")
        return _REGISTERS[text]
    if field.kind == "number":
        if (value := _number(text)) not in field.values:
            span = f"{field.values[0]} to {field.values[-1]}"
            raise _Mistake(f"{text} does not fit in the instruction, which takes {span}. Put it in a register with li.")
        return value
    if (field, text) == (JOIN, "never"):
        return NEVER
    if text not in labels:
        raise _Mistake(f"there is no label {_quoted(text)}. Define it as NAME: before an instruction.")
    if labels[text] == length:
        raise _Mistake(f"no instruction follows the label {_quoted(text)}. Put an exit there.")
    return labels[text]


def _post_dominators(words: list[int]) -> dict[int, int]:
    """The dominators of the reversed graph. It starts just past the last instruction, where every exit leads."""
    predecessors: dict[int, list[int]] = {pc: [] for pc in range(len(words) + 1)}
    for pc in range(len(words)):
        for following in _successors(words, pc):
            predecessors[following].append(pc)
    return immediate_dominators(len(words), predecessors)


def _successors(words: list[int], pc: int) -> list[int]:
    decoded = instruction_at(words, pc)
    if decoded is None or decoded.opcode.number == EXIT:
        return [len(words)]
    if TARGET not in decoded.operands:
        return [pc + 1]
    return [decoded.operands[TARGET], *[pc + 1] * (TESTED in decoded.operands)]
