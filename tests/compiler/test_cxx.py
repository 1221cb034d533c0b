"""What clang makes of C++ for OpenCL and of HIP goes through every kind of build."""

from functools import cache

import numpy as np
import pytest

import lanewise
from lanewise.compiler import Program
from lanewise.compiler.checking.plan import GLOBAL, LOCAL, PRIVATE, Variant
from lanewise.compiler.ir import Module
from lanewise.compiler.job import Job
from lanewise.compiler.marks.plan import Purpose
from lanewise.compiler.target import HEADER
from lanewise.compiler.toolchain import workshop

pytestmark = pytest.mark.thorough
LANGUAGES = {
    "clc++": (
        [
            "-x",
            "clcpp",
            "-cl-std=clc++",
            "-finclude-default-header",
            "-fdeclare-opencl-builtins",
            "-cl-kernel-arg-info",
        ],
        ["-DDEVICE=", "-DKERNEL=kernel"],
    ),
    "hip": (
        ["-x", "hip", "-fcuda-is-device", "-Dglobal=", "-Dlocal=__attribute__((shared))"],
        ["-DDEVICE=__attribute__((device))", '-DKERNEL=extern "C" __attribute__((__global__))'],
    ),
}
SOURCE = """#include <lanewise.h>
#ifdef __HIP__
DEVICE unsigned long get_local_id(unsigned);
DEVICE void barrier(unsigned);
#endif
namespace ns {
template <typename T, int N> struct Box {
    T v[N];
    DEVICE T &operator[](int i) { return v[i]; }  // index
    DEVICE T *begin() { return v; }
    DEVICE T *end() { return v + N; }
};
template <typename A, typename B> class Pair {
    public: A a; B b; static constexpr int size = 2; DEVICE A get() { return a; }
};
}
template <int N, typename F> DEVICE ns::Box<int, N> made(F f) {
    ns::Box<int, N> box;
    for (int i = 0; i < N; i++) box[i] = f(i);
    return box;
}
DEVICE int sum(const int *p, int n) {
    int total = 0;
    for (; n--; p++) total += *p;  // sum
    return total;
}
DEVICE void bump(int &r) { r += 1; }  // bump
DEVICE void count(int *p, int n) { for (; n--; p++) __atomic_fetch_add(p, 2, __ATOMIC_RELAXED); }

KERNEL void mixed(global int *out, int n) {
    local int shared[4];
    int l = get_local_id(0), total = 0;
    auto box = made<20>([&](int i) { return i * n + l; });
    for (int &each : box) total += each;
    shared[l] = box[n];
    barrier(1);
    out[l] = total + sum(shared, 4) + sum(out + 4, 2) + sum(box.v, 2);
    bump(out[l]);
    count(out + 6, n);
}
KERNEL void overrun(global int *out, int which, int n) {
    local int shared[4];
    int own[4] = {1, 2, 3, 4}, unset[2];
    ns::Box<int, 3> box = {};
    for (int i = 0; i < 4; i++) shared[i] = i;
    if (which == 0) out[0] = sum(out, n);
    if (which == 1) out[0] = sum(shared, n);
    if (which == 2) out[0] = sum(own, n);
    if (which == 3) bump(out[n]);
    if (which == 4) out[0] = box[n];  // boxed
    if (which == 5) out[0] = sum(unset, 2);  // unset
    if (which == 6) bump(out[0]);
}
KERNEL void padded(global int *out, int whole) {
    ns::Pair<char, ns::Box<int, 2>> pair;
    pair.a = 1, pair.b[0] = pair.get();
    if (whole) pair.b[1] = 3;
    __builtin_memcpy(out, &pair, sizeof pair);  // padded
}
struct Two { int v[2]; };
KERNEL void by_value(global int *out, Two two, int n) { bump(two.v[n]), out[0] = sum(two.v, 2); }
KERNEL void nulls(global int *out, int n) {
    local int shared[4];
    auto *narrow = n ? &shared[1] : nullptr;
    int *wide = narrow;
    out[0] = wide ? 7 : 9;
}
struct Many { int v[40]; };
KERNEL void chosen(global int *out, int n) {
    local Many shared;
    Many own;
    int l = get_local_id(0);
    for (int i = 0; i < 40; i++) own.v[i] = 100 + i;
    if (l == 0) for (int i = 0; i < 40; i++) shared.v[i] = 200 + i;
    barrier(1);
    Many *places[4] = {(Many *)(out + 8), &shared, &own, nullptr}, *place = places[(l + n) % 4];
    if (place) {
        place->v[1] += 1000;
        __atomic_fetch_add(&place->v[2], 2000, __ATOMIC_RELAXED);
        __builtin_memcpy(place->v + 20, place->v, 4 * n);
    }
    out[l] = place ? place->v[21] + place->v[22] : -1;
}
template <typename T> DEVICE void repeat(T *p, int n) {
    setSamplingFactor("terms", 2);  // mark
    _Pragma("nounroll") for (int i = 0; i < n; i++) __atomic_fetch_add(p, 1, __ATOMIC_RELAXED);
}
KERNEL void marked(global int *out, int n) { repeat<int>(out + 1, n), out[0] = getSamplingNum(); }
"""


