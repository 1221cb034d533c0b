"""The reader of LLVM's IR, against NumPy's layout of structs and against searches of the control-flow graph."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise.compiler.checking.body import read_blocks
from lanewise.compiler.checking.forwarding import Dominance
from lanewise.compiler.checking.plan import UncheckableError
from lanewise.compiler.checking.types import Types

SCALARS = {"i8": "i1", "i16": "i2", "half": "f2", "i32": "i4", "double": "f8"}
SCALARS |= {"ptr addrspace(1)": "u8", "ptr addrspace(3)": "u4", "<2 x i16>": "u4", "<3 x i16>": "u8"}


def array(part, count):
    return f"[{count} x {part[0]}]", np.dtype([("elements", part[1], (count,))], align=True)


def struct(parts, packed):
    fields = ", ".join(text for text, _ in parts)
    dtype = np.dtype([(f"field{number}", part[1]) for number, part in enumerate(parts)], align=not packed)
    return f"<{{ {fields} }}>" if packed else f"{{ {fields} }}", dtype


TYPES = st.recursive(
    st.sampled_from([(text, np.dtype(code)) for text, code in SCALARS.items()]),
    lambda parts: (
        st.builds(array, parts, st.integers(1, 5))
        | st.builds(struct, st.lists(parts, min_size=1, max_size=4), st.booleans())
    ),
    max_leaves=5,
)
NAMES = st.sampled_from(["%x", "%v.12", '%"a, (b"', "%$-_."])


@given(TYPES)
def test_a_type_is_laid_out_as_in_c(made):
    text, dtype = made
    kind = Types(f'%"struct.a b" = type {text}')('%"struct.a b"')
    assert (kind.stride, kind.alignment) == (dtype.itemsize, dtype.alignment)
    if kind.kind == "struct":
        assert list(kind.offsets) == [offset for _, offset in dtype.fields.values()]


@given(
    NAMES,
    st.lists(
        st.tuples(TYPES, st.sampled_from(["", "noundef ", "align 16 ", "captures(none) readonly "]), NAMES), max_size=2
    ),
    st.sampled_from(["", "tail "]),
    st.sampled_from(["", " #3"]),
    st.sampled_from(["", ", !dbg !7", ", !tbaa !1, !dbg !7, !range !2"]),
)
def test_a_call_gives_back_its_parts(result, arguments, tail, group, attachments):
    listed = ", ".join(f"{kind} {attributes}{name}" for (kind, _), attributes, name in arguments)
    body = f"  {result} = {tail}call fast noundef <4 x float> @f.g({listed}){group}{attachments}\n  ret void\n"
    call, _ = read_blocks(body, "%entry")["%entry"]
    kind, name, values = call.call(Types(""))
    assert (call.result, kind.text, name, call.location) == (result, "<4 x float>", "f.g", "!7" * bool(attachments))
    assert [str(value) for value in values] == [f"{kind} {name}" for (kind, _), _, name in arguments]


@given(st.lists(st.lists(st.integers(1, 7), max_size=3), min_size=8, max_size=8))
def test_a_block_dominates_those_that_cannot_be_reached_without_it(graph):
    def reached(without):
        found = {0} - {without}
        for _ in graph:
            found |= {target for source in found for target in graph[source]} - {without}
        return found

    def ending(targets):
        cases = "".join(f"\n    i32 {number}, label %b{target}" for number, target in enumerate(targets[1:]))
        return f"switch i32 %x, label %b{targets[0]} [{cases}\n  ]" if targets else "ret void"

    blocks = read_blocks("".join(f"b{at}:\n  {ending(targets)}\n\n" for at, targets in enumerate(graph)), "%0")
    assert set(blocks) == {f"%b{at}" for at in reached(None)}
    dominance = Dominance(blocks)
    for one, other in product(reached(None), repeat=2):
        dominates = one != other and other not in reached(without=one)
        assert dominance.always_precedes(blocks[f"%b{one}"][0], blocks[f"%b{other}"][0]) == dominates
        assert not dominates or [*blocks].index(f"%b{one}") < [*blocks].index(f"%b{other}")


def test_an_unknown_type_is_refused():
    with pytest.raises(UncheckableError, match="it uses the type fp128"):
        Types("")("{ i8, fp128 }")
