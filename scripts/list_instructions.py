"""Writes docs/reference/instructions.md from the table of opcodes: uv run python scripts/list_instructions.py"""

from itertools import groupby
from pathlib import Path

from lanewise.gpus.amd.si.family import DECODER
from lanewise.gpus.amd.wave import Wave
from lanewise.model.files import write_atomically

PAGE = Path(__file__).parents[1] / "docs/reference/instructions.md"
HEAD = """\
# Southern Islands instructions

Every instruction that Lanewise executes. `scripts/list_instructions.py` writes this page from the declarations in
`src/lanewise/gpus/amd/meanings/`, where each has its meaning. [The ISA](isa.md) explains the rules that they share.

`Bool` is SCC in a scalar instruction and a lane mask in a vector one. `Local`, `Pair` and `Buffer` stand for the
operands that form an address. VOP1, VOP2 and VOPC instructions also have a VOP3 encoding, except those that name a lane
or carry a constant. The machine turns a timing class into [cycles](timing.md).
"""


def names(kinds):
    return ", ".join(kind.__name__ for kind in kinds if kind is not Wave)


def page():
    lines = [HEAD]
    for encoding, opcodes in groupby(DECODER.opcodes(), lambda opcode: opcode.encoding):
        lines += [
            f"## {encoding}",
            "",
            "| opcode | instruction | results | sources | timing |",
            "|---|---|---|---|---|",
        ]
        for opcode in opcodes:
            cells = f"{opcode.number:#04x}", f"`{opcode.name}`", names(opcode.results), names(opcode.parameters)
            lines.append(f"| {' | '.join(cells)} | {opcode.timing.name.lower().replace('_', ' ')} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    write_atomically(PAGE, page().encode())
