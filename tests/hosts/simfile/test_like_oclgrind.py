"""What both accept gives the same values and the same dumps."""

import random

import numpy as np
import pytest

from lanewise.hosts.simfile.elements import TYPES

FOUR_ARGUMENTS = {
    "signed extremes": """<size=2 char dump> -128 127
        <size=4 short dump> -32768 +32767
        <size=8 int dump> -2147483648 2147483647
        <size=16 long dump> -9223372036854775808 9223372036854775807""",
    "unsigned values wrap": """<size=2 uchar dump> 0 255
        <size=6 ushort dump> -1 -65535 65535
        <size=8 uint dump> -1 4294967295
        <size=16 ulong dump> -2 18446744073709551615""",
    "numbers as C++ reads them": """<size=12 dump> 010 1-2
        <size=20 float dump> +1. .5 1E3 1.5.5
        <size=12 float dump> 1e-50 1e-40 3.4028235e38
        <size=16 double dump> 1e-320 -1.7976931348623157e308""",
    "six digits": """<size=32 float dump> 1 0.1 1e6 123456.7 1234567 1e-5 -0 0.0001
        <size=24 double dump> 999999.5 100000 0.00001234567
        <size=8 float fill=-0 dump>
        <size=0 dump>""",
    "hexadecimal integers": """<size=3 char hex dump> -1 7f -0x80
        <size=2 uchar hex dump> 0XFF a
        <size=6 short hex dump> -1 -0x10 10
        <size=16 long hex dump> -1 123456789abcdef""",
    "hexadecimal is for one argument": """<size=8 hex fill=10 dump>
        <size=8 fill=10 dump>
        <size=12 uint hex range=a:0x10:2a dump>
        <size=12 float hex dump> 1.5 -2 1e20""",
    "integer ranges": """<size=16 range=3:-2:-3 dump>
        <size=3 char range=-100:100:100 dump>
        <size=256 uchar range=0:1:255 dump>
        <size=24 ulong range=18446744073709551613:1:18446744073709551615 dump>""",
    "ranges that wrap or are empty": """<size=12 uint range=4294967295:1:1 dump>
        <size=12 range=2147483647:1:-2147483647 dump>
        <size=0 range=1:1:0 dump>
        <size=4 uint range=4:-1:4 dump>""",
    "real ranges": """<size=20 float range=1:-0.25:0 dump>
        <size=16 double range=0:0.1:0.1 dump>
        <size=12 float range=16777216:1:16777218 dump>
        <size=16 double hex range=-1.5:1:-0.5 dump>""",
    "headers": """<size=8 size=8 fill=2 dump>
        <  dump noinit   size=+8 wo>
        <null>
        <ro size=4 dump dump>7""",
    "values around headers and comments": """<size=12 dump> 1 # <size=4> 9
        2

        # a comment
        3 <size=4 dump>
        4 <size=4 dump> 5
        <size=4 dump> 6#""",
}


@pytest.mark.parametrize("name", FOUR_ARGUMENTS)
def test_values_and_dumps(name, write, dumps, oclgrind):
    path = write(FOUR_ARGUMENTS[name], "four")
    assert dumps(path) == oclgrind(path)


def test_a_missing_type_comes_from_the_parameter(write, dumps, oclgrind):
    path = write("<size=16 fill=1 dump>\n" * 7 + "<size=16 fill=0>\n" * 2, "spelled")
    assert dumps(path) == oclgrind(path)


def test_a_comment_may_be_in_any_encoding(write, dumps, oclgrind):
    path = write("# Größe\nkernels.cl one 1 1 1 1 1 1\n<size=4 dump> 5\n".encode("latin-1"))
    assert dumps(path) == oclgrind(path)


def test_long_lists_of_every_type(write, dumps, oclgrind):
    generator = np.random.default_rng(1)
    for names in ("char uchar short ushort", "int uint long ulong", "float double float double"):
        text = ""
        for name, separator in zip(names.split(), (" ", "\n", "\t ", " # note\r\n"), strict=True):
            values = np.frombuffer(generator.bytes(9000 * TYPES[name].itemsize), TYPES[name])
            values = values[np.isfinite(values)]
            text += f"<size={values.nbytes} {name} dump> {separator.join(map(str, values))}\n"
        path = write(text.rstrip(), "four")
        assert dumps(path) == oclgrind(path)


COPY_BITS = """kernel void copy(global const uint *in, global uint *out) {
    for (uint i = 0; i < COUNT; i++) out[i] = in[i];
}"""


def bits_in_oclgrind(argument, count, folder, write, oclgrind):
    """Dumps keep six digits, so a kernel copies the floats to a buffer of integers."""
    (folder / "copy.cl").write_text(COPY_BITS.replace("COUNT", str(count)))
    output = oclgrind(write(f"copy.cl copy 1 1 1 1 1 1\n{argument}\n<size={4 * count} fill=0 dump>\n"))
    return [int(line.split(" = ")[1]) for line in output.splitlines() if " = " in line]


def test_a_real_range_is_made_by_repeated_addition(load, folder, write, oclgrind):
    argument = "<size=12 float range=16777216:5:16777226>"
    (values,) = load(argument, "one").arguments
    assert values[-1] == 16777224  # Floats are 2 apart there, and each sum is rounded.
    assert values.view(np.uint32).tolist() == bits_in_oclgrind(argument, 3, folder, write, oclgrind)


def test_a_float_is_rounded_once(load, folder, write, oclgrind):
    generator = random.Random(1)
    halfway = [2**24 + 1 + 2 * generator.randrange(2**22) for _ in range(20)]
    numbers = [text for n in halfway for text in (f"{n}", f"{n}.000000000001", f"-{n - 1}.999999999999")]
    numbers += ["7.0064923216240853546186479164495806564014e-46", "340282356779733661637539395458142568447"]
    argument = f"<size={4 * len(numbers)} float> {' '.join(numbers)}"
    (values,) = load(argument, "one").arguments
    assert values.view(np.uint32).tolist() == bits_in_oclgrind(argument, len(numbers), folder, write, oclgrind)
