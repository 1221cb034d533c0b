"""Images, against sections 8.2 and 8.3 of the OpenCL 1.2 specification as NumPy states them."""

import itertools
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import lanewise
from lanewise import Image, InputError, Sampler
from lanewise.compiler import compile_source
from lanewise.machines import load_machine
from lanewise.model.images import FORMATS
from lanewise.model.launch import NDRange, Pointer
from lanewise.model.limits import Limits
from lanewise.system.device import Device

# For each kind of image: the components of its coordinates, and a size.
KINDS = {
    "1d": ("x", (8,)),
    "1d_buffer": ("x", (8,)),
    "1d_array": ("xy", (4, 3)),
    "2d": ("xy", (5, 4)),
    "2d_array": ("xyzw", (4, 2, 3)),
    "3d": ("xyzw", (4, 3, 2)),
}
COLORS = {"f": "float4", "i": "int4", "ui": "uint4"}
SAMPLERS = [
    Sampler(normalized=normalized, addressing=addressing, filter=filter_mode)
    for addressing in ("CLAMP", "CLAMP_TO_EDGE", "REPEAT", "MIRRORED_REPEAT")
    for normalized in (True, False)
    for filter_mode in ("NEAREST", "LINEAR")
    if normalized or "REPEAT" not in addressing
]
COUNT = 256

STORAGE = {"SNORM": "i", "UNORM": "u", "SIGNED": "i", "UNSIGNED": "u"}
PACKED = {
    "UNORM_SHORT_565": ("u2", [11, 5, 0], [31, 63, 31]),
    "UNORM_SHORT_555": ("u2", [10, 5, 0], [31, 31, 31]),
    "UNORM_INT_101010": ("u4", [20, 10, 0], [1023, 1023, 1023]),
}


def kernels_for(kind):
    image, at = f"image{kind}_t image", f"[get_global_id(0)].{KINDS[kind][0]}"
    for c, color in COLORS.items():
        yield f"""
        kernel void read_{c}(read_only {image}, global int4 *at, global {color} *out)
        {{ out[get_global_id(0)] = read_image{c}(image, at{at}); }}
        kernel void write_{c}(write_only {image}, global int4 *at, global {color} *in)
        {{ write_image{c}(image, at{at}, in[get_global_id(0)]); }}"""
        for number in ("int", "float") if kind != "1d_buffer" and c != "i" else ():
            yield f"""
            kernel void sample_{c}_{number}(read_only {image}, sampler_t s, global {number}4 *at, global {color} *out)
            {{ out[get_global_id(0)] = read_image{c}(image, s, at{at}); }}"""


@cache
def program(kind):
    return compile_source("".join(kernels_for(kind)))


@pytest.fixture(scope="module")
def device():
    return Device(load_machine("hd7970"), Limits())


def launch(device, kernel, *arguments):
    result = device.run(kernel, NDRange((len(arguments[-1]), 1, 1), (1, 1, 1)), arguments, threads=1)
    assert result.outcome == "finished", result.stop
    return arguments[-1]


def every_place(size):
    places = np.zeros((np.prod(size), 4), "i4")
    places[:, : len(size)] = [at[::-1] for at in np.ndindex(size[::-1])]
    return places


# Section 8.3


def storage_of(channel_type):
    if channel_type in PACKED:
        return np.dtype(PACKED[channel_type][0])
    kind, _, bits = channel_type.partition("_INT")
    return np.dtype(f"{STORAGE[kind]}{int(bits) // 8}" if bits else {"FLOAT": "f4", "HALF_FLOAT": "f2"}[kind])


def suffix_of(channel_type):
    return {"SIGNED": "i", "UNSIGNED": "ui"}.get(channel_type.split("_")[0], "f")


def color_type(channel_type):
    return {"f": "f4", "i": "i4", "ui": "u4"}[suffix_of(channel_type)]


def letters_of(order):
    return {"INTENSITY": "R", "LUMINANCE": "R"}.get(order, order)


def decode(pixels, order, channel_type):
    if channel_type in PACKED:
        _, shifts, largest = PACKED[channel_type]
        pixels = (pixels >> shifts & largest) / largest
    elif "NORM" in channel_type:
        pixels = np.maximum(pixels / np.iinfo(pixels.dtype).max, -1)
    colors = np.tile(np.array([0, 0, 0, 1], color_type(channel_type)), (len(pixels), 1))
    places = {"INTENSITY": [0, 1, 2, 3], "LUMINANCE": [0, 1, 2]}.get(order) or ["RGBA".index(c) for c in order]
    colors[:, places] = pixels
    return colors


