import triton
import triton.language as tl


@triton.jit
def double(x, y, n, MASKS_LOAD: tl.constexpr = True, MASKS_STORE: tl.constexpr = True, BLOCK: tl.constexpr = 128):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at, mask=at < n if MASKS_LOAD else None)  # load
    tl.store(y + at, value + value, mask=at < n if MASKS_STORE else None)  # store


@triton.jit
def copy_2d(x, y, x_strides, y_strides, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    row, column = tl.arange(0, ROWS)[:, None], tl.arange(0, COLUMNS)[None, :]
    value = tl.load(x + row * x_strides[0] + column * x_strides[1])
    tl.store(y + row * y_strides[0] + column * y_strides[1], value)


@triton.jit
def scalars(out, small, large, single, flag, absent, half: tl.float16, brain: tl.bfloat16, wide: tl.float64):
    values = (small, large, single, flag, absent is None, half, brain, wide)
    for at in tl.static_range(8):
        tl.store(out + at, values[at])


@triton.jit
def neighbour(x, at, n):
    return tl.load(x + at - 1, mask=at < n)  # helper


@triton.jit
def difference(x, y, n):
    at = tl.arange(0, 64)
    before = neighbour(x, at, n)  # call
    tl.store(y + at, tl.load(x + at, mask=at < n) - before, mask=at < n)


@triton.jit
def divide(x, y, n):
    at = tl.arange(0, 64)
    tl.store(x + at, tl.load(x + at, mask=at < n) // tl.load(y + at, mask=at < n), mask=at < n)


@triton.jit
def total(x, out, lock, HOW: tl.constexpr):
    part = tl.sum(tl.load(x + tl.program_id(0) * 256 + tl.arange(0, 256)))  # sum
    if HOW == "atomic":
        tl.atomic_add(out, part)
    else:
        if HOW == "locked":
            while tl.atomic_cas(lock, 0, 1) == 1:
                pass
        tl.store(out, tl.load(out) + part)  # update
        if HOW == "locked":
            tl.atomic_xchg(lock, 0)


@triton.jit
def tally(bins, marks, n):
    at = tl.arange(0, 64)
    tl.atomic_add(bins + at, 1.5, mask=at < n)
    tl.atomic_xchg(marks + at, at)  # exchange
    tl.atomic_cas(marks + at, at, -at)


@triton.jit
def scatter(values, places, bins):
    at = tl.arange(0, 4)
    tl.atomic_add(bins + tl.load(places + at), tl.load(values + at))


@triton.jit
def talk(x, limit):
    value = tl.load(x + tl.arange(0, 64))
    tl.device_print("sum", tl.sum(value))
    tl.device_assert(value < limit, "too large")  # assert


@triton.jit
def gather_firsts(table, out):
    source = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.store(out + tl.program_id(0), tl.load(source))
    tl.store(source, -1.0)


@triton.jit
def corner(descriptor, out):
    block = descriptor.load([8, 8])
    tl.store(out + tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :], block)


@triton.jit
def accumulate(x, out, n, BLOCK: tl.constexpr):
    """One program does it all, so a small block takes many trips to memory, one after another."""
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        tl.store(out + at, tl.load(out + at) + tl.load(x + at))


def tuned(**options):
    configs = [triton.Config({"BLOCK": block}, num_warps=1) for block in (64, 512, 128)]
    return triton.autotune(configs, key=["n"], **options)(accumulate)
