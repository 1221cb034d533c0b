"""Instructions, debug records and constant expressions, which share a grammar."""

import re
from collections.abc import Iterator
from functools import cached_property

from lanewise.compiler.ir.tokens import NAME, Statement, Tokens, UnreadableError, unquote
from lanewise.compiler.ir.types import Type, Types, Value, argument_of, is_type

DIVISIONS = {"sdiv", "udiv", "srem", "urem"}
BINARY = DIVISIONS | {"add", "sub", "mul", "shl", "lshr", "ashr", "and", "or", "xor"}
BINARY |= {"fadd", "fsub", "fmul", "fdiv", "frem"}
COMPARES = {"icmp", "fcmp"}
CASTS = {"trunc", "zext", "sext", "bitcast", "ptrtoint", "ptrtoaddr", "inttoptr", "addrspacecast", "fptrunc", "fpext"}
CASTS |= {"fptoui", "fptosi", "uitofp", "sitofp"}
RECORDS = {"#dbg_declare", "#dbg_value", "#dbg_assign", "#dbg_label", "#dbg_declare_value"}
FAST_MATH = ("fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc")
ADDRESS_OPERAND = {"load": 0, "store": 1, "atomicrmw": 0, "cmpxchg": 0}

_START = re.compile(rf"(?:(%{NAME}) *= *)?(?:(?:tail|notail|musttail) +)?([#\w]*)")