def line_of(remark):
    return next(number for number, line in enumerate(SOURCE.split("\n"), 1) if line.endswith(f"// {remark}"))


@cache
def module_of(language, *flags, source=SOURCE):
    target = Job("LLVM IR", b"", "").target
    with workshop("k.cpp") as shop:
        return shop.clang(
            *target.machine_flags,
            *(flag for flag in target.language_flags if flag.startswith("-isystem")),
            *(flag for group in LANGUAGES[language] for flag in group),
            *("-D__LANEWISE__", f"-isystem{HEADER.parent}", "-emit-llvm", "-debug-info-kind=limited", "-O2", *flags),
            *("-dwarf-version=4", f"-fdebug-prefix-map={shop.folder}=."),
            shop.file("k.cpp", source.encode()),
            failure="does not compile.",
        )


@pytest.fixture(scope="module", params=LANGUAGES)
def program(request):
    return Program(Job("LLVM IR", module_of(request.param, "-disable-llvm-passes"), "k.cpp"))


def launch(way, program, name, items, out, *numbers, **options):
    """HIP's IR has no names for its parameters' types, so the values bring their own."""
    return way(program[name], items, items, out, *(np.int32(each) for each in numbers), **options)


def findings(program, name, *arguments):
    assert isinstance(program.for_checking(Variant(name)), Program)
    return launch(lanewise.check, program, name, *arguments).findings


def run(way, program, *arguments):
    if way == "check":
        assert not findings(program, *arguments)
    else:
        launch(lanewise.run, program, *arguments, device=way)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("flags", [("-disable-llvm-passes",), ("-discard-value-names",)])
def test_it_is_read_as_llvm_reads_it_and_printed_back(language, flags):
    llvm = pytest.importorskip("llvmlite.binding")
    text = module_of(language, *flags).decode()
    module, theirs = Module(text), llvm.parse_assembly(text, llvm.create_context())
    assert [each.symbol for each in module.functions.values()] == [each.name for each in theirs.functions]
    assert [each.value.type.text for each in module.globals.values()] == [
        str(each.global_value_type).partition(" = ")[0] for each in theirs.global_variables
    ]
    for function in module.definitions:
        other = theirs.get_function(function.symbol)
        assert [each.type.text for each in function.parameters] == [str(each.type) for each in other.arguments]
        own = (each for each in function.instructions() if each.opcode[0] != "#")
        for read, expected in zip(own, (each for block in other.blocks for each in block.instructions), strict=True):
            assert (read.opcode, read.type.text) == (expected.opcode, str(expected.type).partition(" = ")[0])
            if read.opcode not in ("alloca", "switch", "shufflevector"):  # LLVM counts their constants otherwise.
                kinds = [str(each.type).partition(" = ")[0] for each in expected.operands]
                kinds = [kind for kind in kinds if kind != "label"]
                assert [each.type.text for each in read.operands] + ["ptr"] * (read.opcode == "call") == kinds
        function.change()
    for node in module.nodes.values():
        if node.fields:
            node.change(node.fields)
    assert str(module) == text


@pytest.mark.parametrize("way", ["gpu", "cpu", "check"])
def test_templates_lambdas_and_references_give_the_right_values(program, way):
    out, n = np.int32([0, 0, 0, 0, 10, 20, 0, 0, 0, 0]), 3
    run(way, program, "mixed", 4, out, n)
    boxes = np.arange(20) * n + np.arange(4)[:, None]
    assert out.tolist() == [*boxes.sum(1) + boxes[:, n].sum() + 30 + boxes[:, :2].sum(1) + 1, 10, 20, 8, 8, 8, 0]


