"""Parses the C expressions that commands take."""

import re
from typing import NamedTuple

from lanewise.compiler.checking.plan import GLOBAL, LOCAL, PRIVATE
from lanewise.debugger.symbols import DOUBLE, FLOAT, INT, LONG, UINT, ULONG, CommandError, Type, pointer_to, type_named
from lanewise.debugger.values import Value, value_of

MAX_TOKENS = 200
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "@", "+ -", "* / %")
_PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}
_TOKEN = re.compile(r"0x\w+|\.?\d(?:e[+-]|[\w.])*|[$\w]+|->|[<>=!]=|<<|>>|&&|\|\||\+\+|--|\S", re.IGNORECASE)
_PREFIX = re.compile(r"\s[*&][A-Za-z_(*]")
_NAME = re.compile(r"(?!\d)[$\w]+")
_INTEGER = re.compile(r"(0x[\da-f]{1,16}|0[0-7]{0,22}|[1-9]\d{0,19})(u?l?|lu)", re.ASCII)
_FLOAT = re.compile(r"((?:\d+\.\d*|\.\d+|\d+(?=e))(?:e[+-]?\d+)?)(f?)", re.ASCII)
_SPACES = {"global": GLOBAL, "constant": GLOBAL, "local": LOCAL, "private": PRIVATE}
_SPACES |= {f"__{name}": space for name, space in _SPACES.items()}
_ALIASES = {"size_t": "ulong", "uintptr_t": "ulong", "ptrdiff_t": "long", "intptr_t": "long"}
_QUALIFIERS = ("const", "volatile", "signed", "unsigned", *_SPACES)


class Node(NamedTuple):
    operator: str  # as in C, or else "name", "call", "cast" or "literal"
    operands: tuple["Node", ...] = ()
    name: str = ""  # of a variable, a member or a function, or the address space that a cast names
    value: Value | None = None
    type: Type | None = None  # of a cast


class Expression(NamedTuple):
    text: str
    root: Node


def parse_all(text: str) -> list[Expression]:
    """Spaces are enough to part one from the next, and commas do too. So `a *p` is two, and `a * b` is one."""
    parser, found = _Parser(text), []
    while parser.peek():
        found.append(parser.expression(is_listed=True))
        if not parser.accept(",") and parser.is_joined():
            raise parser.expected("an operator", " Casts take built-in types, and only get_... can be called.")
    if not found:
        raise CommandError("Give an expression, such as a[i].")
    return found


def parse(text: str) -> Expression:
    parser = _Parser(text)
    found = parser.expression(is_listed=False)
    if parser.peek():
        raise parser.expected("an operator")
    return found


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = list(_TOKEN.finditer(text))
        self._at = 0
        if len(self._tokens) > MAX_TOKENS:
            raise CommandError(f"That is too long: a command takes at most {MAX_TOKENS} names, numbers and operators.")

    def peek(self) -> str:
        return self._tokens[self._at][0] if self._at < len(self._tokens) else ""

    def accept(self, *tokens: str) -> str:
        if (token := self.peek()) not in tokens:
            return ""
        self._at += 1
        return token

    def is_joined(self) -> bool:
        """Whether a name, a number or a parenthesis follows without a space."""
        is_operand = re.match(r"[$\w(]", self.peek())
        return bool(is_operand) and self._tokens[self._at].start() == self._tokens[self._at - 1].end()

    def expression(self, is_listed: bool) -> Expression:
        first, root = self._at, self._binary(0, is_listed)
        return Expression(self._text[self._tokens[first].start() : self._tokens[self._at - 1].end()], root)

    def _binary(self, lowest: int = 0, is_listed: bool = False) -> Node:
        left = self._unary()
        while (level := _PRECEDENCE.get(self.peek(), -1)) >= lowest:
            if is_listed and _PREFIX.match(self._text, self._tokens[self._at].start() - 1):
                break
            left = Node(self.accept(self.peek()), (left, self._binary(level + 1, is_listed)))
        if not lowest and self.accept("?"):
            return Node("?", (left, self._until(":"), self._binary(0, is_listed)))
        return left

    def _unary(self) -> Node:
        if operator := self.accept("-", "+", "!", "~", "*", "&"):
            return Node(operator, (self._unary(),))
        if self.accept("sizeof"):
            named = self._cast()
            return Node(
                "sizeof", (Node("literal", value=Value(named.type)) if named and named.type else self._unary(),)
            )
        if cast := self._cast():
            return cast._replace(operands=(self._unary(),))
        node = self._primary()
        while operator := self.accept("[", ".", "->"):
            if operator == "[":
                node = Node("[]", (node, self._until("]")))
            else:
                node = Node(".", (Node("*", (node,)) if operator == "->" else node,), self._name("a member's name"))
        return node

    def _cast(self) -> Node | None:
        """A type in parentheses, if one comes next."""
        first = self._tokens[self._at + 1][0] if self._at + 1 < len(self._tokens) else ""
        if not (_is_in_type(first) and self.accept("(")):
            return None
        words = []
        while _is_in_type(self.peek()):
            words.append(self.accept(self.peek()))
        name = next((word for word in words if word not in _QUALIFIERS and word != "int"), "int")
        kind = type_named("u" * ("unsigned" in words) + _ALIASES.get(name, name))
        space = next((word for word in words if word in _SPACES), "")
        if self.accept("*"):
            kind = pointer_to(kind, _SPACES.get(space, GLOBAL))
        if kind is None or not self.accept(")"):
            raise self.expected("a built-in type, or a pointer to one,")
        return Node("cast", name=space, type=kind)

    def _primary(self) -> Node:
        if self.accept("("):
            return self._until(")")
        if value := _literal(self.peek().lower()):
            self._at += 1
            return Node("literal", value=value)
        name = self._name("a name or a number")
        if name.startswith("get_") and self.accept("("):
            return Node("call", (self._until(")"),), name)
        return Node("name", name=name)

    def _until(self, closing: str) -> Node:
        inner = self._binary()
        if not self.accept(closing):
            raise self.expected(f"'{closing}'")
        return inner

    def _name(self, what: str) -> str:
        if not _NAME.fullmatch(self.peek()):
            raise self.expected(what)
        return self.accept(self.peek())

    def expected(self, what: str, hint: str = "") -> CommandError:
        hint += " Nothing can be assigned; == compares." * (self.peek() == "=")
        return CommandError(f"Expected {what} " + (f"at '{self.peek()}'." if self.peek() else "at the end.") + hint)


def _is_in_type(word: str) -> bool:
    return word in (*_QUALIFIERS, *_ALIASES, "void") or type_named(word) is not None


def _literal(token: str) -> Value | None:
    if found := _FLOAT.fullmatch(token):
        return value_of(FLOAT if found[2] else DOUBLE, float(found[1]))
    if not (found := _INTEGER.fullmatch(token)):
        return None
    digits, suffix = found.groups()
    base = 16 if digits.startswith("0x") else 8 if digits.startswith("0") else 10
    number = int(digits, base)
    allowed = {
        INT: not suffix,
        UINT: suffix == "u" or (not suffix and base != 10),
        LONG: "u" not in suffix,
        ULONG: True,
    }
    fitting = (kind for kind in allowed if allowed[kind] and number < 256**kind.size >> (kind.kind == "signed"))
    return value_of(kind, number) if (kind := next(fitting, None)) else None
