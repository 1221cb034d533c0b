"""Functions and their blocks."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from lanewise.compiler.ir.instructions import Instruction
from lanewise.compiler.ir.tokens import NAME, Statement, Tokens, UnreadableError, references
from lanewise.compiler.ir.types import Type, Types, Value, is_type

LINKAGES = {"private", "internal", "available_externally", "linkonce", "linkonce_odr", "weak", "weak_odr"}
Rewriting = Callable[[Instruction], Sequence[str | Instruction] | None]
"""Gives what takes an instruction's place, or None to leave it."""

_LABEL = re.compile(rf"\s*({NAME}):")
_DEBUGGING = re.compile(r"^ *#dbg_.*\n|, !dbg !\d+(?=(, ![\w.]+ !\d+)*$)", re.MULTILINE)


@dataclass(eq=False)
class Block:
    label: str  # as a branch names it
    instructions: list[Instruction]
    heading: str = ""  # its lines before the first instruction


class Function(Statement):
    """Its `text` is its header."""

    __slots__ = ("_blocks", "_body", "_end", "is_defined", "types")

    prefix: list[str]  # linkage, visibility, calling convention and the result's attributes
    result: Type
    parameters: list[Value]
    attributes: list[str]  # and all else after the parameters
    attachments: dict[str, str]

    def __init__(self, header: str, body: str | None, types: Types) -> None:
        if not (name := next((name for name in references(header) if name[0] == "@"), "")):
            raise UnreadableError("a function without a name", header)
        super().__init__(header, name)
        self.types = types
        self.is_defined = body is not None
        self._body, self._end = body or "", ""
        self._blocks: list[Block] | None = None

    def __str__(self) -> str:
        return f"{self.text}{{\n{self.body}}}" if self.is_defined else self.text

    @property
    def body(self) -> str:
        if self._blocks is None:
            return self._body
        blocks = (each.heading + "".join([f"{i.lead}{i.text}\n" for i in each.instructions]) for each in self._blocks)
        return "".join(blocks) + self._end

    def _parse(self, tokens: Tokens) -> None:
        tokens.take()
        self.prefix = []
        while not is_type(tokens.next):
            self.prefix.append(tokens.phrase())
        self.result = self.types.read(tokens)
        tokens.expect(self.name)
        self.parameters = tokens.listed(lambda: self.types.read_value(tokens))
        self.attributes, self.attachments = tokens.rest()

    def change(
        self,
        prefix: list[str] | None = None,
        parameters: list[Value] | None = None,
        attributes: list[str] | None = None,
    ) -> None:
        listed = ", ".join(each.in_full for each in (self.parameters if parameters is None else parameters))
        words = (
            "define" if self.is_defined else "declare",
            *(self.prefix if prefix is None else prefix),
            f"{self.result} {self.name}({listed})",
            *(self.attributes if attributes is None else attributes),
            *(f"{kind} {node}" for kind, node in self.attachments.items()),
        )
        self.edit(" ".join(words) + " " * self.is_defined)

    def add_attributes(self, *attributes: str) -> None:
        """The grammar wants them after the address's properties, and before a section or a comdat."""
        at = sum(each.endswith("unnamed_addr") or each.startswith("addrspace(") for each in self.attributes)
        self.change(attributes=[*self.attributes[:at], *attributes, *self.attributes[at:]])

    def drop_body(self) -> None:
        """Leaves a declaration, without attributes."""
        prefix = [word for word in self.prefix if word not in LINKAGES]
        self.is_defined, self._body, self._blocks, self.attachments = False, "", None, {}
        self.change(prefix, attributes=[])

    def drop_debug_information(self) -> None:
        self._body, self._blocks = _DEBUGGING.sub("", self.body), None
        self.attachments.pop("!dbg", None)
        self.change()

    @property
    def blocks(self) -> list[Block]:
        if self._blocks is None:
            self._blocks = self._read_blocks()
        return self._blocks

    def _read_blocks(self) -> list[Block]:
        blocks: list[Block] = []
        lines, lead = iter(self._body.split("\n")[:-1]), ""
        for line in lines:
            if not (text := line.lstrip()) or text[0] == ";":
                lead += f"{line}\n"
                continue
            if text[0] != "%" and (label := _LABEL.match(line)):
                blocks.append(Block(f"%{label[1]}", [], f"{lead}{line}\n"))
            elif text.startswith("to label ") and blocks and blocks[-1].instructions:
                last = blocks[-1].instructions[-1]
                last.edit(f"{last.text}\n{lead}{line}")
            else:
                lead += line[: -len(text)]
                for case in lines if text[-1] == "[" else ():  # of a switch
                    text += f"\n{case}"
                    if case.lstrip().startswith("]"):
                        break
                if not blocks:  # A first block without a label has the first number that no parameter has.
                    blocks.append(Block(f"%{sum(each.text[1:].isdecimal() for each in self.parameters)}", []))
                blocks[-1].instructions.append(Instruction(text, self.types, lead))
            lead = ""
        self._end = lead
        return blocks

    def instructions(self, containing: str = "") -> Iterator[Instruction]:
        """To name some text that they must contain spares the reading of most functions."""
        if self._blocks is not None or containing in self._body:
            yield from (each for block in self.blocks for each in block.instructions if containing in each.text)

    def rewrite(self, opcodes: Collection[str] | None, rewriting: Rewriting, containing: str = "") -> None:
        """Those instructions that have one of the opcodes, and contain the text."""
        if self._blocks is None and not (containing in self._body and any(op in self._body for op in opcodes or [""])):
            return
        for block in self.blocks:
            written: list[Instruction] = []
            for old in block.instructions:
                is_wanted = (opcodes is None or old.opcode in opcodes) and containing in old.text
                if is_wanted and (new := rewriting(old)) is not None:
                    written += (Instruction(each, self.types) if isinstance(each, str) else each for each in new)
                else:
                    written.append(old)
            block.instructions = written

    def rename_values(self) -> None:
        """As %v0, %v1 and so on. Then blocks may move, as numbered ones may not, and any other name is free."""
        own = [each.text for each in self.parameters] + [block.label for block in self.blocks]
        own += [each.name for each in self.instructions() if each.name]
        names = {name: f"%v{number}" for number, name in enumerate(own) if name not in self.types.named}
        for statement in (self, *self.instructions()):
            statement.substitute(names)
        for block in self.blocks:
            block.label = names.get(block.label, block.label)
            block.heading = f"{block.label[1:]}:\n"
