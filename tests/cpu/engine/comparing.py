"""Runs cases of one instruction on the host and simulated, through programs/instructions.c, and says what differs."""

import random
import struct
from functools import cache
from typing import NamedTuple

import numpy as np

from lanewise.cpu.kinds import I386
from tests.cpu.linux.running import native, simulated
from tests.cpu.linux.toolchains import built

PAGE, DATA, POOL = 4096, 0x2000_0000, 1024
SEAM, END = DATA + PAGE, DATA + 2 * PAGE  # between two mappings, and after the second
READ_ONLY = DATA - PAGE
UNMASKED, JUMPS, LOADS_CONTROL, POPS_FLAGS = 1, 2, 4, 8
ALL_FLAGS = 0xCD5


class Case(NamedTuple):
    text: str
    code: bytes
    runs: int = 1
    options: int = 0
    address: int = DATA + 1024  # of the operand in memory
    before: int = 16  # the bytes around it that are filled and compared
    after: int = 32
    flags: int = ALL_FLAGS  # those that are compared
    pointers: int = 0  # a bit for each register that holds the address
    small: int = 0  # and for each that holds a small number
    count: int = 256  # cl, if it is less
    hidden: int = 0  # the bytes of the operand that are not compared
    hidden_end: int = 0


def _integer(rng, bits):
    width = rng.choice([each for each in (8, 16, 32, 64) if each <= bits] + [bits] * 2)
    edge = rng.choice([0, 0, 1 << width - 1, 1 << width, 1 << rng.randrange(width), rng.randrange(70)])
    value = rng.choice([edge, edge, edge - 1, edge + 1, -edge, rng.getrandbits(width)])
    return (value % 2**width | rng.choice([0, 0, -1, rng.getrandbits(bits)]) << width) % 2**bits


def _float(rng, exponent_bits, fraction_bits, explicit=False):
    """Zeros, denormals, infinities, NaNs, halves, and the limits of each narrower format and of each integer."""
    top, bias = 2**exponent_bits - 1, 2 ** (exponent_bits - 1) - 1
    near = rng.choice(
        [-1075, -1023, -150, -127, -1, 0, 0, 1, 2, 15, 23, 31, 31, 52, 63, 63, 128, 1024, rng.randrange(70)]
    )
    ordinary = min(max(bias + near - rng.randrange(2), 0), top)
    exponent = rng.choice([0, 0, 1, top - 1, top, top, bias // 2, *[ordinary] * 9])
    ones, shift = 2**fraction_bits - 1, rng.randrange(fraction_bits)
    fraction = (
        rng.choice([0, 0, 0, 1, ones, ones + 1 >> 1, 1 << shift, ones << shift, *[rng.getrandbits(64)] * 3]) & ones
    )
    if explicit:  # The x87 stores the leading bit, which may be wrong.
        fraction |= (bool(exponent) ^ (rng.random() < 0.04)) << fraction_bits
    return (rng.getrandbits(1) << exponent_bits | exponent) << fraction_bits + explicit | fraction


@cache
def _pools():
    rng = random.Random(1)

    def vectors(bits, lane):
        return b"".join(lane().to_bytes(bits // 8, "little") for _ in range(POOL * 128 // bits))

    def integers():
        bits = rng.choice([8, 16, 32, 64])
        return sum(_integer(rng, bits) << low for low in range(0, 128 if rng.random() < 0.8 else bits, bits))

    def text():
        width = rng.choice([1, 2])
        letters = [rng.choice(b"aaabbz\x80\xff" + bytes(rng.random() < 0.5)) for _ in range(16 // width)]
        return sum(letter << 8 * width * index for index, letter in enumerate(letters))

    return b"".join(
        [
            struct.pack(f"{POOL}Q", *(_integer(rng, 64) for _ in range(POOL))),
            vectors(32, lambda: _float(rng, 8, 23)),
            vectors(64, lambda: _float(rng, 11, 52)),
            vectors(128, integers),
            vectors(128, lambda: rng.choice([text, integers])()),
            vectors(128, lambda: _float(rng, 15, 63, explicit=True)),
        ]
    )


def _command(folder, cpu, numbered):
    records = (struct.pack("20s13I", case.code, len(case.code), seed, *case[2:]) for seed, case in numbered)
    (folder / "cases").write_bytes(_pools() + b"".join(records))
    return built("instructions", "i386-static" if cpu == I386 else "glibc-static", "-O2", "-fno-pie"), "cases"


def _results(output):
    return np.frombuffer(output, [("hash", "u8"), ("signals", "u4")])


def signals_on_host(folder, cpu, cases):
    """For each case, a bit for each signal that it raised, and bit 0 if a run raised none."""
    return _results(native(folder, *_command(folder, cpu, enumerate(cases))))["signals"].tolist()


def differences(folder, cpu, cases, traced=False, most=10):
    """A text for the first case of each mnemonic that differs."""
    command = _command(folder, cpu, enumerate(cases))
    ran = simulated(folder, *command, traced=traced)
    assert (ran.status, ran.result.faults) == (0, [])
    theirs, ours = _results(native(folder, *command)), _results(ran.out)
    assert len(theirs) == len(ours) == len(cases)
    firsts = {}
    for index in np.flatnonzero(theirs != ours):
        firsts.setdefault(cases[index].text.removeprefix("lock ").split()[0], index)
    return [
        _explain(folder, cpu, index, cases[index]) if place < most else cases[index].text
        for place, index in enumerate(firsts.values())
    ]


def _explain(folder, cpu, seed, case):
    command = *_command(folder, cpu, [(seed, case)]), "verbose"
    theirs, ours = (
        [line.split() for line in output.decode().splitlines()]
        for output in (native(folder, *command), simulated(folder, *command).out)
    )
    unequal = [(theirs[at - 1], theirs[at], ours[at]) for at in range(1, len(ours), 2) if theirs[at] != ours[at]]
    start, host, simulation = unequal[0] if unequal else ((), (), ())
    changes = [
        f"    field {number}: {before} became {right} on the host and {wrong} here"
        for number, (before, right, wrong) in enumerate(zip(start, host, simulation, strict=True))
        if right != wrong
    ]
    return "\n".join([f"{case.text} ({case.code.hex()}, operand at {case.address:#x}, cl {case.count})", *changes])
