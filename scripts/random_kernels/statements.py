"""Random statements. Every loop ends within a few rounds."""

from dataclasses import dataclass, field
from typing import NamedTuple

from scripts.random_kernels.expressions import Expressions, Place
from scripts.random_kernels.tree import INT, UINT, Node, Type

MAX_NESTING = 3
COUNTERS = [Place(UINT, f"i{level}") for level in range(MAX_NESTING + 1)]  # one for each level of loops
_DEPTHS = (1, 2, 2, 3), (0, 0, 0, 1, 2, 2)  # Nested statements are small, so that LLVM moves them about.


class Nesting(NamedTuple):
    level: int = 0
    jumps: tuple[str, ...] = ()

    def inside(self, *jumps: str) -> "Nesting":
        return Nesting(self.level + 1, tuple(dict.fromkeys(self.jumps + jumps)))


@dataclass
class Statements:
    expressions: Expressions
    effects: list[tuple[str, list[Type]]] = field(
        default_factory=list
    )  # further statements, with their operands' types

    def block(self, size: int, nesting: Nesting) -> Node:
        """Of about `size` statements, with those inside others."""
        chance, statements = self.expressions.chance, []
        while size > 0:
            share = chance.randint(1, size) if nesting.level < MAX_NESTING and chance.random() < 0.6 else 1
            statements.append(self._compound(share, nesting) if share > 1 else self._simple(nesting))
            size -= share
        return Node("block", "", statements)

    def _simple(self, nesting: Nesting) -> Node:
        make, chance = self.expressions, self.expressions.chance
        if (draw := chance.random()) < 0.15 and nesting.jumps:
            return Node("statement", f"if ($0) {chance.choice(nesting.jumps)};", [make.condition(1)])
        if draw > 0.8 and self.effects:
            text, operands = chance.choice(self.effects)
            return Node("statement", text, [make.of(kind, 1) for kind in operands])
        place = chance.choice(make.scope.writable)
        target, kind = make.at(place), place.kind
        target.kind = "fixed"
        if kind.count > 1 and chance.random() < 0.5:
            kind = kind._replace(count=chance.choice([1, 1, 2]))
            target.text += make.swizzle(place.kind, kind.count, repeats=False)
        sign = chance.choice(
            ["", "", "+" if kind.is_float or not kind.is_signed else "|", "" if kind.is_float else "^"]
        )
        return Node("statement", f"$0 {sign}= $1;", [target, make.of(kind, chance.choice(_DEPTHS[nesting.level > 0]))])

    def _compound(self, size: int, nesting: Nesting) -> Node:
        make, chance = self.expressions, self.expressions.chance
        if (draw := chance.random()) < 0.45:
            arms = self._arms(size, chance.choice([1, 2, 2, 3, 3]), nesting.inside())
            tests = [make.condition(1) for _ in range(max(1, len(arms) - chance.randrange(2)))]
            if chance.random() < 0.4:  # LLVM makes a switch of these.
                chosen = f"({make.of(UINT, 0)} % 5)"
                tests = [Node(INT, f"({chosen} == {number})") for number in chance.sample(range(5), len(tests))]
            heads = [f"if (${len(arms) + number}) " for number in range(len(tests))] + [""]
            text = " else ".join(f"{heads[number]}{{\n${number}\n}}" for number in range(len(arms)))
            return Node("statement", text, arms + tests)
        if draw < 0.62:
            arms = self._arms(size, chance.randint(2, 5), nesting.inside("break"))
            labels = chance.sample([*(f"case {number}" for number in range(6)), "default"], len(arms))
            cases = [
                f"{label}: ;\n${number}\n{'break;' * (chance.random() < 0.7)}" for number, label in enumerate(labels)
            ]
            return Node(
                "statement", "\n".join([f"switch (${len(arms)} % 6) {{", *cases, "}"]), [*arms, make.of(UINT, 1)]
            )
        counter = COUNTERS[nesting.level].text
        head, tail = chance.choice(
            [
                (f"for ({counter} = 0; {counter} < ($1 & 3) + 1; {counter}++)", ""),
                (f"for ({counter} = $1 & 7; {counter} > 1; {counter}--)", ""),
                (f"for ({counter} = 0; {counter} < {chance.randint(2, 4)}; {counter}++)", ""),
                (f"{counter} = 0; while ({counter}++ < 4 && $2)", ""),
                (f"{counter} = 0; do", f" while ($2 && ++{counter} < 4);"),
            ]
        )
        body = self.block(size - 1, nesting.inside("break", "continue"))
        return Node("statement", f"{head} {{\n$0\n}}{tail}", [body, make.of(UINT, 1), make.condition(1)])

    def _arms(self, size: int, count: int, nesting: Nesting) -> list[Node]:
        return [self.block(max(1, (size - 1) // count), nesting) for _ in range(min(count, size))]
