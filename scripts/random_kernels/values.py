"""Numbers to compute with, most of them near an edge."""

from random import Random

import numpy as np

from scripts.random_kernels.tree import Type

_EDGE_BITS = (0, 1, 2, 3, 4, 5, 7, 8, 15, 16, 22, 23, 24, 31, 32, 33, 48, 63, 64)
_SPECIAL_FLOATS = (0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 1.5, 2.5, np.inf, -np.inf, np.nan, 2.0**31, -(2.0**31), 2.0**63)


def integer(chance: Random, kind: Type) -> int:
    bits = chance.choice([each for each in _EDGE_BITS if each <= kind.bits])
    value = chance.choice([(1 << bits) - chance.randrange(2), chance.getrandbits(bits), chance.getrandbits(kind.bits)])
    value = (-value if chance.random() < 0.3 else value) % (1 << kind.bits)
    return value - (kind.is_signed and value >> kind.bits - 1) * (1 << kind.bits)


def real(chance: Random, kind: Type) -> float:
    """A multiple of 2^-20, so that no sum is subnormal: the GPU flushes those, and a CPU does not."""
    if chance.random() < 0.15:
        return chance.choice(_SPECIAL_FLOATS)
    return float(kind.dtype.type(integer(chance, kind.signed) / 2 ** chance.choice([0, 0, 1, 4, 20])))


def array(chance: Random, kind: Type, length: int) -> np.ndarray:
    draw = real if kind.is_float else integer
    pool = np.array([draw(chance, kind) for _ in range(48)], kind.dtype)
    return np.random.default_rng(chance.getrandbits(32)).choice(pool, (length, kind.stored_count))


def literal(chance: Random, kind: Type) -> str:
    def one() -> str:
        if not kind.is_float:
            return f"({kind.element}){integer(chance, kind) % (1 << kind.bits):#x}"
        text = real(chance, kind).hex().replace("inf", "INFINITY").replace("nan", "NAN")
        return f"({kind.element})({text})"

    return f"(({kind})({', '.join(one() for _ in range(chance.choice([1, kind.count])))}))"