class Instruction(Statement):
    """Its `name` is that of its result."""

    __slots__ = ("lead", "opcode", "types")

    flags: list[str]  # the phrases after the opcode; a compare's relation or an atomic's operation is the last
    subject: Type  # what is loaded, allocated, indexed, returned by a call, or cast to
    operands: list[Value]  # a call's arguments, or a phi's values
    labels: list[str]  # a branch's targets, or a phi's blocks
    callee: str  # with its sign, or empty for inline assembly and for what is no call
    suffix: list[str]  # the phrases after the operands: orderings, alignment, attributes and constant indexes
    attachments: dict[str, str]
    _tokens: Tokens
    _spans: list[tuple[int, int]]  # the operands' tokens

    def __init__(self, text: str, types: Types, lead: str = "  ") -> None:
        self.types = types
        self.lead = lead  # the space and the comments before it
        self._begin(text)

    def _begin(self, text: str) -> None:
        start = _START.match(text)
        assert start
        self.text = text
        self.name, self.opcode = start.groups("")

    def edit(self, text: str) -> None:
        super().edit(text)
        self._begin(text)

    def _parse(self, tokens: Tokens) -> None:
        types, opcode = self.types, self.opcode
        self.flags, self.operands, self.labels, self.callee = [], [], [], ""
        self.subject, self._tokens, self._spans = types("void"), tokens, []
        while tokens.take() != opcode:
            pass
        while not is_type(tokens.next) and tokens.next not in ("", ",", "("):
            self.flags.append(tokens.phrase())
        if opcode in RECORDS:
            tokens.listed(self._read_operand)
        elif opcode in ("call", "invoke", "callbr"):
            self._read_call()
        elif opcode == "phi":
            self._read_incoming()
        elif tokens.accept("("):
            self._read_operands()
            tokens.expect(")")
        else:
            self._read_operands()
        self.suffix, self.attachments = tokens.rest()
        if opcode in ("invoke", "callbr", "indirectbr"):
            self.labels = [tokens.all[at + 1] for at, token in enumerate(tokens.all) if token == "label"]

    def _read_operand(self, kind: Type | None = None) -> None:
        start, value = self._tokens.at, self.types.read_value(self._tokens, kind)
        if value.type.text == "label":
            self.labels.append(value.text)
        elif value.text:
            self.operands.append(value)
            self._spans.append((start, self._tokens.at))
        elif value.type.kind != "void":
            raise UnreadableError("a type without a value", self.text)

    def _read_operands(self) -> None:
        tokens, opcode = self._tokens, self.opcode
        if opcode in ("load", "alloca", "getelementptr"):
            self.subject = self.types.read(tokens)
        elif is_type(tokens.next):
            self._read_operand()
        if self.operands and (opcode in BINARY or opcode in COMPARES):
            tokens.expect(",")
            self._read_operand(None if self._is_expression else self.operands[0].type)
        elif opcode in CASTS:
            tokens.expect("to")
            self.subject = self.types.read(tokens)
        while tokens.next == "," and is_type(tokens.all[tokens.at + 1]) and opcode != "indirectbr":
            tokens.take()
            self._read_operand()
        if opcode == "switch":
            tokens.expect("[")
            while not tokens.accept("]"):
                tokens.accept(",")
                self._read_operand()

    @property
    def _is_expression(self) -> bool:
        return not self.name and self.text.endswith(")")

    def _read_call(self) -> None:
        tokens = self._tokens
        self.subject = self.types.read(tokens)
        if tokens.next == "(":  # the parameters of a variadic function
            tokens.skip()
        if tokens.accept("asm"):
            tokens.until("(")
        else:
            self.callee = self.types.read_value(tokens, self.subject).text
        tokens.listed(self._read_operand)

    def _read_incoming(self) -> None:
        tokens, self.subject = self._tokens, self.types.read(self._tokens)
        while tokens.accept("["):
            self._read_operand(self.subject)
            tokens.expect(",")
            self._read_operand(self.types("label"))
            tokens.expect("]")
            tokens.accept(",")

    @cached_property
    def type(self) -> Type:
        """Of its result."""
        types, opcode, given = self.types, self.opcode, [operand.type for operand in self.operands]
        if opcode in CASTS or opcode in ("load", "phi", "call") or not (self.name or self._is_expression):
            return self.subject
        match opcode:
            case "alloca":
                space = argument_of("addrspace", self.suffix)
                return types(f"ptr addrspace({space})" if space else "ptr")
            case "icmp" | "fcmp":
                return types(given[0].each("i1"))
            case "select" | "atomicrmw":
                return given[1]
            case "cmpxchg":
                return types(f"{{ {given[1]}, i1 }}")
            case "getelementptr":
                return types(max(given, key=lambda kind: kind.count).each(given[0].scalar.text))
            case "extractelement":
                return given[0].scalar
            case "shufflevector":
                return types(given[2].each(given[0].scalar.text))
            case "extractvalue":
                for index in self.suffix:
                    given[0] = given[0].part(int(index))[0]
        return given[0] if given else self.subject

    @property
    def function(self) -> str:
        """The name of what it calls, as the linker knows it. Empty unless it is a direct call."""
        return unquote(self.callee[1:]) if self.opcode == "call" and self.callee.startswith("@") else ""

    def calls(self, prefix: str) -> bool:
        """Whether it calls a function whose name begins so. Most instructions need not be parsed for this."""
        return prefix in self.text and self.function.startswith(prefix)

    @property
    def address(self) -> Value:
        return self.operands[ADDRESS_OPERAND[self.opcode]]

    @property
    def address_positions(self) -> list[int]:
        """Of the operands through which it may reach memory. A fill's second operand is no pointer."""
        if self.opcode in ADDRESS_OPERAND:
            return [ADDRESS_OPERAND[self.opcode]]
        return [0, 1] if self.calls("llvm.mem") else []

    @property
    def accessed(self) -> Type:
        """By a load or a store."""
        return self.subject if self.opcode == "load" else self.operands[0].type

    @property
    def alignment(self) -> int:
        return int(argument_of("align", self.suffix) or 1)

    @property
    def location(self) -> str:
        return self.attachments.get("!dbg", "")

    def attached(self, *kinds: str) -> str:
        """These attachments, or else all, as they would end another instruction."""
        return "".join(f", {kind} {node}" for kind, node in self.attachments.items() if kind in kinds or not kinds)

    @property
    def bare(self) -> str:
        """Its text without the attachments."""
        return self.text.removesuffix(self.attached())

    def replace_operands(self, values: dict[int, Value]) -> None:
        """By their positions."""
        changes = {}
        for position, value in values.items():
            is_untyped = self.opcode == "phi" or (position and self.opcode in BINARY | COMPARES)
            is_metadata = value.type.text == "metadata" and self.opcode in RECORDS
            is_plain = is_metadata or (is_untyped and not self._is_expression)
            changes[self._spans[position]] = value.text if is_plain else value.in_full
        if changes:
            self.edit(self._tokens.edited(changes))


def expressions(text: str, opcode: str, types: Types) -> Iterator[Instruction]:
    """The outermost constant expressions in it that have this opcode."""
    tokens = Tokens(text if f"{opcode} (" in text else "")
    while tokens.next:
        start = tokens.at
        if tokens.take() == opcode and tokens.next == "(":
            tokens.skip()
            yield Instruction(tokens.since(start), types)


def expression_of(value: Value, types: Types) -> Instruction | None:
    return Instruction(value.text, types) if value.text.endswith(")") and not value.text.startswith("splat") else None
