"""Half loads and stores, shuffles and async copies."""

import numpy as np
import pytest

import lanewise
from lanewise.compiler import compile_source
from tests.compiler.evaluate import FLOATS, TYPES, evaluate, ulp_errors

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
HALVES = np.arange(1 << 16, dtype=np.uint16).view(np.float16)


def test_every_half_loads_as_the_float_of_its_value():
    [found] = evaluate({"vload_half(i, (global const half *)all_bits)": "float"}, bits=HALVES.view(np.uint16)).values()
    assert ulp_errors(found, HALVES.astype(float)).max() == 0


@pytest.mark.parametrize("kind", FLOATS)
def test_a_store_rounds_to_half_as_its_mode_says(kind):
    dtype = FLOATS[kind]
    ordered = HALVES[:0x7C01].astype(float)  # from 0 to infinity
    middles = np.append((ordered[:-2] + ordered[1:-1]) / 2, 65520)
    sizes = np.concatenate([ordered[1:-1], middles, [1e-30, 1e30, np.finfo(dtype).max]]).astype(dtype)
    sizes = np.concatenate([sizes, np.nextafter(sizes, dtype.type(0)), np.nextafter(sizes, dtype.type(np.inf)), [0]])
    x = np.concatenate([sizes, -sizes, [np.nan]]).astype(dtype)
    smaller = np.copysign(ordered[np.searchsorted(ordered, abs(x), "right") - 1], x) + 0 * np.sign(x)
    larger = np.copysign(ordered[np.searchsorted(ordered, abs(x)).clip(max=0x7C00)], x) + 0 * np.sign(x)
    expected = {
        "": x.astype(np.float16),
        "_rte": x.astype(np.float16),
        "_rtz": smaller,
        "_rtp": np.where(x > 0, larger, smaller),
        "_rtn": np.where(x < 0, larger, smaller),
    }
    stores = {f"({{ ushort h; vstore_half{mode}(x, 0, (half *)&h); h; }})": "ushort" for mode in expected}
    for (mode, halves), found in zip(expected.items(), evaluate(stores, x=x).values(), strict=True):
        np.testing.assert_array_equal(found.view(np.float16), halves, mode)
        np.testing.assert_array_equal(found[:-1] >> 15, np.signbit(x[:-1]), mode)


@pytest.mark.parametrize("options", ["", "-O0"])
def test_vectors_of_halves_are_packed_but_aligned_threes_take_the_room_of_four(options):
    cases = [(n, a) for n in (2, 3, 4, 8, 16) for a in ("", "a")]
    body = "".join(
        f"vstore{a}_half{n}_rtp(vload{a}_half{n}(1, in) + 0.001f, 2, out + {48 * row});"
        for row, (n, a) in enumerate(cases)
    )
    kernel = compile_source(f"kernel void k(constant half *in, global half *out) {{{body}}}", options=options)["k"]
    values, out = np.arange(1024, 1056, dtype=np.float16), np.zeros((len(cases), 48), np.float16)
    lanewise.run(kernel, 1, 1, values, out)
    for (n, aligned), found in zip(cases, out, strict=True):
        step, expected = 4 if aligned and n == 3 else n, np.zeros(48)
        expected[2 * step :][:n] = values[step:][:n] + 1
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("kind", "m", "n", "options"),
    [("char", 16, 8, ""), ("ushort", 2, 16, ""), ("float", 8, 4, ""), ("double", 16, 16, ""), ("long", 4, 2, "-O0")],
)
def test_shuffles_use_only_the_low_bits_of_the_mask(kind, m, n, options):
    dtype, rng = TYPES[kind], np.random.default_rng(5)
    unsigned = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}[dtype.itemsize]
    source = f"""
        kernel void k(global {kind}{m} *in, global {unsigned}{n} *masks, global {kind}{n} *one, global {kind}{n} *two)
        {{
            int i = get_global_id(0);
            one[i] = shuffle(in[2 * i], masks[i]);
            two[i] = shuffle2(in[2 * i], in[2 * i + 1], masks[i]);
        }}"""
    values = rng.integers(0, 128, (64, 2 * m)).astype(dtype)
    masks = rng.integers(0, 256**dtype.itemsize, (64, n), TYPES[unsigned])
    one, two = np.zeros((2, 64, n), dtype)
    lanewise.run(compile_source(source, options=options)["k"], 64, 64, values, masks, one, two)
    np.testing.assert_array_equal(one, np.take_along_axis(values, (masks % m).astype(int), 1))
    np.testing.assert_array_equal(two, np.take_along_axis(values, (masks % (2 * m)).astype(int), 1))


@pytest.mark.parametrize(("kind", "width", "options"), [("char", "", ""), ("float", 3, ""), ("long", 2, "-O0")])
def test_a_work_group_copies_through_local_memory(kind, width, options):
    source = """
        kernel void k(global const T *in, global T *out)
        {
            local T first[300], second[300];
            in += 900 * get_group_id(0), out += 900 * get_group_id(0);
            prefetch(in, 900);
            event_t both = async_work_group_copy(first, in, 300, 0);
            both = async_work_group_strided_copy(second, in + 1, 299, 3, both);
            wait_group_events(1, &both);
            event_t each[] = {
                async_work_group_strided_copy(out, first + 100, 200, 2, 0),
                async_work_group_copy(out + 600, second + 70, 229, 0),
            };
            wait_group_events(2, each);
        }"""
    shape = (2, 900, {"": 1, 3: 4}.get(width, width))
    values = np.random.default_rng(6).integers(1, 128, shape).astype(TYPES[kind])
    out, expected = np.zeros((2, *shape), TYPES[kind])
    kernel = compile_source(source, options=f"-DT={kind}{width} {options}")["k"]
    lanewise.run(kernel, (20, 5, 3), (10, 5, 3), values, out)
    expected[:, :400:2], expected[:, 600:829] = values[:, 100:300], values[:, 1::3][:, 70:299]
    np.testing.assert_array_equal(out, expected)
