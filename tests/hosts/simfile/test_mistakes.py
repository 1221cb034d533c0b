"""Anything else gets one message with file, line, argument and cause."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise.model.errors import InputError


def message(load, text, kernel=None):
    with pytest.raises(InputError) as caught:
        load(text, kernel)
    return str(caught.value).partition("test.sim:")[2]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "1: expected the program's file name, but found the end of the file"),
        ("kernels.cl\n# nothing\n", "1: expected the kernel's name"),
        ("kernels.cl\nnone\n1 1\n1 1\n<size=4>", "5: expected a whole number for the local size in y, but found '<"),
        ("kernels.cl none\n-4 1 1 1 1 1", "2: expected a whole number for the global size in x, but found '-4'"),
        ("\nmissing.cl none 1 1 1 1 1 1", "2: the program 'missing.cl' is neither beside this file nor in the"),
        ("x" * 5000 + " none 1 1 1 1 1 1", "1: the program 'xxx"),
        ("kernels.cl none 1 1 1 1 1 1\n<size=4> 1\n", "2: found '<size=4>', but none has no parameters"),
        ("kernels.cl none 1 1 1 1 1 1,024", "1: found ',024', but none has no parameters"),
        ("kernels.cl none 1 1 1 1 1 1\n".encode("utf-16"), "1: is not UTF-8 text"),
    ],
    ids=lambda value: value[:30],
)
def test_the_opening_words(text, expected, load):
    assert message(load, text).startswith(expected)


def test_an_unknown_kernel(load):
    assert re.match(r"2: .*nothing", message(load, "kernels.cl\nnothing\n1 1 1 1 1 1"))


@pytest.mark.parametrize("launch", ["none 8 1 1\n0 1 1", "none 8 1 1\n3 1 1", "none 2048 1 1\n2048 1 1"])
def test_an_impossible_local_size(launch, load):
    assert re.match(r"2: .*(local|group)", message(load, f"kernels.cl {launch}"))


def test_a_local_size_against_the_kernels_wish(load):
    assert re.match(r"2: .*reqd_work_group_size", message(load, "kernels.cl eight_wide 8 1 1\n4 1 1"))


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("<size=16> 1\n2", "2: argument 1 (a) needs 4 values of type int, but 2 are given"),
        ("<size=4> 1\n2", "3: argument 1 (a) takes 1 value of type int, but '2' follows"),
        ("<size=4 fill=0> 2", "2: argument 1 (a) takes no values after its header, but '2' follows"),
        ("<size=8> 1\nabc", "3: argument 1 (a) has the value 'abc', which is not of type int"),
        ("<size=8> 1.5 2", "2: argument 1 (a) has the value '1.5', which is not of type int"),
        ("<size=8> 1 2.5", "2: argument 1 (a) has the value '2.5', which is not of type int"),
        ("<size=8> 0x10 2", "2: argument 1 (a) has the value '0x10', which is not of type int. For hexadecimal, add"),
        ("<size=8 float> 1,5", "2: argument 1 (a) has the value '1,5', which is not of type float. Separate"),
        ("<size=8 float hex> 3f800000", "2: argument 1 (a) has the value '3f800000', which is not of type float"),
        ("<size=8> 1_0", "2: argument 1 (a) has the value '1_0'"),
        ("<size=8> \u0661", "2: argument 1 (a) has the value '\u0661'"),
        ("<size=8> 1\n2147483648", "3: argument 1 (a) has the value '2147483648', which does not fit the type int"),
        ("<size=4> " + "9" * 5000, "2: argument 1 (a) has the value '999"),
        ("<size=1 uchar fill=256>", "2: argument 1 (a) has the value '256', which does not fit the type uchar"),
        ("<size=4 float> 1e39", "2: argument 1 (a) has the value '1e39', which does not fit the type float"),
        ("<size=4 fill=1.5>", "2: argument 1 (a) has the value '1.5', which is not of type int"),
        ("<size=40000>" + "1\n" * 9000 + "x", "9002: argument 1 (a) has the value 'x'"),
        ("<size=16 range=0:1:9>", "2: argument 1 (a) needs 4 values of type int, but the range '0:1:9' gives 10 with"),
        ("<size=16 range=0:0:0>", "2: argument 1 (a) has the range '0:0:0'. Use finite numbers and a step other"),
        ("<size=16 range=0:3>", "2: argument 1 (a) has the range '0:3'. Write range=START:STEP:END"),
        ("<size=6 fill=0>", "2: argument 1 (a) has 6 bytes, which is not a whole number of values of type int"),
        ("<fill=0>", "2: argument 1 (a) is a buffer, and needs a size"),
        ("<size=-4>", "2: argument 1 (a) has the size '-4'"),
        ("<size=>", "2: argument 1 (a) has no value for size"),
        ("<size=4 fil=0>", "2: argument 1 (a) has the unknown word 'fil=0' in its header. Did you mean fill=VALUE?"),
        ("<size=4 fill=1 fill=2>", "2: argument 1 (a) has two values for fill, '1' and '2'"),
        ("<size=4 fill=1 dump=false>", "2: argument 1 (a) has the unknown word 'dump=false'"),
        ("<size=4 int float>", "2: argument 1 (a) has two types, int and float"),
        ("<size=4 fill=0 noinit>", "2: argument 1 (a) has both fill and noinit"),
        ("<null dump>", "2: argument 1 (a) has both null and dump"),
        ("<size=4 ro wo> 1", "2: argument 1 (a) has both ro and wo"),
        ("<size=4 1", "2: argument 1 (a) has no '>'"),
        ("1 <size=4>", "2: argument 1 (a) needs a header such as <size=4>, but '1' is there"),
        ("", "3: argument 2 (b) is missing: two has 2 parameters (a, b)"),
        ("<null>\n<null>", "4: argument 2 (b) is followed by one argument too many: two has 2 parameters (a, b)"),
        ("<size=99999999999999 fill=0>", "2: argument 1 (a) has 99999999999999 bytes, and the machine's limit is"),
    ],
    ids=lambda value: value[:30],
)
def test_an_argument(argument, expected, load):
    assert message(load, f"{argument}\n<size=4> 1", "two").startswith(expected)


@pytest.mark.parametrize(
    ("kernel", "arguments", "expected"),
    [
        ("one", "<size=4> 1\n2", "3: argument 1 (a) takes 1 value"),
        ("one", "<size=4> 1 <size=4> 2", "2: argument 1 (a) is followed by one argument too many"),
        ("one", "<size=4 float> 1,5", "2: argument 1 (a) has the value '1,5', which is not of type float"),
        ("one", "<size=8> 1 2.7", "2: argument 1 (a) has the value '2.7', which is not of type int"),
        ("by_int", "<size=4> 0x10", "2: argument 1 (v) has the value '0x10', which is not of type int"),
        ("by_int", "<size=4> 1e3", "2: argument 1 (v) has the value '1e3', which is not of type int"),
        ("by_int", "<size=4> 1 000", "2: argument 1 (v) takes 1 value of type int, but '000' follows"),
        ("one", "<size=4 fill=1> dump", "2: argument 1 (a) takes no values after its header, but 'dump' follows"),
        ("by_int", "<size=8> 1 2", "2: argument 1 (v) has 8 bytes, but its type 'int' takes 4"),
        ("by_int", "<size=8 double fill=1.5>", "2: argument 1 (v) has 8 bytes, but its type 'int' takes 4"),
        ("by_pair", "<size=8 int> 1 0", "2: argument 1 (v) has 8 bytes, but its type 'pair' takes 16"),
        ("spelled", "<null>" * 7 + "<size=8> 1 2 <null>", "2: argument 8 (h) has the type 'interval*', which Oclgrind"),
        ("spelled", "<null>" * 8 + "<size=4 fill=1>", "2: argument 9 (i) has the type 'uint8_t*', which Oclgrind"),
        ("pairs", "<size=16 fill=1>", "2: argument 1 (a) has the type 'pair*', which does not say how to read"),
        ("by_long", "<size=4 int> 1", "2: argument 1 (v) has 4 bytes, but its type 'long' takes 8"),
        ("by_int", "<size=4 dump> 1", "2: argument 1 (v) is passed by value, but dump is only for buffers"),
        ("spaces", "<null> <null wo> <size=4> <> 1", "2: argument 2 (c) is constant, so it cannot be write-only"),
        ("spaces", "<null> <null> <size=4> 1 <> 1", "2: argument 3 (l) takes no values"),
        ("two_locals", "<size=20000>\n<size=20000>", "3: argument 2 (b) brings a work-group's local memory to 40000"),
    ],
)
def test_arguments_against_the_signature(kernel, arguments, expected, load):
    assert message(load, arguments, kernel).startswith(expected)


@pytest.mark.parametrize("ending", ["", "\n", " # note\n"])
@pytest.mark.parametrize("rest", [",5", "\n2", " 2", "x"])
def test_nothing_after_the_last_value_is_dropped(rest, ending, load):
    assert "argument 1 (a)" in message(load, f"kernels.cl one 1 1 1 1 1 1 <size=4 float> 1{rest}{ending}")


def test_sizes_are_refused_before_any_buffer_is_filled(load, machine):
    largest = f"<size={machine.memory.max_buffer_bytes} uchar fill=unread>\n"
    assert re.match(r"\d: argument \d \(.\) brings the buffers to", message(load, largest * 9, "spelled"))


WORDS = "< > <size=8 <size=8> size=4 = : - . , # \n 0 1 -1 1e99 nan ff float uchar hex null fill=1 range=0:1:1 range="


@given(
    st.lists(st.sampled_from(WORDS.split(" ")) | st.sampled_from("x%\0\r\u00e9\u2028"), max_size=12),
    st.sampled_from(["", " "]),
)
def test_any_text_is_read_or_refused_with_a_line(load, words, separator):
    try:
        simulation = load("<size=8 " + separator.join(words), "one")
    except InputError as error:
        assert re.search(r"test\.sim:\d+: argument 1 \(a\) ", str(error))
    else:
        assert len(simulation.arguments) == 1
