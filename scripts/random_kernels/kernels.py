"""Whole kernels. Each work-item has its own element of every buffer that it writes, so nothing races."""

from random import Random

from scripts.random_kernels import values
from scripts.random_kernels.expressions import COUNTS, Expressions, Function, Place, Scope
from scripts.random_kernels.statements import COUNTERS, Nesting, Statements
from scripts.random_kernels.tree import FLOATS, INTEGERS, UINT, Case, Node, Type

_OPTIONS = ("",) * 17 + ("-cl-opt-disable", "-O1", "-Os")
_LOCAL_SIZES = (7, 32, 64, 64, 96, 128)
_TABLE_LENGTH = 32
# Any order of the operations in one group gives the same total.
_COMMUTING = (("add", "sub"), ("min",), ("max",), ("and",), ("or",), ("xor",))
_DECLARE_COUNTERS = f"uint {', '.join(f'{counter.text} = 0' for counter in COUNTERS)};"


def generate(seed: int) -> Case:
    return _Kernel(seed).case()


def options_for(seed: int) -> str:
    return _OPTIONS[seed % len(_OPTIONS)]


def _fixed(text: str, *children: Node) -> Node:
    return Node("fixed", text, list(children))


def _joined(nodes: list[Node]) -> Node:
    return _fixed("\n".join(f"${number}" for number in range(len(nodes))), *nodes)