@pytest.mark.parametrize("way", ["gpu", "cpu", "check"])
def test_each_lane_may_point_into_another_address_space(program, way):
    out = np.arange(-8, 40, dtype=np.int32)
    run(way, program, "chosen", 4, out, 5)
    assert out[:4].tolist() == [3000 + 201 + 202, 3000 + 101 + 102, -1, 3000 + 1 + 2]


@pytest.mark.parametrize("way", ["gpu", "cpu", "check"])
@pytest.mark.parametrize(("n", "expected"), [(0, 9), (1, 7)])
def test_a_null_pointer_is_still_null_when_it_is_generic(program, way, n, expected):
    out = np.zeros(1, np.int32)
    run(way, program, "nulls", 1, out, n)
    assert out[0] == expected


@pytest.mark.parametrize("way", ["gpu", "cpu", "check"])
def test_a_struct_that_is_passed_by_value_can_be_changed_through_a_reference(program, way):
    out = np.zeros(1, np.int32)
    run(way, program, "by_value", 1, out, [30, 11], 1)
    assert out[0] == 42


@pytest.mark.parametrize(
    ("which", "line", "space", "name"),
    [(0, "sum", "global", ""), (1, "sum", "local", "shared"), (2, "sum", "private", "own"), (3, "bump", "global", "")],
)
def test_an_overrun_through_a_generic_pointer_is_blamed_on_its_memory(program, which, line, space, name):
    out = np.zeros(4, np.int32)
    assert not findings(program, "overrun", 1, out, which, 3)
    found = findings(program, "overrun", 1, out, which, 5)[0]
    assert (found.cause, found.line, found.location.space) == ("outside", line_of(line), space)
    assert not name or found.location.name == name


def test_an_index_past_a_member_array_is_found_through_this(program):
    assert not findings(program, "overrun", 1, np.zeros(4, np.int32), 4, 2)
    found = findings(program, "overrun", 1, np.zeros(4, np.int32), 4, 3)[0]
    assert (found.line, found.location.name) == (line_of("boxed"), "box")


def test_an_undefined_value_is_followed_through_a_generic_pointer(program):
    (found,) = findings(program, "overrun", 1, np.zeros(4, np.int32), 5, 0)
    assert (found.cause, found.line) == ("uninitialized-store", line_of("unset"))
    assert "unset" in found.message


def test_a_race_through_a_reference_is_found(program):
    found = findings(program, "overrun", 2, np.zeros(4, np.int32), 6, 0)
    assert line_of("bump") in {each.line for each in found if each.kind == "data-race"}


def test_only_the_padding_of_a_class_may_be_undefined(program):
    assert not findings(program, "padded", 1, np.zeros(3, np.int32), 1)
    (found,) = findings(program, "padded", 1, np.zeros(3, np.int32), 0)
    assert (found.cause, found.line) == ("uninitialized-store", line_of("padded"))


def test_a_loop_in_a_template_is_counted_and_stands_for_its_factor(program):
    marks = program.for_sampling(Purpose(cut=(0,))).marks.marks
    assert [(mark.label, mark.line, mark.is_counted) for mark in marks] == [("terms", line_of("mark"), True)]
    out = np.int32([0, 0])
    result = launch(lanewise.time, program, "marked", 1, out, 40, sample_level="low", sample_num=5)
    assert (out.tolist(), result.opcodes["buffer_atomic_add"]) == ([5, 40], 2 * 40)


def test_without_sampling_a_marked_loop_runs_whole(program):
    out = np.int32([0, 0])
    run("gpu", program, "marked", 1, out, 4)
    assert out.tolist() == [1, 4]


@pytest.mark.parametrize("variant", [Variant("mixed", debug=True), Variant("mixed", overflow=True, probe="order")])
def test_the_builds_for_the_debugger_and_for_probes_keep_every_address_space(program, variant):
    sites = program.for_checking(variant).plan.sites
    assert {site.space for site in sites if site.action == "read"} >= {GLOBAL, LOCAL, PRIVATE}


@pytest.mark.parametrize(
    ("declaration", "use", "reason"),
    [
        ("struct S { DEVICE virtual int f() { return 1; } };", "S s, *p = &s; *out = p->f();", "through a pointer"),
        ("extern local int rest[];", "rest[*out] = 1; *out = rest[0];", "its array rest has no length"),
    ],
)
def test_what_cannot_be_instrumented_is_named(declaration, use, reason):
    module = module_of("hip", "-disable-llvm-passes", source=f"{declaration} KERNEL void k(int *out) {{ {use} }}")
    assert reason in Program(Job("LLVM IR", module, "k.cpp")).for_checking(Variant("k"))
