"""Launches of the kernels in marked/. Each takes some seconds to time in full, so most have few compute units."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from large import counting, spmv, zeros

TABLE = 1 << 22


class Launch(NamedTuple):
    source: str  # in marked/, and named as its kernel is
    arguments: Callable[[], tuple]  # with the global and local size
    machine: str = "hd7970"
    units: int | None = None  # compute units, if not the machine's own
    num: int = 16
    settings: dict = {}  # noqa: RUF012


def floats(count):
    return counting(count, np.float32)


def words(count):
    return counting(count, np.uint32)


def nbody(items, n):
    return items, 64, floats(4 * max(items, n)), floats(4 * items), n, floats(items // 64)


def sgemm(tiles, size):
    n = 16 * tiles
    return (size, size), (16, 16), floats(n * n), counting(n * n), n, floats(n)


def histogram(n, each):
    return n, 256, words(each * n), words(64), each


def gather(items, group, hops, table=TABLE):
    return items, group, words(table), table - 1, words(16), hops


def nested(size, width, pitch=512):
    return size, (64, 4), *(floats(pitch * pitch) for _ in range(3)), pitch, width


def triangular(n):
    return n, 64, floats(n), floats(n)


def product(width, height, depth, group=(16, 16)):
    return (width, height), group, floats(height * depth), floats(depth * width), floats(width * height), depth


def line(items, group, *sizes, scalars=()):
    """Buffers of floats of those sizes, and then the result."""
    return items, group, *map(floats, sizes), floats(items), *scalars


def segments(count, mean, seed):
    lengths = 1 + np.random.default_rng(seed).exponential(mean, count).astype(np.int32)
    return 64 * count, 64, np.concatenate([[0], lengths.cumsum()]).astype(np.int32), floats(1 << 17), floats(64 * count)


def blur(size, pitch):
    return (64, 8), (64, 4), floats((32 * size + 16) * pitch), floats(8 * pitch), pitch, size


def matching(size, pitch, height, width):
    image = floats((size[1] + height + 1) * pitch)
    return size, (64, 2), image, floats(height * width), floats(size[0] * size[1]), pitch, height, width


def in_and_out(items, group, each):
    return items, group, floats(items * each), floats(items * each), each


def cipher(items, table, rounds):
    return items, 128, words(table), words(items), table - 1, rounds


_SMALL_L2 = {"memory.l2.size_bytes": 16384}
_GREEDY = {"gpu.scheduler": "greedy"}

# The method and its margins were chosen on these.
SEEN = {
    "nbody": Launch("nbody", partial(nbody, 2560, 6144), units=1),
    "nbody-long": Launch("nbody", partial(nbody, 512, 40000), "hd7770", 1),
    "sgemm": Launch("sgemm", partial(sgemm, 160, 128), units=4),
    "histogram": Launch("histogram", partial(histogram, 1 << 13, 1500), units=4),
    "gather": Launch("gather", partial(gather, 1024, 256, 600)),
    "gather-small": Launch("gather", partial(gather, 256, 64, 3000, 1 << 16), "hd7770"),
    "latency": Launch("gather", partial(gather, 64, 64, 8192)),
    "nested": Launch("nested", partial(nested, (128, 128), 88), "hd7770", num=32),
    "nested-wide": Launch("nested", partial(nested, (64, 16), 200), "hd7770", 1),
    "triangular": Launch("triangular", partial(triangular, 8192), units=4),
    "wedge": Launch("wedge", partial(triangular, 8192), "hd7770", num=128),
    "spmv": Launch("spmv", partial(spmv, 0.1, 1200), "hd7770", num=128),
    "product-240": Launch("product", partial(product, 240, 240, 240), "hd7770"),
    "product-deep": Launch("product", partial(product, 64, 64, 3000), units=2),
    "product-rounds": Launch("product", partial(product, 128, 96, 1500), "hd7770", 1),
    "scattering": Launch("scattering", partial(line, 2048, 256, 4096, scalars=[2000]), units=2),
    "stages": Launch("stages", partial(line, 4096, 256, 4096 * 700, scalars=[700, 6000]), units=4),
    "nbody-9216": Launch("nbody", partial(nbody, 9216, 9216)),
    "nbody-full": Launch("nbody", partial(nbody, 25600, 4096), "hd7770"),
    "sgemm-1536": Launch("sgemm", partial(sgemm, 96, 512), "hd7770"),
    "histogram-full": Launch("histogram", partial(histogram, 1 << 16, 544)),
    "triangular-long": Launch("triangular", partial(triangular, 23040)),
    "wedge-long": Launch("wedge", partial(triangular, 23040), "hd7850", num=512),
    "product-448": Launch("product", partial(product, 448, 448, 448)),
    "product-2000": Launch("product", partial(product, 400, 128, 2000), "hd7770"),
    "product-144": Launch("product", partial(product, 144, 144, 144)),
    "product-336": Launch("product", partial(product, 336, 336, 336), "hd7850", 4),
    "product-256": Launch("product", partial(product, 256, 256, 256), "hd7870"),
    "product-416": Launch("product", partial(product, 416, 416, 416, (32, 8)), "apu"),
    "product-700": Launch("product", partial(product, 320, 192, 700), "hd7770", 2, settings=_SMALL_L2),
    "product-1024": Launch("product", partial(product, 512, 128, 1024, (64, 4)), units=3),
    "product-5000": Launch("product", partial(product, 96, 160, 5000), "hd7850", num=64),
    "product-16384": Launch("product", partial(product, 64, 64, 16384, (8, 8)), "discrete", 2),
    "transposed-500": Launch("transposed", partial(product, 192, 128, 500), "hd7870", 4),
    "transposed-4096": Launch("transposed", partial(product, 64, 32, 4096), "hd7770"),
    "fir": Launch("fir", partial(line, 16384, 256, 21000, 4500, scalars=[4500]), "hd7850", 2),
    "fir-long": Launch("fir", partial(line, 1024, 64, 62000, 60000, scalars=[60000]), "apu", 1, 128),
    "paths": Launch("paths", partial(line, 12288, 64, scalars=[4000]), "hd7870", 3),
    "paths-rounds": Launch("paths", partial(line, 81920, 256, scalars=[700]), units=2, settings=_GREEDY),
    "nearest": Launch("nearest", partial(line, 8192, 128, 8192 * 24, 9600, scalars=[400, 24]), "hd7770", 2, 8),
    "nearest-deep": Launch("nearest", partial(line, 1024, 64, 1024 * 600, 72000, scalars=[120, 600]), units=1),
    "tiles": Launch("tiles", partial(line, 12288, 128, 256 * 900, scalars=[900]), "hd7850", 2),
    "tiles-rounds": Launch("tiles", partial(line, 36864, 128, 256 * 300, scalars=[300]), "apu", 1, 4),
    "strided": Launch("strided", lambda: (4096, 256, floats(6 << 20), floats(6 << 20), 1536), "hd7770"),
    "strided-apu": Launch("strided", lambda: (1024, 64, floats(4 << 20), floats(4 << 20), 4000), "apu", num=64),
    "rows": Launch("rows", partial(line, 512, 64, 512 * 3000, 3000, scalars=[3000]), "hd7870"),
    "rows-2048": Launch("rows", partial(line, 256, 128, 256 * 2048, 2048, scalars=[2048]), units=2),
    "text": Launch("text", lambda: (8192, 256, counting(19000).astype(np.uint8), zeros(8192), 10000), units=2),
    "segments": Launch("segments", partial(segments, 480, 1200, 1), "hd7850", 2, 32),
    "segments-few": Launch("segments", partial(segments, 48, 12000, 2), "hd7770", num=64),
    "escape": Launch("escape", partial(line, 8192, 64, scalars=[20000]), "hd7870", 2),
    "pairs": Launch("pairs", partial(line, 2048, 64, 400, scalars=[400]), "hd7770", 1),
    "votes": Launch("votes", lambda: (2048, 64, zeros(1 << 20), (1 << 20) - 1, 4800), "hd7850", 4),
    "votes-cached": Launch("votes", lambda: (512, 64, zeros(1 << 16), (1 << 16) - 1, 18000), "discrete"),
    "sweeps": Launch("sweeps", lambda: (512, 64, zeros(3 << 16, float), zeros(512, float), 20, 3000), "hd7770"),
    "sweeps-l1": Launch("sweeps", lambda: (256, 64, zeros(1 << 15, float), zeros(256, float), 320, 400)),
    "blur": Launch("blur", partial(blur, 160, 256), "hd7870", 1, 8),
    "blur-odd": Launch("blur", partial(blur, 136, 200), "apu", 2, settings=_GREEDY),
    "product-176": Launch("product", partial(product, 176, 176, 176), "hd7850"),
    "product-320": Launch("product", partial(product, 320, 320, 320), "hd7770"),
    "product-384": Launch("product", partial(product, 384, 384, 384, (64, 2))),
    "product-900": Launch("product", partial(product, 192, 160, 900), "hd7870", 6),
    "product-2048": Launch("product", partial(product, 128, 128, 2048), "discrete"),
    "product-3300": Launch("product", partial(product, 192, 72, 3300, (32, 4)), "hd7770", 4, 32),
    "product-9000": Launch("product", partial(product, 80, 80, 9000), num=64),
    "product-30000": Launch("product", partial(product, 64, 32, 30000, (64, 4)), "apu", 3),
    "gram-1200": Launch("gram", partial(product, 160, 160, 1200), "hd7850", 5),
    "gram-12000": Launch("gram", partial(product, 64, 64, 12000), "hd7870"),
    "fourier": Launch("fourier", partial(line, 12288, 256, 12288, scalars=[12288]), "hd7850"),
    "fourier-few": Launch("fourier", partial(line, 1024, 64, 100000, scalars=[100000]), "discrete", 2, 256),
    "potential": Launch("potential", partial(line, 32768, 128, 16000, scalars=[4000]), "hd7770", 4),
    "potential-many": Launch("potential", partial(line, 2560, 256, 240000, scalars=[60000]), settings=_GREEDY),
    "matching-1024": Launch("matching", partial(matching, (256, 16), 1024, 200, 96), "hd7870", 4),
    "matching-700": Launch("matching", partial(matching, (128, 8), 700, 300, 400), "hd7770", 2, 8),
    "prefix": Launch("prefix", partial(in_and_out, 3072, 256, 4000), "hd7850"),
    "prefix-narrow": Launch("prefix", partial(in_and_out, 256, 64, 40000), "apu", num=128),
    "across-4096": Launch("across", partial(in_and_out, 256, 64, 4096)),
    "across-5000": Launch("across", partial(in_and_out, 384, 128, 5000), "hd7770"),
    "diffusion": Launch("diffusion", partial(line, 8192, 256, scalars=[8000]), "hd7870", 2),
    "diffusion-rounds": Launch("diffusion", partial(line, 65536, 256, scalars=[1000]), "apu", 4, 4),
    "cipher": Launch("cipher", partial(cipher, 2048, 256, 12000), "hd7850", 2),
    "cipher-l2": Launch("cipher", partial(cipher, 512, 1 << 14, 8000), "discrete", num=64),
    "ranks": Launch("ranks", partial(line, 12800, 256, 12800), "hd7770", 3, 32),
    "ranks-wide": Launch("ranks", partial(line, 16384, 64, 16384), "hd7870"),
    "annealing": Launch("annealing", partial(line, 4096, 64, scalars=[3000]), units=2),
    "softmax": Launch("softmax", partial(line, 4096, 256, 4096 * 3000, scalars=[3000]), "hd7770"),
    "softmax-cached": Launch("softmax", partial(line, 64, 64, 64 * 1800, scalars=[1800]), "hd7850"),
    "softmax-long": Launch("softmax", partial(line, 512, 128, 512 * 20000, scalars=[20000]), num=1),
    "rays": Launch("rays", partial(line, 8192, 256, 1 << 18, scalars=[3000]), "hd7870", 4),
    "rays-few": Launch("rays", partial(line, 2048, 64, 1 << 18, scalars=[800]), settings=_SMALL_L2),
}

# These were first sampled once the method was settled. Whoever changes it on their account must write new ones.
UNSEEN = {
    "product-208": Launch("product", partial(product, 208, 208, 208), "hd7870"),
    "product-352": Launch("product", partial(product, 352, 352, 352, (32, 8)), "hd7850"),
    "product-640": Launch("product", partial(product, 160, 96, 640), "hd7770", 3),
    "product-1400": Launch("product", partial(product, 96, 128, 1400, (32, 4)), "discrete"),
    "product-2700": Launch("product", partial(product, 112, 48, 2700), "apu", 4, 32),
    "product-4500": Launch("product", partial(product, 64, 96, 4500, (64, 2)), "hd7850"),
    "product-7000": Launch("product", partial(product, 48, 48, 7000), "hd7770", 2),
    "product-12000": Launch("product", partial(product, 96, 32, 12000, (32, 8))),
    "product-20000": Launch("product", partial(product, 32, 32, 20000, (8, 8)), "hd7870", num=64),
    "product-50000": Launch("product", partial(product, 32, 16, 50000), "discrete", 1),
    "distances-2500": Launch("unseen/distances", partial(product, 96, 80, 2500), "hd7770", 4),
    "distances-15000": Launch("unseen/distances", partial(product, 48, 32, 15000), "hd7850"),
    "polynomial": Launch("unseen/polynomial", partial(line, 16384, 256, 6000, scalars=[6000]), "hd7870", 4),
    "polynomial-few": Launch("unseen/polynomial", partial(line, 512, 64, 90000, scalars=[90000]), "apu", 2),
    "polynomial-rounds": Launch("unseen/polynomial", partial(line, 65536, 128, 1500, scalars=[1500]), units=3),
    "correlation": Launch("unseen/correlation", partial(line, 4096, 128, 16096, scalars=[12000]), "hd7770", 3),
    "correlation-wide": Launch("unseen/correlation", partial(line, 20480, 256, 22480, scalars=[2000]), "hd7850"),
    "correlation-long": Launch("unseen/correlation", partial(line, 256, 64, 150256, scalars=[150000]), "discrete"),
    "decay": Launch("unseen/decay", partial(in_and_out, 2048, 128, 3000), "hd7870"),
    "decay-narrow": Launch("unseen/decay", partial(in_and_out, 192, 64, 25000), "hd7770", num=64),
    "decay-apu": Launch("unseen/decay", partial(in_and_out, 1024, 256, 2500), "apu"),
    "integral": Launch("unseen/integral", partial(line, 6144, 64, scalars=[5000]), "hd7850", 2),
    "integral-greedy": Launch("unseen/integral", partial(line, 24576, 256, scalars=[1200]), units=2, settings=_GREEDY),
    "checksum": Launch("unseen/checksum", partial(cipher, 4096, 512, 5000), "hd7770", 3),
    "checksum-l2": Launch("unseen/checksum", partial(cipher, 256, 1 << 15, 12000), "hd7870", num=32),
    "checksum-dram": Launch("unseen/checksum", partial(cipher, 128, 1 << 21, 4000), "discrete"),
    "earlier": Launch("unseen/earlier", partial(line, 10240, 128, 10240), "hd7850", 4, 32),
    "earlier-wide": Launch("unseen/earlier", partial(line, 14336, 64, 14336)),
    "averages": Launch("unseen/averages", partial(line, 8192, 256, 256 * 1100, scalars=[1100]), "hd7770", 2),
    "averages-few": Launch("unseen/averages", partial(line, 1024, 256, 256 * 9000, scalars=[9000]), "hd7870"),
    "orbits": Launch("unseen/orbits", partial(line, 4096, 64, scalars=[9000]), "apu", 3),
    "orbits-rounds": Launch("unseen/orbits", partial(line, 49152, 256, scalars=[800]), "hd7770", 2, 8),
}