class _Kernel:
    def __init__(self, seed: int) -> None:
        self.seed, self.chance = seed, Random(seed)
        chance = self.chance
        self.local_size = chance.choice(_LOCAL_SIZES)
        self.scope = Scope(readable=[Place(UINT, "g"), Place(UINT, "l"), Place(UINT, "(uint)get_local_size(0)")])
        elements = ["uint", *chance.sample(INTEGERS + FLOATS, 2)]
        self.make = Expressions(chance, elements, chance.choice(COUNTS), self.scope)
        self.statements = Statements(self.make)
        self.parameters: list[str] = []
        self.buffers: list[tuple] = []
        self.globals: list[Node] = []
        self.opening: list[Node] = []
        self.closing: list[str] = []

    def case(self) -> Case:
        chance = self.chance
        scalar_kinds = [self.make.any_type(1) for _ in range(2)]
        self.scope.readable += [Place(kind, f"u{number}") for number, kind in enumerate(scalar_kinds)]
        self._add_table()
        for number in range(chance.randint(2, 4)):
            self._add_variable(f"v{number}")
        features = (self._add_array, self._add_struct, self._add_function, self._add_atomics, self._add_global)
        for add in chance.sample(features, chance.randrange(4)):
            add()
        self.scope.readable += COUNTERS[:2]
        size = chance.randint(5, 12)
        body = self._phases(size) if chance.random() < 0.25 else self._stretch(size, "done")
        parameters = ", ".join(self.parameters + [f"{kind} u{number}" for number, kind in enumerate(scalar_kinds)])
        head = f"kernel void k{self.seed}({parameters}) {{\nuint g = get_global_id(0), l = get_local_id(0);"
        parts = [*self.globals, _fixed(head), _fixed(_DECLARE_COUNTERS), *self.opening, body]
        tree = _joined([*parts, Node("block", "", [Node("statement", text) for text in self.closing]), _fixed("}")])
        scalars = [values.array(chance, kind, 1)[0, 0] for kind in scalar_kinds]
        return Case(
            self.seed, tree, options_for(self.seed), 2 * self.local_size, self.local_size, self.buffers, scalars
        )

    def _buffer(self, kind: Type, length: int = 0, space: str = "global") -> str:
        name = f"p{len(self.buffers)}"
        self.parameters.append(f"{space} {kind} *{name}")
        self.buffers.append((kind, values.array(self.chance, kind, length or 2 * self.local_size)))
        return name

    def _stretch(self, size: int, label: str) -> Node:
        return _fixed(f"$0\n{label}: ;", self.statements.block(size, Nesting(jumps=(f"goto {label}",))))

    def _add_table(self) -> None:
        kind = self.make.any_type()
        name = self._buffer(kind, _TABLE_LENGTH, self.chance.choice(["global const", "constant"]))
        self.scope.readable.append(Place(kind, f"{name}[$0 % {_TABLE_LENGTH}]"))
        if kind.count == 1:
            count = self.make.count
            self.scope.readable.append(Place(Type(kind.element, count), f"vload{count}(0, {name} + $0 % 16)"))

    def _add_variable(self, name: str) -> None:
        kind = self.make.any_type()
        own = f"{self._buffer(kind)}[g]"
        first = Node(kind, own) if self.chance.random() < 0.7 else self.make.of(kind, 1)
        self.opening.append(_fixed(f"{kind} {name} = $0;", first))
        self.scope.writable += [Place(kind, name)] * 2
        self.closing.append(f"{own} = {name};")

    def _add_global(self) -> None:
        kind = self.make.any_type()
        self.scope.writable.append(Place(kind, f"{self._buffer(kind, 6 * self.local_size)}[3 * g + $0 % 3]"))

    def _add_array(self) -> None:
        kind = self.make.any_type()
        length = self.chance.choice([2, 3, 4, 5, 8] + [19, 40] * (kind.count == 1))
        start = ", ".join(f"${number}" for number in range(2))
        self.opening.append(_fixed(f"{kind} a[{length}] = {{{start}}};", *(self.make.of(kind, 0) for _ in range(2))))
        self.scope.writable += [Place(kind, f"a[$0 % {length}]"), Place(kind, f"a[{self.chance.randrange(length)}]")]
        self.closing.append(f"{self._buffer(kind)}[g] = a[g % {length}];")

    def _add_struct(self) -> None:
        first, row, last = self.make.any_type(), self.make.any_type(1), self.make.any_type(1)
        name, packed = f"S{self.seed}", self.chance.choice(["", "", "__attribute__((packed)) "])
        members = f"{last} last; struct {{ {row} row[3]; char tag; }} inner; {first} first;"
        self.globals.append(_fixed(f"typedef struct {packed}{{ {members} }} {name};"))
        fields = [Place(first, "first"), Place(row, "inner.row[$0 % 3]"), Place(last, "last")]
        start = [self.make.of(kind, 0) for kind in (last, row, first)]
        self.opening.append(_fixed(f"{name} s = {{$0, {{{{$1}}, 1}}, $2}}, t = s;", *start))
        self.scope.writable += [Place(kind, f"{self.chance.choice('sst')}.{text}") for kind, text in fields]
        self.closing += [f"{self._buffer(kind)}[g] = s.{text.replace('$0', 'g')};" for kind, text in fields]
        scope = Scope([Place(kind, f"to->{text}") for kind, text in fields])
        scope.readable = [Place(kind, f"from.{text}") for kind, text in fields]
        self._define(f"void change{self.seed}({name} *to, {name} from)", scope, "return", lambda _: _fixed(""))
        self.statements.effects += [
            *(("s = t;", []), ("t = s;", []), ("s.inner = t.inner;", [])),
            *((f"change{self.seed}(&s, t);", []), (f"change{self.seed}($0 & 1 ? &s : &t, s);", [UINT])),
        ]

    def _add_function(self) -> None:
        result = self.chance.choice(self.scope.writable).kind
        function = Function(f"f{self.seed}", result, [result, self.make.any_type()])
        scope = Scope([Place(kind, name) for kind, name in zip(function.parameters, "xy", strict=True)])
        signature = f"{result} {function.name}({result} x, {function.parameters[1]} y)"
        self._define(signature, scope, "return x", lambda make: _fixed("return $0;", make.of(result, 2)))
        self.scope.functions.append(function)
        self.statements.effects += [
            (f"{place.text} = {function.name}($0, $1);", function.parameters)
            for place in self.scope.writable
            if place.kind == result and "$" not in place.text
        ]

    def _define(self, signature: str, scope: Scope, leave: str, ending) -> None:
        make = Expressions(self.chance, self.make.elements, self.make.count, scope)
        body = Statements(make).block(self.chance.randint(1, 4), Nesting(1, (leave,)))
        inlining = self.chance.choice(["", "", "__attribute__((noinline)) "])
        self.globals.append(_fixed(f"{inlining}{signature} {{\n{_DECLARE_COUNTERS}\n$0\n$1\n}}", body, ending(make)))

    def _add_atomics(self) -> None:
        """Shared totals, whose old values nobody looks at, and a cell for each work-item."""
        chance = self.chance
        kind = Type(chance.choice(["int", "uint", "int", "uint", "long", "ulong"]))
        prefix = "atomic" if kind.bits == 32 else "atom"
        totals, cells, old = self._buffer(kind, 4), self._buffer(kind), self._buffer(kind)
        if chance.random() < 0.5:
            shared, own = totals, cells
            totals, cells = "totals", "(cells - g + l)"
            self.opening.append(_fixed(f"local {kind} totals[4], cells[{self.local_size}];"))
            self.opening.append(_fixed(f"if (l < 4) totals[l] = u0 > 0;\ncells[l] = {own}[g];\n{_BARRIER}"))
            self.closing += [f"{own}[g] = cells[l];", f"{_BARRIER} if (g < 4) {shared}[g] = totals[g];"]
        cell = "&cells[l]" if totals == "totals" else f"&{cells}[g]"
        self.statements.effects += [
            *((f"{prefix}_{name}(&{totals}[$0 % 4], $1);", [UINT, kind]) for name in chance.choice(_COMMUTING) * 2),
            (f"{old}[g] = {prefix}_{chance.choice(['xchg', 'add', 'min', 'max', 'xor'])}({cell}, $0);", [kind]),
            (f"{old}[g] ^= {prefix}_cmpxchg({cell}, $0 & 1 ? *{cell} : $1, $2);", [UINT, kind, kind]),
            (f"{old}[g] = {prefix}_{chance.choice(['inc', 'dec'])}({cell});", []),
        ]

    def _phases(self, size: int) -> Node:
        """Work-items write their own element of a local array, and after a barrier read any."""
        kind = self.make.any_type()
        self.opening.append(_fixed(f"local {kind} tile[{self.local_size}];"))
        own, others = Place(kind, "tile[l]"), Place(kind, f"tile[$0 % {self.local_size}]")
        fill = _fixed("tile[l] = $0;", self.make.of(kind, 2))
        self.scope.writable.append(own)
        writing = self._stretch(size // 3, "written")
        self.scope.writable.remove(own)
        self.scope.readable += [others] * 4
        use = _fixed(f"{self._buffer(kind)}[g] = $0;", self.make.at(others))
        reading = self._stretch(size - size // 3, "read")
        rounds = self.chance.choice(["", "for (uint turn = 0; turn < get_num_groups(0); turn++) "])
        return _fixed(f"{rounds}{{\n$0\n$1\n{_BARRIER}\n$2\n$3\n{_BARRIER}\n}}", fill, writing, use, reading)


_BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
