import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise.compiler import compile_source
from lanewise.compiler.hip import packing
from lanewise.compiler.hip.fatbinary import image_size, open_image
from lanewise.model.errors import InputError

UNITS = [packing.Unit({"rdna3": "IR"}, packing.Source("a.hip", ("-O2",), "/gone", {"a.hip": b"text"}))]
FAT = packing.pack("a.hip", "-O2", UNITS)


def reader(content):
    return lambda offset, size: content[offset : offset + size]


def test_a_fat_binary_tells_its_length_and_its_family():
    assert image_size(reader(FAT + b"what follows it in memory")) == len(FAT)
    assert open_image(FAT, "app").family == "rdna3"
    assert packing.unpack(FAT, "app").units() == UNITS


def test_the_first_version_of_the_format_stays_as_it_is():
    assert FAT[:20] == b"\x89LW HIP\n\1\0\0\0" + len(FAT).to_bytes(8, "little")
    assert (packing.Fat.__struct_fields__, packing.Unit.__struct_fields__, packing.Source.__struct_fields__) == (
        ("name", "options", "families", "compressed_units"),
        ("modules", "source"),
        ("name", "flags", "working_folder", "files"),
    )


def test_a_code_object_tells_its_length():
    binary = compile_source("kernel void k() {}").binary
    assert image_size(reader(binary + bytes(100))) == len(binary)
    assert list(open_image(binary, "k").program("southern_islands")) == ["k"]
    with pytest.raises(InputError, match="its code object is damaged"):
        image_size(reader(binary[:-1]))


@pytest.mark.parametrize(
    ("content", "message"),
    [(FAT[:8] + b"\2" + FAT[9:], "a later version"), (FAT[:-1], "cut short"), (b"#include", "is no code object")],
)
def test_what_cannot_be_loaded_says_why(content, message):
    with pytest.raises(InputError, match=message):
        open_image(content, "app")


@given(st.integers(0, len(FAT) - 1), st.binary(min_size=1, max_size=4))
def test_damage_is_refused_or_leaves_the_code_intact(at, damage):
    try:
        units = packing.unpack(FAT[:at] + damage + FAT[at + len(damage) :], "app").units()
    except InputError as error:
        assert "Build it again" in str(error)
    else:
        assert units == UNITS
