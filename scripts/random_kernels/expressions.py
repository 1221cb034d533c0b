"""Random expressions without side effects, and the places that they read."""

from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from scripts.random_kernels import forms, values
from scripts.random_kernels.tree import FLOATS, INT, INTEGERS, UINT, Node, Type

COUNTS = (2, 2, 3, 4, 4, 4, 4, 8, 16)


class Place(NamedTuple):
    """`$0` in its text is an index, for which any uint will do."""

    kind: Type
    text: str


class Function(NamedTuple):
    name: str
    result: Type
    parameters: list[Type]


@dataclass
class Scope:
    writable: list[Place] = field(default_factory=list)
    readable: list[Place] = field(default_factory=list)  # besides those
    functions: list[Function] = field(default_factory=list)


class Expressions:
    def __init__(self, chance: Random, elements: list[str], count: int, scope: Scope) -> None:
        """Most types are of these `elements`, and most vectors of this `count`, so that values meet."""
        self.chance, self.elements, self.count, self.scope = chance, elements, count, scope

    def any_type(self, count: int | None = None, elements: tuple[str, ...] = INTEGERS + FLOATS) -> Type:
        usual = [each for each in self.elements if each in elements]
        element = self.chance.choice(usual if usual and self.chance.random() < 0.85 else elements)
        return Type(element, count or self.chance.choice([1, 1, 1, self.count, self.count]))

    def of(self, kind: Type, depth: int) -> Node:
        if depth <= 0 or (draw := self.chance.random()) < 0.12:
            return self._leaf(kind)
        if draw < 0.68:
            text = forms.operation(self.chance, kind)
            return self._node(kind, text, [kind] * sum(f"${slot}" in text for slot in range(3)), depth)
        if draw < 0.78:
            return self._converted(kind, self.of(self.any_type(kind.count), depth - 1))
        if draw < 0.84:
            sides = [self.of(kind, depth - 1) for _ in range(2)]
            return Node(kind, f"(({kind})($0 ? $1 : $2))", [self.condition(depth - 1), *sides])
        if draw < 0.88:
            text = f"convert_{kind}($0 {self.chance.choice(forms.COMPARISONS)} $1)"
            return self._node(kind, text, [self.any_type(kind.count)] * 2, depth)
        if draw < 0.94 and (functions := [each for each in self.scope.functions if each.result == kind]):
            name, _, parameters = self.chance.choice(functions)
            return self._node(kind, f"{name}({slots(len(parameters))})", parameters, depth)
        return self._rearranged(kind, depth)

    def condition(self, depth: int) -> Node:
        chance = self.chance
        if (draw := chance.random()) < 0.2 and depth > 0:
            text = chance.choice(["($0 && $1)", "($0 || $1)", "(!$0 & !$1)", "(!$0 != !$1)"])
            return Node(INT, text, [self.condition(depth - 1), self.condition(depth - 1)])
        if draw < 0.35:
            return self._node(INT, f"(($0 & 7) {chance.choice(['==', '==', '<'])} {chance.randrange(5)})", [UINT], 0)
        if draw < 0.55:
            text = f"($0 % {chance.choice([2, 3, 4, 5])} {chance.choice(['==', '!='])} {chance.randrange(2)})"
            return self._node(INT, text, [UINT], depth)
        kind = self.any_type()
        test = chance.choice(["any", "all"]) if kind.count > 1 else ""
        return self._node(INT, f"{test}($0 {chance.choice(forms.COMPARISONS)} $1)", [kind] * 2, depth + 1)

    def at(self, place: Place) -> Node:
        return Node(place.kind, place.text, [self.of(UINT, self.chance.randrange(2))] if "$0" in place.text else [])

    def swizzle(self, source: Type, count: int, repeats: bool = True) -> str:
        lanes = range(source.count)
        chosen = self.chance.choices(lanes, k=count) if repeats else self.chance.sample(lanes, count)
        return ".s" + "".join(f"{lane:x}" for lane in chosen)

    def _node(self, kind: Type, text: str, operands: list[Type], depth: int) -> Node:
        return Node(kind, text, [self.of(each, depth - 1 - (number > 0)) for number, each in enumerate(operands)])

    def _leaf(self, kind: Type) -> Node:
        places = self.scope.writable * 2 + self.scope.readable
        if self.chance.random() < 0.2:
            return Node(kind, values.literal(self.chance, kind))
        alike = [place for place in places if place.kind == kind]
        value = self.at(self.chance.choice(alike if alike and self.chance.random() < 0.8 else places))
        source = value.kind
        assert isinstance(source, Type)
        if source.count not in (1, kind.count):
            value = Node(Type(source.element, kind.count), f"$0{self.swizzle(source, kind.count)}", [value])
        elif source.count != kind.count:
            value = Node(Type(source.element, kind.count), f"(({Type(source.element, kind.count)})($0))", [value])
        return value if value.kind == kind else self._converted(kind, value)

    def _converted(self, kind: Type, value: Node) -> Node:
        assert isinstance(value.kind, Type)
        return Node(kind, forms.conversion(self.chance, kind, value.kind), [value])

    def _rearranged(self, kind: Type, depth: int) -> Node:
        """The same bits or elements in other places."""
        chance, vector = self.chance, Type(kind.element, self.count)
        others = [Type(element, count) for element in INTEGERS for count in (1, 2, 4, 8)]
        as_large = [each for each in others if each.bits * each.count == kind.bits * kind.count]
        if as_large and not kind.is_float and chance.random() < 0.4:
            return self._node(kind, f"as_{kind}($0)", [chance.choice(as_large)], depth)
        if kind.count == 1 or chance.random() < 0.4:
            return self._node(kind, f"$0{self.swizzle(vector, kind.count)}", [vector], depth)
        if kind.count in (2, 4) and chance.random() < 0.4:
            return self._node(kind, "shuffle2($0, $1, $2)", [kind, kind, kind.unsigned], depth)
        parts = [kind.scalar] * kind.count if kind.count <= 4 else [Type(kind.element, kind.count // 2)] * 2
        return self._node(kind, f"(({kind})({slots(len(parts))}))", parts, depth - 1)


def slots(count: int) -> str:
    return ", ".join(f"${number}" for number in range(count))
