"""A built program does what the same Python would."""

import operator
from random import Random

import numpy as np
import pytest

from lanewise import BuildError, mini
from tests.gpus.mini.interpreter import interpret, wrap


def output(k, threads=1):
    return interpret(k.build().words, [0] * 16, 1, threads, 0).memory


@pytest.mark.parametrize("name", ["add", "sub", "mul", "floordiv", "mod", "and", "or", "xor", "lshift", "rshift"])
@pytest.mark.parametrize("a", [29, 100_001])
def test_an_operator_takes_values_or_numbers_and_works_in_place(name, a):
    k, plain, in_place = mini.Builder(), getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")
    x, y = k.value(a), k.value(3)
    k.memory[0], k.memory[1], k.memory[2] = plain(x, y), plain(x, 3), plain(np.int64(a), y)
    in_place(x, 3)
    k.memory[3] = x
    assert output(k)[:4] == [plain(a, 3)] * 4


@pytest.mark.parametrize("relation", [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge])
def test_compares_are_signed(relation):
    k = mini.Builder()
    k.memory[k.tid] = relation(k.tid - 1, 0)
    k.memory[k.tid + 3] = relation(0, k.tid - 1)
    assert output(k, 3)[:6] == [relation(n, 0) for n in (-1, 0, 1)] + [relation(0, n) for n in (-1, 0, 1)]


def test_the_other_operations():
    k = mini.Builder()
    x = k.value(-7)
    for place, value in enumerate([-x, ~x, x // 2, x % 2, x >> 1, k.min(x, 1), k.max(1, x), x & 0xFFFFFFF0]):
        k.memory[place] = value
    assert output(k)[:8] == [7, 6, -3, -1, -4, -7, 1, -16]


@pytest.mark.parametrize("bounds", [(0, 5), (2, 11, 3), (9, 2, -2), (4, 4)])
def test_for_counts_as_range_does(bounds):
    k = mini.Builder()
    with k.for_(*bounds) as i:
        k.memory[i] = 1
    assert output(k) == [place in range(*bounds) for place in range(16)]


def twin_programs(random, names, depth, indent=""):
    """Lines of the same random program: for the builder, and in plain Python."""
    for _ in range(3):
        a, b, c = random.choices(names, k=3)
        new, value = f"v{random.getrandbits(40)}", f"{a} * 3 + ({b} ^ {random.randrange(99)})"
        kind = random.choice(["new", "set", "copy", *["if", "for"] * (depth > 0)])
        if kind in ("new", "copy"):
            value = value if kind == "new" else a
            yield f"{indent}{new} = k.value({value})", f"{indent}{new} = {value}"
            names = [*names[:2], *names[2:][-1:], new]
        elif kind == "set":
            yield f"{indent}{c}.set({value})", f"{indent}{c} = {value}"
        elif kind == "for":
            yield f"{indent}with k.for_(0, 3):", f"{indent}for _ in range(3):"
            yield from twin_programs(random, names, depth - 1, indent + " ")
        else:
            yield f"{indent}with k.if_({c} & 2):", f"{indent}if {c} & 2:"
            yield from twin_programs(random, names, depth - 1, indent + " ")
            yield f"{indent}with k.else_():", f"{indent}else:"
            yield from twin_programs(random, names, depth - 1, indent + " ")
    yield f"{indent}x += {names[-1]}", f"{indent}x += {names[-1]}"


@pytest.mark.parametrize("seed", range(60))
def test_values_keep_their_registers_for_as_long_as_they_are_needed(seed):
    built, plain = map("\n".join, zip(*twin_programs(Random(seed), ["x", "y"], 3), strict=True))
    k, numbers = mini.Builder(), {"x": 1, "y": 2}
    x, y = k.value(1), k.value(2)
    exec(built, {"k": k, "x": x, "y": y})
    exec(plain, numbers)
    k.memory[0] = x
    assert output(k)[0] == wrap(numbers["x"])


def use_after_its_block(k):
    with k.if_(k.tid):
        x = k.tid + 1
    k.memory[0] = x


def too_many_values(k):
    k.memory[0] = sum([k.tid + n for n in range(14)])


def late_else(k):
    with k.if_(k.tid):
        pass
    k.barrier()
    with k.else_():
        pass


def endless(k):
    while True:
        k.barrier()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (use_after_its_block, "used after the block that made it"),
        (too_many_values, "more than 13 values at once"),
        (late_else, "straight after the block of an if_"),
        (endless, "more than 4095 instructions"),
        (lambda k: k.tid and k.ntid, "not known until the program runs"),
        (lambda k: k.tid + 0.5, "a value or a 32-bit integer, not 0.5"),
        (lambda k: k.tid + mini.Builder().tid, "another builder"),
        (lambda k: k.while_(k.tid).__enter__(), "takes a function"),
        (lambda k: k.break_(), "inside while_ or for_"),
        (lambda k: k.for_(0, 10, 0).__enter__(), "step of 0"),
    ],
)
def test_mistakes(mistake, message):
    k = mini.Builder()
    with pytest.raises(BuildError, match=message):
        mistake(k)
        k.build()
