import shlex
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lanewise
from lanewise.compiler import compile_source
from lanewise.compiler.options import parse_options
from lanewise.model.errors import BuildError


def test_a_value_may_be_attached_apart_or_quoted():
    options = parse_options('-DA=1 -D B\t-I "my headers" -Iothers\n-D C="x y"')
    assert (options.flags, options.include_folders) == (["-DA=1", "-DB", "-DC=x y"], ["my headers", "others"])


@pytest.mark.parametrize(
    ("options", "definition"),
    [
        ("-D V='1'", "'1'"),
        ("-DV=' '", "' '"),
        ("-DV='\"'", "'\"'"),
        (r"-DV='\''", r"'\''"),
        (r"-DV='\n'+'a'", r"'\n'+'a'"),
        ('-DV=sizeof("a b\\n")', 'sizeof("a b\\n")'),
        ('-DV="1 + 2"', "1 + 2"),
        ("-DV='1 + 2'", "1 + 2"),
        (r"-DV=\"text\"", '"text"'),
        ("-DV='\"text\"'", '"text"'),
        ("-D \"V='1'\"", "'1'"),
    ],
)
def test_a_definition_keeps_the_quotes_of_its_tokens(options, definition):
    assert parse_options(f"{options} -w").flags == [f"-DV={definition}", "-w"]


def test_an_item_of_a_list_is_one_option():
    source = "#if A == 3 && B == 49\nkernel void k(void) {}\n#endif"
    assert lanewise.compile(source, ["-DA=1 + 2", "-D B='1'"]).kernel_names == ["k"]


def test_version_2_names_what_it_lacks():
    program = compile_source("#if __OPENCL_C_VERSION__ == 200\nkernel void k(void) {}\n#endif", options="-cl-std=CL2.0")
    assert program.kernel_names == ["k"]
    assert "lacks parts of OpenCL C 2.0: the generic address space" in program.log
    with pytest.raises(BuildError, match="generic address space"):
        compile_source("kernel void k(global int *p) { int *q = p; }", options="-cl-std=CL2.0")


def test_every_option_of_the_specification_is_taken():
    options = (
        "-cl-single-precision-constant -cl-denorms-are-zero -cl-fp32-correctly-rounded-divide-sqrt -cl-opt-disable "
        "-cl-mad-enable -cl-no-signed-zeros -cl-unsafe-math-optimizations -cl-finite-math-only -cl-fast-relaxed-math "
        "-cl-strict-aliasing -cl-kernel-arg-info -cl-std=CL1.1 -w -Werror -fgnu89-inline"
    )
    source = "#if __FAST_RELAXED_MATH__ && __OPENCL_C_VERSION__ == 110\nkernel void k(void) {}\n#endif"
    assert compile_source(source, options=options).kernel_names == ["k"]


@pytest.mark.parametrize(
    ("options", "uniform"), [("", True), ("-cl-std=CL2.0", False), ("-cl-std=cl3.0 -cl-uniform-work-group-size", True)]
)
def test_work_groups_are_uniform_before_version_2(options, uniform):
    assert compile_source("kernel void k(void) {}", options=options)["k"].info.uniform_groups == uniform


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-cl-fast-math", "Did you mean -cl-fast-relaxed-math?"),
        ("-cl-std=CL9.9", "no such language version"),
        ("-D", "needs a macro name"),
        ("-I", "needs a folder"),
        ('-DA="', "no closing quotation"),
        ("-o elsewhere", "'-o' is not known"),
        ("@file", "'@file' is not known"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(BuildError) as caught:
        parse_options(options)
    assert message in str(caught.value)


@given(st.lists(st.sampled_from(["-D", "-I", "-W", "-cl-std=", "-O", "-Xclang", " ", *"\"'=@", "x", "\\", "\0"])))
def test_nothing_but_build_options_reaches_clang(pieces):
    with suppress(BuildError):
        options = parse_options("".join(pieces))
        assert all(flag.startswith(("-D", "-W")) for flag in options.flags)
        assert not any(folder.startswith(("-", "@")) for folder in options.include_folders)


@given(st.text(st.characters(exclude_characters="\0")))
def test_a_quoted_definition_arrives_whole(definition):
    for words in (["-D", f"V={definition}"], [f"-DV={definition}"]):
        assert parse_options(shlex.join(words)).flags == [f"-DV={definition}"]
