"""A kernel's blocks and instructions, read from the text that LLVM prints."""

import re
from dataclasses import dataclass, field

from lanewise.compiler.checking.types import Type, Types, Value
from lanewise.compiler.ir import NAME, split
from lanewise.model.dominators import reverse_postorder

LOCAL_NAME = re.compile(rf"%{NAME}")
_INSTRUCTION = re.compile(rf"(?:(%{NAME}) = )?(?:tail |notail |musttail )?([#\w]+) ?(.*?)((?:, ![\w.]+ !\d+)*)")
# These let the optimiser assume that the mistakes that are looked for never happen.
_PROMISES = re.compile(r"(?<= )(?:inbounds|nusw|nuw|nsw|exact|nneg|disjoint|samesign|noundef|nonnull|volatile) ")
_UNDEFINED = re.compile(r"(?<= )(?:undef|poison)\b")
_FLAGS = re.compile(r"(?:(?:fast|nnan|ninf|nsz|arcp|contract|afn|reassoc|weak|atomic) )*")
_CALLEE = re.compile(rf"(@{NAME}|\"[^\"]*\")\((.*)\)(?: #\d+)?")


@dataclass(eq=False)
class Instruction:
    result: str
    opcode: str
    text: str  # what follows the opcode
    location: str  # its !dbg node
    precision: str  # its !fpmath attachment, with the comma
    is_signed: bool  # overflow is undefined
    parts: list[str] = field(default_factory=list)  # the text between commas, without flags

    @property
    def alignment(self) -> int:
        stated = next((int(part[6:]) for part in self.parts if part.startswith("align ")), 1)
        # Clang and SPIR take some narrow pointers, such as an event_t, for wide ones. Arrays pack them nonetheless.
        is_narrow = self.opcode in ("load", "store") and re.match(r"ptr addrspace\([35]\)", self.parts[0])
        return min(stated, 4) if is_narrow else stated

    def substitute(self, values: dict[str, str]) -> None:
        self.text, *self.parts = (
            LOCAL_NAME.sub(lambda name: values.get(name[0], name[0]), text) for text in (self.text, *self.parts)
        )

    def call(self, types: Types) -> tuple[Type, str, list[Value]]:
        """The result's type, the function's name (none for inline assembly) and the arguments."""
        words = split(self.text, " ")
        at = next(number for number, word in enumerate(words) if number and _CALLEE.fullmatch(word))
        callee = _CALLEE.fullmatch(words[at])
        assert callee
        before = words[: words.index("asm") if "asm" in words else at - words[at - 1].startswith("(")]
        result = types(" ".join(before[-2:] if before[-1].startswith("addrspace(") else before[-1:]))
        arguments = [types.value(part) for part in split(callee[2]) if not part.startswith("metadata ")]
        return result, callee[1][1:].strip('"') if callee[1][0] == "@" else "", arguments


Blocks = dict[str, list[Instruction]]


def successors(blocks: Blocks) -> dict[str, list[str]]:
    return {label: re.findall(rf"label (%{NAME})", block[-1].text) for label, block in blocks.items() if block}


def read_blocks(body: str, entry: str) -> Blocks:
    """The blocks that can be reached, each after those that dominate it."""
    blocks: Blocks = {entry: []}
    current = entry
    for line in re.sub(r"\n    (?=i\d)|\n  (?=\])", " ", body).split("\n"):  # a switch has a line for each case
        if label := re.match(rf"({NAME}):", line):
            current = f"%{label[1]}"
            entry = entry if blocks[entry] else current
            blocks[current] = []
        elif line:
            blocks[current].append(_instruction(line.strip()))
    return {label: blocks[label] for label in reverse_postorder(entry, successors(blocks))}


def _instruction(line: str) -> Instruction:
    found = _INSTRUCTION.fullmatch(line)
    assert found, line
    result, opcode, given, attachments = found.groups("")
    text = _UNDEFINED.sub("zeroinitializer", _PROMISES.sub("", f" {given}"))[1:]
    location, precision = re.search(r"!dbg (!\d+)", attachments), re.search(r", !fpmath !\d+", attachments)
    parts = split(text[1:-1] if opcode[0] == "#" else _FLAGS.sub("", text, count=1))
    return Instruction(
        result, opcode, text, location[1] if location else "", precision[0] if precision else "", "nsw " in given, parts
    )