def encode(colors, order, channel_type):
    values, storage = colors[:, ["RGBA".index(letter) for letter in letters_of(order)]], storage_of(channel_type)
    with np.errstate(all="ignore"):
        if channel_type in PACKED:
            _, shifts, largest = PACKED[channel_type]
            fields = np.rint(np.clip(np.nan_to_num(values), 0, 1) * np.float32(largest)).astype(int)
            return (fields << shifts).sum(axis=1, keepdims=True).astype(storage)
        if storage.kind == "f":
            return values.astype(storage)
        limits = np.iinfo(storage)
        if "NORM" in channel_type:
            values = np.rint(np.nan_to_num(values) * np.float32(limits.max))
        return np.clip(values.astype(float), limits.min, limits.max).astype(storage)


def test_every_format_that_opencl_requires_is_there():
    required = ["UNORM_INT8", "UNORM_INT16", "HALF_FLOAT", "FLOAT"]
    required += [f"{sign}SIGNED_INT{bits}" for sign in ("", "UN") for bits in (8, 16, 32)]
    assert {("BGRA", "UNORM_INT8"), *(("RGBA", channel_type) for channel_type in required)} <= FORMATS.keys()


@pytest.mark.parametrize("order", sorted({order for order, _ in FORMATS}))
def test_each_format_is_read_exactly_and_has_its_border_colour(device, order):
    for channel_type in (channel_type for known, channel_type in FORMATS if known == order):
        storage, values = storage_of(channel_type), 1 if channel_type in PACKED else len(letters_of(order))
        pixels = np.frombuffer(np.random.default_rng(1).bytes(COUNT * values * storage.itemsize), storage)
        pixels = pixels.reshape(COUNT, values).copy()
        limits = np.finfo(storage) if storage.kind == "f" else np.iinfo(storage)
        pixels[:3] = [[limits.min], [limits.max], [0]]
        colors = np.zeros((COUNT + 1, 4), color_type(channel_type))
        kernel = program("1d")[f"read_{suffix_of(channel_type)}"]
        launch(device, kernel, Image(pixels, order, channel_type, (COUNT,)), every_place((COUNT + 1,)), colors)
        np.testing.assert_array_equal(colors[:-1], decode(pixels, order, channel_type), channel_type)
        assert colors[-1].tolist() == [0, 0, 0, order in ("R", "RG", "RGB", "LUMINANCE")]


@pytest.mark.parametrize("order", sorted({order for order, _ in FORMATS}))
def test_each_format_is_written_and_filled_with_rounding_and_saturation(device, order):
    rng = np.random.default_rng(2)
    floats = rng.uniform(-1.2, 1.2, (64, 4)).astype("f4")
    floats.flat[:48] = np.repeat([0, 1, -1, 0.5, np.inf, -np.inf, np.nan, 1e30, 65519, 65520, 1e-6, 2.5 / 255], 4)
    integers = rng.integers(-(2**31), 2**31, (64, 4)) >> rng.integers(0, 32, (64, 4))
    for channel_type in (channel_type for known, channel_type in FORMATS if known == order):
        colors = floats if suffix_of(channel_type) == "f" else integers.astype(color_type(channel_type))
        expected = encode(colors, order, channel_type)
        pixels, kernel = np.ones_like(expected, order="C"), program("1d")[f"write_{suffix_of(channel_type)}"]
        launch(device, kernel, Image(pixels, order, channel_type, (64,)), every_place((64,)), colors)
        np.testing.assert_array_equal(pixels, expected, channel_type)
        assert b"".join(FORMATS[order, channel_type].pack(color.tobytes()) for color in colors) == expected.tobytes()


# Section 8.2


