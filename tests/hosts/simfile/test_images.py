"""Images and samplers in .sim files, which go beyond Oclgrind."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise.model.errors import InputError
from lanewise.model.launch import Sampler

SOURCE = """
kernel void shrink(read_only image2d_t from, sampler_t sampler, write_only image1d_array_t to)
{
    int x = get_global_id(0);
    write_imagef(to, (int2)(x, 1), read_imagef(from, sampler, (float2)(x + 1, 0.5f)));
}
"""
IMAGE, SAMPLER, LAYERS = "<image=1x1 fill=0>", "<sampler=linear>", "<image=2x2 noinit>"


@pytest.fixture(scope="module")
def text(folder):
    (folder / "images.cl").write_text(SOURCE)
    return lambda *arguments: "\n".join(["images.cl shrink 2 1 1 1 1 1", *arguments, ""])


@pytest.mark.parametrize("sampler", ["<sampler = Linear : CLAMP_TO_EDGE>", "<uint> 34"])
def test_images_are_filled_sampled_and_dumped(run, write, text, sampler):
    source, target = "<image=2x1 format=CL_R:CL_UNORM_INT8> 51 255", "<image=2X2 format=r:float fill=-1 dump>"
    output = run(write(text(source, sampler, target)))
    assert output == "\nArgument 'to': 16 bytes\n  to[0] = -1\n  to[1] = -1\n  to[2] = 0.6\n  to[3] = 1\n\n"


@pytest.mark.parametrize(
    ("words", "content"),
    [
        ("range=0:1:3", "00000000 0000803f 00000040 00004040"),
        ("format=rg:signed_int16 fill=-2", "feff feff"),
        ("format=r:half_float hex fill=3c00", "003c"),
        ("format=rgb:unorm_short_565 size=2 fill=31", "1f00"),
        ("format=bgra:unorm_int8 uint hex fill=11223344", "44332211"),
    ],
)
def test_values_are_the_channels_as_memory_holds_them(load, text, words, content):
    assert load(text(f"<image=1x1 {words}>", SAMPLER, LAYERS)).arguments[0].pixels.tobytes() == bytes.fromhex(content)


def test_a_samplers_other_modes_have_defaults(load, text):
    sampler = load(text(IMAGE, "<sampler=normalized>", LAYERS)).arguments[1]
    assert sampler == Sampler(normalized=True, addressing="CLAMP", filter="NEAREST")


@pytest.mark.parametrize(
    ("place", "argument", "expected"),
    [
        (0, "<size=16 fill=0>", "is an image2d_t, and needs its size in pixels. Add image=WIDTHxHEIGHT"),
        (2, "<image=2x2x2 noinit>", "has the size '2x2x2'. Write image=WIDTHxLAYERS, from 1 to 16384x2048."),
        (0, "<image=0x4 noinit>", "has the size '0x4'"),
        (0, "<image=16385x1 noinit>", "has the size '16385x1'"),
        (0, "<image=16384x16384 noinit>", "has 4294967296 bytes, and the machine's limit is"),
        (0, "<image=1x1 format=rgb:float>", "RGB goes with: UNORM_SHORT_565, UNORM_SHORT_555, UNORM_INT_101010."),
        (0, "<image=1x1 format=float>", "Write format=ORDER:TYPE. The channel orders are: R, A,"),
        (0, "<image=1x1 size=4 fill=0>", "has size=4, but its pixels take 16 bytes"),
        (0, "<image=1x1> 1 2 3", "needs 4 values of type float, but 3 are given"),
        (0, "<image=1x1 null>", "is an image, but null is only for buffers"),
        (0, "<image=1x1 sampler=linear>", "is an image, but sampler= is only for a sampler"),
        (1, "<image=1x1>", "is a sampler, but image= is only for an image"),
        (1, "<>", "is a sampler, and needs its modes"),
        (1, "<sampler=cubic>", "has the unknown sampler mode 'cubic'"),
        (1, "<sampler=linear:nearest>", "has both linear and nearest"),
        (1, "<sampler=repeat>", "needs normalized coordinates"),
        (1, "<sampler=linear> 18", "takes no values after its header"),
    ],
)
def test_a_mistake_is_explained(load, text, place, argument, expected):
    arguments = [IMAGE, SAMPLER, LAYERS]
    arguments[place] = argument
    with pytest.raises(InputError, match=rf"test\.sim:{place + 2}: argument {place + 1} .*{re.escape(expected)}"):
        load(text(*arguments))


WORDS = st.lists(st.sampled_from([*"x:=-02\u00b2", "9" * 30, "r", "float", "linear", " format=", " ulong"]), max_size=6)


@given(WORDS, WORDS)
def test_any_words_are_read_or_refused_with_a_line(load, text, size, modes):
    try:
        simulation = load(text(f"<noinit image=2{''.join(size)}>", f"<sampler=linear{''.join(modes)}>", LAYERS))
    except InputError as error:
        assert re.search(r"test\.sim:[23]: argument [12] ", str(error))
    else:
        assert simulation.arguments[1].filter == "LINEAR"
