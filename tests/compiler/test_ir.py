"""The reader of LLVM's IR, against NumPy's layout of structs and against searches of the control-flow graph."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise.compiler.checking.body import Body
from lanewise.compiler.checking.plan import UncheckableError
from lanewise.compiler.ir import Flow, Module, UnreadableError, Value

LAYOUT = 'target datalayout = "e-p:64:64-p3:32:32"\n'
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
NAMES = st.sampled_from(["%x", "%v.12", '%"a, (b"', "%$-_.", '%"Box<int, 4>::at; nsw"', "%7"])
POINTERS = st.recursive(
    st.sampled_from(["null", "@g", '@"_Z1f$_0, x"', "inttoptr (i64 -1 to ptr)"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "getelementptr inbounds nuw ([2 x {{ i8, ptr }}], ptr {}, i64 0, i64 1)",
                "getelementptr inbounds inrange(-16, 8) (i8, ptr {}, i64 16)",
                "addrspacecast (ptr addrspace(1) addrspacecast (ptr {} to ptr addrspace(1)) to ptr)",
            ]
        ),
        inner,
    ),
    max_leaves=3,
)
ATTRIBUTES = st.lists(
    st.sampled_from(["noundef", "align 16", "captures(none)", "dereferenceable(4)", 'sret(%"S<a, b>")', '"k"="a, b"']),
    max_size=3,
)
ARGUMENTS = st.one_of(
    st.tuples(TYPES.map(lambda made: made[0]), ATTRIBUTES, NAMES | st.sampled_from(["undef", "zeroinitializer"])),
    st.tuples(st.just("ptr"), ATTRIBUTES, POINTERS),
    st.tuples(st.just("[3 x i8]"), ATTRIBUTES, st.sampled_from(['c"%x;"', "[i8 1, i8 -2, i8 3]"])),
    st.tuples(
        st.just("<2 x float>"), ATTRIBUTES, st.sampled_from(["splat (float 1.0e+00)", "<float 0x0, float poison>"])
    ),
)


def function_of(body):
    return Module(f"define void @f(i32 %0) {{\n{body}\n}}").functions["@f"]


def instruction(text):
    return function_of(f"  {text}").blocks[0].instructions[0]


def spelt(arguments):
    return ", ".join(" ".join([kind, *attributes, value]) for kind, attributes, value in arguments)


def parts(values):
    return [(value.type.text, list(value.attributes), value.text) for value in values]


@given(TYPES)
def test_a_type_is_laid_out_as_in_c(made):
    text, dtype = made
    kind = Module(f'{LAYOUT}%"struct.a<b, c>" = type {text}').types('%"struct.a<b, c>"')
    assert (kind.stride, kind.alignment) == (dtype.itemsize, dtype.alignment)
    if kind.kind == "struct":
        assert list(kind.offsets) == [offset for _, offset in dtype.fields.values()]


@given(
    NAMES,
    st.lists(ARGUMENTS, max_size=3),
    st.sampled_from(["", "tail "]),
    st.sampled_from(["", " #3"]),
    st.sampled_from(["", ", !dbg !7", ", !tbaa !1, !dbg !7, !range !2"]),
)
def test_a_call_gives_back_its_parts(result, arguments, tail, group, attachments):
    call = instruction(f"{result} = {tail}call fast align 4 <4 x float> @f.g({spelt(arguments)}){group}{attachments}")
    assert (call.name, call.flags, call.type.text) == (result, ["fast", "align 4"], "<4 x float>")
    assert (call.function, call.suffix, call.location) == ("f.g", group.split(), "!7" * bool(attachments))
    assert (parts(call.operands), call.attached()) == (arguments, attachments)


@given(st.lists(ARGUMENTS, min_size=1, max_size=3), ARGUMENTS, st.data())
def test_an_edit_changes_only_what_it_names(arguments, new, data):
    def module(arguments):
        return (
            f"; a comment\n\ndefine void @f() {{\n\n  ; another\n\tcall void  @g({spelt(arguments)})\n  ret void\n}}\n"
        )

    read, position = Module(module(arguments)), data.draw(st.integers(0, len(arguments) - 1))
    next(read.instructions()).replace_operands({position: Value(read.types(new[0]), new[2], tuple(new[1]))})
    arguments[position] = new
    assert str(read) == module(arguments)
    next(read.instructions()).drop("dereferenceable", "nsw")
    kept = [(kind, [each for each in given if each != "dereferenceable(4)"], value) for kind, given, value in arguments]
    assert str(read) == module(kept)


@given(st.lists(ARGUMENTS, max_size=3), st.data())
def test_damaged_text_is_printed_back_or_refused_with_a_message(arguments, data):
    call = f"%y = call i8 @g({spelt(arguments)}), !dbg !1"
    text = f"@g = global ptr null\ndefine void @f(i32 %0) {{\n  {call}\n}}\n!1 = !{{}}"
    start = data.draw(st.integers(0, len(text)))
    text = text[:start] + data.draw(st.text(' ,(<{["%@!\n', max_size=2)) + text[start + data.draw(st.integers(0, 9)) :]
    try:
        module = Module(text)
        for statement in (*module.statements, *module.instructions()):
            assert not hasattr(statement, "nothing")  # which parses it
        assert str(module) == text
    except UnreadableError as error:
        assert "LLVM IR has" in str(error)


@pytest.mark.parametrize(
    ("text", "kind", "operands", "labels"),
    [
        ("%r = icmp samesign ult <2 x i8> %a, splat (i8 3)", "<2 x i1>", ["%a", "splat (i8 3)"], []),
        ("%r = phi nnan float [ 0.0, %1 ], [ %a, %b ], !dbg !3", "float", ["0.0", "%a"], ["%1", "%b"]),
        ('%r = cmpxchg weak ptr %p, i8 0, i8 %a syncscope("x") acquire monotonic', "{ i8, i1 }", ["%p", "0", "%a"], []),
        ("%r = extractvalue { i8, [2 x half] } %a, 1, 0", "half", ["%a"], []),
        ("%r = shufflevector <2 x i8> %a, <2 x i8> poison, <3 x i32> undef", "<3 x i8>", ["%a", "poison", "undef"], []),
        ("%r = alloca i8, i32 %n, align 1, addrspace(5)", "ptr addrspace(5)", ["%n"], []),
        ("%r = getelementptr i8, ptr %p, <2 x i64> %a", "<2 x ptr>", ["%p", "%a"], []),
        ('%r = call i32 asm sideeffect "a (b", "=v,v"(i32 1) #2', "i32", ["1"], []),
        ("%r = call i32 (ptr, ...) %f(ptr @s, metadata ptr %p)", "i32", ["@s", "ptr %p"], []),
        ("switch i8 %a, label %x [\n    i8 1, label %y\n  ], !dbg !3", "void", ["%a", "1"], ["%x", "%y"]),
        ('callbr void asm "", "!i"()\n          to label %x [label %y]', "void", [], ["%x", "%y"]),
    ],
)
def test_an_instruction_has_the_type_and_the_operands_that_the_language_reference_gives(text, kind, operands, labels):
    read = instruction(text)
    assert (read.type.text, [value.text for value in read.operands], read.labels) == (kind, operands, labels)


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

    flow = Flow(function_of("\n".join(f"b{at}:\n  {ending(targets)}\n" for at, targets in enumerate(graph))))
    assert {block.label for block in flow.reachable} == {f"%b{at}" for at in reached(None)}
    for one, other in product(reached(None), repeat=2):
        dominates, blocks = other not in reached(without=one), (flow.blocks[one], flow.blocks[other])
        assert flow.dominates(*blocks) == dominates
        assert not dominates or flow.reachable.index(blocks[0]) <= flow.reachable.index(blocks[1])


def test_a_loop_reaches_to_its_last_branch_back():
    branches = [
        "label %2",
        "i1 %c, label %3, label %6",
        "i1 %c, label %3, label %4",
        "i1 %c, label %2, label %5",
        "label %2",
    ]
    body = "".join(f"  br {branch}\n{number}:\n" for number, branch in enumerate(branches, 2))
    flow = Flow(function_of(f"{body}  ret void"))
    assert [[block.label for block in loop.blocks] for loop in flow.loops] == [["%2", "%3", "%4", "%5"], ["%3"]]
    assert [block.label for block in flow.predecessors[flow.loops[0].header]] == ["%1", "%4", "%5"]


def test_an_unknown_type_is_not_checked():
    with pytest.raises(UncheckableError, match="it uses the type fp128"):
        Body(function_of("  %x = alloca { i8, fp128 }\n  ret void"))
