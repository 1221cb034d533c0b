"""A Mini program, and its disassembly."""

import re
from collections.abc import Iterator, Sequence
from io import StringIO

from msgspec import Struct

from lanewise.gpus.mini.encoding import JOIN, MAX_INSTRUCTIONS, NEVER, PRELOADED, Field
from lanewise.gpus.mini.table import Decoded, decode
from lanewise.model.errors import BuildError

_COMMENT = re.compile(r"#|;|//")
_REGISTER_NAMES = {number: name for name, number in PRELOADED.items()}


class Program(Struct, frozen=True):
    name: str  # of its file
    words: tuple[int, ...]
    source: str
    lines: tuple[int, ...]  # for each word, the line of `source` that it comes from


def code_lines(text: str) -> Iterator[tuple[int, str]]:
    """The number and text of each line that is more than a comment."""
    for number, line in enumerate(StringIO(text, newline=None), 1):
        if code := _COMMENT.split(line, maxsplit=1)[0].strip():
            yield number, code


def check_length(instructions: int, name: str) -> None:
    if not instructions:
        raise BuildError(f"{name}: has no instructions. The shortest program is `exit`.")
    if instructions > MAX_INSTRUCTIONS:
        raise BuildError(f"{name}: has more than {MAX_INSTRUCTIONS} instructions, the most that a branch can name.")


def instruction_at(words: Sequence[int], pc: int) -> Decoded | None:
    """Nothing, if that word is no instruction, or names a place outside the program."""
    decoded = decode(words[pc])
    if decoded is None:
        return None
    return decoded if all(place < len(words) for place in _places(decoded)) else None


def _places(decoded: Decoded) -> list[int]:
    labels = [(field, value) for field, value in decoded.operands.items() if field.kind == "label"]
    return [value for field, value in labels if (field, value) != (JOIN, NEVER)]


def _spell_operand(field: Field, value: int) -> str:
    if field.kind == "register":
        return _REGISTER_NAMES.get(value, f"r{value}")
    if field.kind == "label":
        return "never" if value == NEVER else f"L{value}"
    return str(value) if field.signed else f"{value:#x}"


def spell(words: Sequence[int], pc: int) -> str:
    decoded = instruction_at(words, pc)
    if decoded is None:
        return f".word {words[pc]:#010x}"
    text = decoded.opcode.spell(*(_spell_operand(field, value) for field, value in decoded.operands.items()))
    return text.replace("+-", "-").replace("+0]", "]")


def disassemble(program: Program) -> str:
    """Text that assembles back to the same words."""
    words = program.words
    labelled = {place for pc in range(len(words)) if (each := instruction_at(words, pc)) for place in _places(each)}
    return "".join(
        f"{f'L{pc}:' * (pc in labelled):<7}{spell(words, pc):<26} # {pc:>4}  {word:08x}\n"
        for pc, word in enumerate(words)
    )
