"""Integer division against Python's, at every width. LLVM gets it wrong when it knows that operands are small."""

from itertools import product

import numpy as np
import pytest

import lanewise

BITS = {"char": 8, "short": 16, "int": 32, "long": 64}
TYPES = [sign + name for name in BITS for sign in ("", "u")]
thorough = pytest.mark.thorough


def dtype_of(kind):
    return np.dtype(f"{'u' if kind[0] == 'u' else 'i'}{BITS[kind.removeprefix('u')] // 8}")


def operands(kind, repeats=4):
    """For each pair of widths and of signs: dividends at and just below a multiple of the divisor, and the extremes."""
    dtype, chance = dtype_of(kind), np.random.default_rng(1)
    bits, pairs = 8 * dtype.itemsize, []

    def of_width(width):
        return 1 << width - 1 | int(chance.integers(2**63)) % (1 << width - 1)

    for wide, narrow in product(range(1, bits + 1), repeat=2):
        for _ in range(repeats):
            a, b = of_width(wide), of_width(narrow)
            pairs += [(a, b), (a // b * b, b), (a // b * b - 1, b)]
        pairs += product([(1 << wide) - 1, 1 << wide - 1], [(1 << narrow) - 1, 1 << narrow - 1])
    both = np.array([[a % 2**bits, b] for a, b in pairs], np.uint64).astype(dtype)
    both = np.concatenate([np.where(negates, -both, both) for negates in product([False, True], repeat=2)])
    return np.resize(both, (len(both) + -len(both) % 256, 2)).T.copy()


def exact(a, b):
    """Rounded towards zero, and wrapped like the operands. Where the result is unspecified, it is masked."""
    whole, part = a.astype(object), np.where(b == 0, 1, b).astype(object)
    quotient = abs(whole) // abs(part) * np.where((a < 0) == (b < 0), 1, -1).astype(object)
    both = (np.stack([quotient, whole - quotient * part], axis=-1) % 2**64).astype(np.uint64).astype(a.dtype)
    is_open = (b == 0) | (quotient > np.iinfo(a.dtype).max)
    return np.ma.array(both, mask=np.stack([is_open] * 2, axis=-1))


def assert_exact(kernel, a, b, out_of=lambda a, b: (a, b), lanes=1, **settings):
    out = np.zeros((2, len(a)), a.dtype)
    lanewise.run(kernel, len(a) // lanes, 64, a, b, out[0], out[1], **settings)
    wrong = np.argwhere((exact(*out_of(a, b)) != out.T).filled(False))[:1, 0]
    assert not wrong.size, (kernel.name, a[wrong], b[wrong], out.T[wrong])


def kernel_text(name, kind, dividend="a[i]", divisor="b[i]"):
    return f"""kernel void {name}(global {kind} *a, global {kind} *b, global {kind} *quotient, global {kind} *rest) {{
        int i = get_global_id(0);
        {kind} x = {dividend}, y = {divisor};
        quotient[i] = x / y, rest[i] = x % y;
    }}
    """


@pytest.mark.parametrize(
    ("options", "device"),
    [("", "gpu"), *(pytest.param(*each, marks=thorough) for each in [("-O0", "gpu"), ("-Oz", "gpu"), ("", "cpu")])],
)
def test_operands_of_every_width_and_sign_divide_exactly(options, device):
    program = lanewise.compile("".join(kernel_text(f"k_{t}{n}", t + n) for t in TYPES for n in ("", "4")), options)
    for kind in TYPES:
        a, b = operands(kind, repeats=1)
        assert_exact(program[f"k_{kind}"], a, b, device=device)
        assert_exact(program[f"k_{kind}4"], a, b, lanes=4, device=device)


def test_every_16_bit_divisor_is_exact_next_to_its_largest_multiple():
    b = np.tile(np.arange(1 << 16, dtype=np.uint16), 3)
    a = (0xFFFF // np.maximum(b, 1) * b - np.repeat([0, 1, -1], 1 << 16)).astype(np.uint16)
    assert_exact(lanewise.compile(kernel_text("k", "ushort"))["k"], a, b)


def known_widths(kind, widths):
    """The compiler sees that both operands, or one, have so few bits. Less one, an unsigned one may wrap around."""
    bits = 8 * dtype_of(kind).itemsize
    shapes = [(bits - n, bits - m, less) for w in widths for n, m, less in [(w, w, 0), (w, w, 1), (bits, w, 0)]]
    source = "".join(
        kernel_text(f"k{number}", kind, f"({kind})(a[i] >> {n}) - (ulong){less}", f"b[i] >> {m}")
        for number, (n, m, less) in enumerate(shapes)
    )
    program, (a, b) = lanewise.compile(source), operands(kind, repeats=1)[:, :: 1 + bits // 16 * 2]
    a, b = (np.ascontiguousarray(each[: len(each) // 64 * 64]) for each in (a, b))
    for number, (n, m, less) in enumerate(shapes):
        assert_exact(program[f"k{number}"], a, b, lambda a, b, n=n, m=m, less=less: ((a >> n) - less, b >> m))


@pytest.mark.parametrize("kind", ["int", "uint", "long", "ulong"])
def test_operands_known_to_be_narrow_divide_exactly(kind):
    known_widths(kind, [10, 24] if "int" in kind else [24, 32])


@thorough
@pytest.mark.parametrize("kind", TYPES)
def test_operands_of_every_known_width_divide_exactly(kind):
    known_widths(kind, range(1, 8 * dtype_of(kind).itemsize + 1))


@pytest.mark.parametrize("options", ["", "-O0", pytest.param("-Oz", marks=thorough)])
def test_a_constant_divides_a_wrapped_number_exactly(options):
    cases = list(product(["uint", "ulong"], [7, 1000003]))
    source = "".join(kernel_text(f"{t}_{n}", t, f"({t})(uchar)a[i] - 1", str(n)) for t, n in cases)
    program = lanewise.compile(source, options)
    for kind, n in cases:
        a = np.arange(256, dtype=dtype_of(kind))
        assert_exact(program[f"{kind}_{n}"], a, a, lambda a, b, n=n: (a - 1, np.full_like(b, n)))


@pytest.mark.parametrize("device", ["gpu", "cpu"])
def test_a_divisor_of_zero_gives_some_value_and_can_be_tested_afterwards(device):
    source = "kernel void k(global int *v) { int b = v[1], q = v[0] / b; v[2] = q; v[3] = b == 0 ? -5 : q; }"
    values = np.int32([7, 0, 0, 0])
    lanewise.run(lanewise.compile(source)["k"], 1, 1, values, device=device)
    assert values[3] == -5


def test_a_uniform_quotient_as_an_address_needs_no_simpler_build(capsys):
    source = """kernel void k(constant uint *in, global int *out, uint n) {
        for (uint v = 1, i = 0; i++ < 4 && (v & 7) < 3;)
            atomic_min(&out[(((v = in[3]) & 255) - 3) / (n | 1) % 4], 1);
    }"""
    out = np.full(4, 9, np.int32)
    lanewise.run(lanewise.compile(source)["k"], 1, 1, np.uint32([0, 0, 0, 18]), out, 6)
    assert (out.tolist(), "crashed" in capsys.readouterr().err) == ([9, 9, 1, 9], False)
