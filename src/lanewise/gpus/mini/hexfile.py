"""A .hex file: one 32-bit word on each line, for a program or for memory."""

import re
from collections.abc import Iterator

from lanewise.gpus.mini.program import Program, check_length, code_lines, spell
from lanewise.model.errors import InputError

_WORD = re.compile(r"(0[xX])?[0-9a-fA-F]{1,8}")


def hex_words(text: str, name: str) -> Iterator[tuple[int, int]]:
    """Each word's line, and the word."""
    for line, word in code_lines(text):
        if not _WORD.fullmatch(word):
            raise InputError(
                f"{name}:{line}: {word[:40]!r} is not a word. "
                "Give one on each line, as 1 to 8 hexadecimal digits, and start a comment with #."
            )
        yield line, int(word, 16)


def hex_program(text: str, name: str) -> Program:
    """In reports, each line shows as its disassembly."""
    by_line = dict(hex_words(text, name))
    check_length(len(by_line), name)
    words = tuple(by_line.values())
    spelled = {line: spell(words, pc) for pc, line in enumerate(by_line)}
    source = "\n".join(spelled.get(line, "") for line in range(1, max(by_line) + 1))
    return Program(name, words, source, tuple(by_line))
