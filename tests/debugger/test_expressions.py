"""Expressions mean what they do in OpenCL C."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise.compiler.checking.plan import GLOBAL, LOCAL
from lanewise.debugger.evaluation import Evaluator
from lanewise.debugger.expressions import MAX_TOKENS, parse, parse_all
from lanewise.debugger.symbols import INT, CommandError, pointer_to, sequence_of, type_named
from lanewise.debugger.values import Value, text_of, value_of

MEMORY = np.arange(300, dtype=np.int32).tobytes()
NAMES = {
    "a": Value(sequence_of("array", INT, 300), b"", GLOBAL, 0),
    "v": Value(type_named("int8"), b"", GLOBAL, 40),
    "p": value_of(pointer_to(INT, GLOBAL), 8),
    "c": value_of(type_named("uchar"), 200),
}


class Context:
    def lookup(self, name):
        if name not in NAMES:
            raise CommandError("not found")
        return NAMES[name]

    def read(self, space, address, size):
        if not 0 <= address <= len(MEMORY) - size:
            raise CommandError("invalid memory address")
        return MEMORY[address : address + size]


def shown(text):
    evaluator = Evaluator(Context())
    value = evaluator.value(parse(text).root)
    return text_of(value.type, evaluator.data(value))


@pytest.mark.parametrize(
    ("text", "expected"),
    {
        "1 + 2 * 3 - 4 - 1": "2",
        "6 & 3 == 3": "0",
        "1 << 2 + 1": "8",
        "1 << 33": "2",
        "-7 / 2": "-3",
        "-7 % 2": "-1",
        "-1 < 1u": "0",
        "-1L < 1u": "1",
        "0xffffffff + 1": "0",
        "4294967295 + 1": "4294967296",
        "010 + 0X1e+1": "39",
        "c + c": "400",
        "~c": "-201",
        "0.1f == 0.1": "0",
        "1 / 3.f": "0.33333334",
        "1e-2": "0.01",
        "-1.0 / 0": "-inf",
        "0 && a[999] || !0": "1",
        "p[-1] + *(p + 3) + *a": "6",
        "&a[7] - p": "5",
        "p == a + 2": "1",
        "p[1]@1 + 2": "{3,4,5}",
        "v.s70": "(17,10)",
        "v.hi.odd.y": "17",
        "v.even": "(10,12,14,16)",
        "(float)c / 16": "12.5",
        "(char)c + (int)-2.9f": "-58",
        "(unsigned short int)-1 + (size_t)1": "65536",
        "(unsigned)-1": "4294967295",
        "*(const global int4 *)&a[4]": "(4,5,6,7)",
        "((uchar *)p)[4]": "3",
        "*(int *)12": "3",
        "(long)(void *)p": "8",
        "sizeof a / sizeof(a[0]) + sizeof(float3)": "316",
        "(1 ? 1 : 2.0f) / 2": "0.5",
        "0 ? 1u : -1": "4294967295",
        "sizeof(1 / 0)": "4",
        "c > 300 ? 1 / 0 : c ? 2 : 3": "2",
    }.items(),
)
def test_values(text, expected):
    assert shown(text) == expected


def test_a_long_array_is_cut_short():
    assert shown("a").endswith(",198,199,...}")


def test_spaces_and_commas_part_expressions():
    assert [each.text for each in parse_all("a b[i *n] p->x, -a * b *p")] == ["a", "b[i *n]", "p->x", "-a * b", "*p"]


@pytest.mark.parametrize("text", ["(real)c", "sqrt(c)"])
def test_an_unknown_cast_or_call_is_not_taken_for_two_expressions(text):
    with pytest.raises(CommandError, match="Casts take built-in types"):
        parse_all(text)


def test_a_cast_pointer_stays_in_its_address_space_unless_it_names_one():
    def space(text):
        return Evaluator(Context()).value(parse(text).root).type.space

    assert (space("(char *)(local int *)8"), space("(__global char *)(local int *)8")) == (LOCAL, GLOBAL)


@pytest.mark.parametrize(
    ("text", "message"),
    {
        "c = 1": "== compares",
        "c++": r"at '\+\+'",
        "a[1": "Expected ']' at the end",
        "08": "Expected a name or a number at '08'",
        "1 % 0": "division by zero",
        "a[300]": "outside the 300 elements",
        "v + 1": "not a number",
        "p.x": "use ->",
        "(int)(1.0 / 0)": "inf has no value",
        "(int4)c": "cast its address",
        "(global Point *)p": "Expected a built-in type",
        "c ? 1": "Expected ':'",
        "__import__('os')": "Expected an operator",
        "(" * MAX_TOKENS: "Expected a name",
        "(" * 5000: "too long",
    }.items(),
    ids=lambda text: text[:12],
)
def test_mistakes(text, message):
    with pytest.raises(CommandError, match=message):
        shown(text)


PIECES = [
    *"avpc01()[].@*&-+/%<!~,?:x ",
    "->",
    "<<",
    "1e999",
    "2.5f",
    "²",
    "9" * 20,
    "(int)",
    "(void*)",
    "(half",
    "sizeof ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=9))
def test_any_text_has_a_value_or_a_message(pieces):
    try:
        answer = shown("".join(pieces))
    except CommandError as error:
        answer = str(error)
    assert answer