def taps(s, width, sampler):
    """Along one axis: the indices that are read, each with its weight."""
    if sampler.addressing == "REPEAT":
        s = s - np.floor(s)
    elif sampler.addressing == "MIRRORED_REPEAT":
        s = abs(s - 2 * np.rint(0.5 * s))
    u = s * width if sampler.normalized else s
    if sampler.filter == "NEAREST":
        found = [(np.floor(u), np.ones(len(u)))]
    else:
        a = (u - 0.5) % 1
        found = [(np.floor(u - 0.5), 1 - a), (np.floor(u - 0.5) + 1, a)]
    low, high = (-1, width) if sampler.addressing == "CLAMP" else (0, width - 1)
    return [(i % width if sampler.addressing == "REPEAT" else np.clip(i, low, high), weight) for i, weight in found]


def sample(pixels, kind, sampler, at):
    size = KINDS[kind][1]
    axes = [taps(at[:, axis].astype(float), width, sampler) for axis, width in enumerate(size)]
    if "array" in kind:
        axes[-1] = [(np.clip(np.rint(at[:, len(size) - 1]), 0, size[-1] - 1), np.ones(len(at)))]
    bordered = np.pad(pixels, [(1, 1)] * len(size) + [(0, 0)])
    return sum(
        bordered[tuple(index.astype(int) + 1 for index, _ in reversed(corner))]
        * np.prod([weight for _, weight in corner], axis=0)[:, None]
        for corner in itertools.product(*axes)
    )


def picture(kind, dtype="f4"):
    return np.random.default_rng(3).integers(1, 256, (*KINDS[kind][1][::-1], 4)).astype(dtype)


def coordinates(normalized):
    """Multiples of 1/32 make the arithmetic exact, and often fall on the edges and centres of pixels."""
    return (np.random.default_rng(4).integers(-70, 70, (COUNT, 4)) / (32 if normalized else 8)).astype("f4")


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "1d_buffer"])
def test_each_sampler_addresses_and_filters(device, kind):
    for sampler, (c, channel_type) in itertools.product(SAMPLERS, [("f", "FLOAT"), ("ui", "UNSIGNED_INT8")]):
        pixels, floats = picture(kind, storage_of(channel_type)), coordinates(sampler.normalized)
        cases = {"float": floats} if c == "f" or sampler.filter == "NEAREST" else {}
        if sampler.filter == "NEAREST" and not sampler.normalized:
            cases["int"] = floats.astype("i4")
        for number, at in cases.items():
            image, colors = Image(pixels, "RGBA", channel_type, KINDS[kind][1]), np.zeros(at.shape, f"{c[0]}4")
            launch(device, program(kind)[f"sample_{c}_{number}"], image, sampler, at, colors)
            np.testing.assert_allclose(colors, sample(pixels, kind, sampler, at), rtol=1e-6, err_msg=str(sampler))


def test_no_coordinate_reads_outside_the_images_memory(device):
    extremes = [np.nan, np.inf, -np.inf, 3e38, -3e38, 2.0**31, -1e-20]
    at = np.array(list(itertools.product(extremes, extremes, extremes, [0])), "f4")
    for kind, sampler in itertools.product(["3d", "2d_array"], SAMPLERS):
        image = Image(picture(kind), size=KINDS[kind][1])
        colors = launch(device, program(kind)["sample_f_float"], image, sampler, at, np.zeros_like(at))
        assert ((colors >= 0) & (colors < 256)).all()


@pytest.mark.parametrize("kind", KINDS)
def test_pitches_are_followed_and_writes_outside_are_dropped(device, kind):
    size, colors = KINDS[kind][1], picture(kind, "i4").reshape(-1, 4)
    memory = np.zeros((*(n + 1 for n in size[::-1]), 4), "i2")
    pitches = memory.strides[-3::-1]
    pitches = (0, *pitches) if kind == "1d_array" else pitches
    image = Image(Pointer(device.memory.map(memory, "pixels", True)), "RGBA", "SIGNED_INT16", size, *pitches)
    outside = np.int32([step * np.eye(4)[axis] for axis, n in enumerate(size) for step in (-1, n)])
    launch(device, program(kind)["write_i"], image, outside, np.ones_like(outside))
    launch(device, program(kind)["write_i"], image, every_place(size), colors)
    assert (memory == np.pad(picture(kind), [(0, 1)] * len(size) + [(0, 0)])).all()
    assert (launch(device, program(kind)["read_i"], image, every_place(size), np.zeros_like(colors)) == colors).all()


