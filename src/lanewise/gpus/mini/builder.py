"""Writes a Mini program from Python. Each operator adds its instruction at once, so the program reads as it runs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import Self

from lanewise.gpus.mini.allocation import Step, Temporary, assembly
from lanewise.gpus.mini.assembler import assemble
from lanewise.gpus.mini.encoding import IMMEDIATE, MAX_INSTRUCTIONS
from lanewise.gpus.mini.program import Program, check_length
from lanewise.model.errors import BuildError
from lanewise.model.words import signed


@dataclass(eq=False)
class _Block:
    is_open: bool = True
    after_loop: str = ""  # a label, if it is a loop's body


Operator = Callable[["Value", "Value | int"], "Value"]


def _operator(mnemonic: str) -> Operator:
    return lambda value, other: value._builder._compute(mnemonic, value, other)


def _operators(mnemonic: str, commutes: bool = False) -> tuple[Operator, Operator, Operator]:
    """As in a + b, 1 + a, and a += b."""

    def reflected(value: Value, other: Value | int) -> Value:
        return value._builder._compute(mnemonic, other, value)

    plain = _operator(mnemonic)
    return plain, plain if commutes else reflected, lambda value, other: value.set(plain(value, other))


class Value:
    """A signed 32-bit integer of each thread. It can be used until the block that made it ends."""

    __array_ufunc__ = None  # NumPy's integers then leave the operator to us

    def __init__(self, builder: Builder, register: str = "") -> None:
        self._builder = builder
        self._block = builder._blocks[-1]
        self._temporary = Temporary(register)

    def set(self, value: Value | int) -> Self:
        """Changes it in place, as += does. Python's = would only rename."""
        builder = self._builder
        builder._add(Step("mov", builder._register(self), [builder._register(value)]))
        return self

    __add__, __radd__, __iadd__ = _operators("add", commutes=True)
    __sub__, __rsub__, __isub__ = _operators("sub")
    __mul__, __rmul__, __imul__ = _operators("mul", commutes=True)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("div")
    __mod__, __rmod__, __imod__ = _operators("rem")
    __and__, __rand__, __iand__ = _operators("and", commutes=True)
    __or__, __ror__, __ior__ = _operators("or", commutes=True)
    __xor__, __rxor__, __ixor__ = _operators("xor", commutes=True)
    __lshift__, __rlshift__, __ilshift__ = _operators("shl")
    __rshift__, __rrshift__, __irshift__ = _operators("sra")
    __eq__, __ne__ = _operator("seq"), _operator("sne")  # type: ignore[assignment]
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("slt", "sle", "sgt", "sge"))

    def __neg__(self) -> Value:
        return 0 - self

    def __invert__(self) -> Value:
        return self ^ -1

    def __bool__(self) -> bool:
        raise BuildError("A value is not known until the program runs. Use if_ and while_, and & and | for conditions.")


class Memory:
    """Indexing loads or stores a word."""

    __iter__ = None  # or Python would index it for ever

    def __init__(self, builder: Builder, load: str, store: str) -> None:
        self._builder, self._load, self._store = builder, load, store

    def __getitem__(self, address: Value | int) -> Value:
        return self._builder._result(self._load, self._builder._register(address), 0)

    def __setitem__(self, address: Value | int, value: Value | int) -> None:
        builder = self._builder
        builder._add(Step(self._store, None, [builder._register(value), builder._register(address), 0]))