PROGRAM = """
constant sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_LINEAR;
typedef image2d_t picture;

float4 fetch(read_only picture image, sampler_t sampler, float2 at) { return read_imagef(image, sampler, at); }

kernel void resample(read_only picture from, sampler_t given, global float4 *at, write_only image2d_t to)
{
    const sampler_t sharp = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    int i = get_global_id(0);
    write_imagef(to, (int2)(i, 0), fetch(from, smooth, at[i].xy));
    write_imagef(to, (int2)(i, 1), fetch(from, sharp, at[i].xy));
    write_imagef(to, (int2)(i, 2), fetch(from, given, at[i].xy));
}

kernel void describe(read_only image3d_t a, write_only image2d_array_t b, image1d_array_t c, global int16 *out)
{
    *out = (int16)(get_image_width(a), get_image_height(a), get_image_depth(a), get_image_dim(a),
                   get_image_dim(b), get_image_array_size(b), get_image_width(c), get_image_array_size(c),
                   get_image_channel_order(a) == CLK_BGRA, get_image_channel_data_type(a) == CLK_UNORM_INT8,
                   get_image_channel_order(b), get_image_channel_data_type(b));
}
"""


@pytest.mark.parametrize(
    ("options", "simulate"), [("", lanewise.time), ("-O0", lanewise.run), ("-cl-std=CL2.0", lanewise.run)]
)
def test_samplers_may_be_constants_and_images_may_be_passed_on(options, simulate):
    pixels, at, out = picture("2d"), coordinates(True)[:64], np.zeros((3, 128, 4), "f4")[:, ::2]
    given = Sampler(filter="LINEAR")
    simulate(lanewise.compile(PROGRAM, options)["resample"], 64, 64, Image(pixels), given, at, Image(out))
    smooth = Sampler(normalized=True, addressing="MIRRORED_REPEAT", filter="LINEAR")
    for row, sampler in zip(out, [smooth, Sampler(addressing="CLAMP_TO_EDGE"), given], strict=True):
        np.testing.assert_allclose(row, sample(pixels, "2d", sampler, at), rtol=1e-6)


def test_the_manuals_example_runs():
    manual = (Path(__file__).parents[2] / "docs/reference/images.md").read_text()
    exec(manual.split("```python")[1].split("```")[0], {})


def test_queries_give_the_size_and_format():
    a = Image(np.zeros((2, 3, 4, 4), "u1"), "BGRA", "UNORM_INT8")
    b, c = Image(np.zeros((5, 6, 7), "f2"), "r", "half_float"), Image(np.zeros((8, 9, 4), "f4"))
    lanewise.run(lanewise.compile(PROGRAM)["describe"], 1, 1, a, b, c, out := np.zeros(16, "i4"))
    assert out.tolist() == [4, 3, 2, 4, 3, 2, 0, 7, 6, 5, 9, 8, 1, 1, 0x10B0, 0x10DD]


@pytest.mark.parametrize(
    ("image", "sampler", "message"),
    [
        (picture("2d"), Sampler(), r"argument 1 \(from\) is an image. Pass lanewise.Image"),
        (Image(picture("2d"), "BGRA"), Sampler(), "BGRA goes with: SNORM_INT8, UNORM_INT8, SIGNED_INT8, UNSIGNED"),
        (Image(picture("2d"), "CMYK"), Sampler(), "The channel orders are: R, A,"),
        (Image(picture("2d", "f8")), Sampler(), r"holds float64. Convert it with .astype\(numpy.float32\)"),
        (Image(picture("3d")), Sampler(), r"needs \(height, width, 4\), not empty and at most \(16384, 16384, 4\)"),
        (Image(np.zeros((0, 2, 4), "f4")), Sampler(), r"has the shape \(0, 2, 4\)"),
        (Image(picture("2d"), row_pitch=512), Sampler(), "takes its size and pitches from its array"),
        (Image(picture("2d")), 0x10, r"argument 2 \(given\) is a sampler"),
        (Image(picture("2d")), Sampler(filter="cubic"), "unknown filter mode CUBIC. Use one of: NEAREST, LINEAR"),
        (Image(picture("2d")), Sampler(addressing="repeat"), "needs normalized coordinates"),
    ],
)
def test_a_wrong_image_or_sampler_is_explained(image, sampler, message):
    with pytest.raises(InputError, match=message):
        lanewise.run(lanewise.compile(PROGRAM)["resample"], 1, 1, image, sampler, None, Image(picture("2d")))