class Builder:
    """docs/reference/mini-python.md shows how to use it."""

    def __init__(self, name: str = "kernel") -> None:
        self._name = name
        self._steps: list[Step] = []
        self._blocks = [_Block()]
        self._labels = 0
        self._end_of_if: Step | None = None
        self.ctaid, self.ntid, self.tid = (Value(self, register) for register in ("ctaid", "ntid", "tid"))
        self.memory, self.shared = Memory(self, "ld", "st"), Memory(self, "lds", "sts")

    def value(self, initial: Value | int) -> Value:
        """A new value, for `set` or += to change."""
        return Value(self).set(initial)

    def min(self, a: Value | int, b: Value | int) -> Value:
        return self._compute("min", a, b)

    def max(self, a: Value | int, b: Value | int) -> Value:
        return self._compute("max", a, b)

    def barrier(self) -> None:
        self._add(Step("bar"))

    @contextmanager
    def if_(self, condition: Value | int) -> Iterator[None]:
        """For the threads whose condition is not 0."""
        after = self._label("skip")
        self._add(Step("bz", None, [self._register(condition), after]))
        with self._block():
            yield
        self._end_of_if = self._place(after)

    @contextmanager
    def else_(self) -> Iterator[None]:
        if not self._steps or self._steps[-1] is not self._end_of_if:
            raise BuildError(f"{self._name}: else_ must come straight after the block of an if_.")
        after = self._label("join")
        self._steps.insert(-1, Step("jmp", None, [after]))
        with self._block():
            yield
        self._place(after)

    @contextmanager
    def while_(self, condition: Callable[[], Value | int]) -> Iterator[None]:
        """The condition is a function, because its instructions belong inside the loop."""
        if not callable(condition):
            raise BuildError(f"{self._name}: while_ takes a function, as in while_(lambda: x > 0).")
        top, after = self._label("loop"), self._label("done")
        self._place(top)
        with self._block(after):
            self._add(Step("bz", None, [self._register(condition()), after]))
            yield
            self._add(Step("jmp", None, [top]))
        self._place(after)

    @contextmanager
    def for_(self, start: Value | int, stop: Value | int, step: Value | int = 1) -> Iterator[Value]:
        """Counts up to `stop`, or down to it if `step` is a negative number."""
        if not isinstance(step, Value) and step == 0:
            raise BuildError(f"{self._name}: for_ would never end with a step of 0.")
        counter = self.value(start)
        downwards = not isinstance(step, Value) and self._constant(step) < 0
        with self.while_(lambda: counter > stop if downwards else counter < stop):
            yield counter
            counter += step

    def break_(self) -> None:
        """Leaves the innermost loop."""
        loops = [block.after_loop for block in self._blocks if block.after_loop]
        if not loops:
            raise BuildError(f"{self._name}: break_ must be inside while_ or for_.")
        self._add(Step("jmp", None, [loops[-1]]))

    def build(self) -> Program:
        """Adds the exit. The program's `source` is its assembly text."""
        if len(self._blocks) > 1:
            raise BuildError(f"{self._name}: build() must come after the last block.")
        return assemble(assembly([*self._steps, Step("exit")], self._name), f"{self._name}.s")

    def _add(self, step: Step) -> None:
        self._steps.append(step)
        if len(self._steps) > 4 * MAX_INSTRUCTIONS:  # more than labels and merging can account for
            check_length(len(self._steps), self._name)

    def _label(self, word: str) -> str:
        self._labels += 1
        return f"{word}{self._labels}"

    def _place(self, label: str) -> Step:
        self._add(Step("", None, [label]))
        return self._steps[-1]

    @contextmanager
    def _block(self, after_loop: str = "") -> Iterator[None]:
        self._blocks.append(_Block(after_loop=after_loop))
        yield
        self._blocks.pop().is_open = False

    def _result(self, mnemonic: str, *operands: Temporary | int) -> Value:
        result = Value(self)
        self._add(Step(mnemonic, result._temporary, list(operands)))
        return result

    def _compute(self, mnemonic: str, a: Value | int, b: Value | int) -> Value:
        if not isinstance(b, Value) and (constant := self._constant(b)) in IMMEDIATE.values:
            return self._result(mnemonic, self._register(a), constant)
        return self._result(mnemonic, self._register(a), self._register(b))

    def _constant(self, number: object) -> int:
        if not isinstance(number, Integral) or not -(2**31) <= int(number) < 2**32:
            raise BuildError(f"{self._name}: an operand must be a value or a 32-bit integer, not {number!r}.")
        return signed(int(number))

    def _register(self, value: Value | int) -> Temporary:
        if not isinstance(value, Value):
            return self._result("li", self._constant(value))._temporary
        if value._builder is not self:
            raise BuildError(f"{self._name}: a value of another builder cannot be used here.")
        if not value._block.is_open:
            raise BuildError(
                f"{self._name}: a value is used after the block that made it, which some threads may have skipped. "
                "Make it before the block with value(), and change it with set() or +=."
            )
        return value._temporary
