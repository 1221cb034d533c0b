"""By itself LLVM turns some `x | -1` into `x`, and gives two opposite tests of one bit the same answer."""

from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import lanewise
from lanewise.compiler import job
from lanewise.gpus.amd.si.target import TARGET

SOURCE = """
kernel void widened(global uint *in, global ulong *out, int n) {
    ulong mask = ~(ulong)in[get_global_id(0)];
    for (int j = 0; j < n; j++) out[j] |= mask;
}
kernel void shared(global uint *in, global ulong *out, int n) {
    ulong mask = (ulong)in[0] << 32 | 0xffffffff;
    for (int j = 0; j < n; j++) out[j] = out[j + n] | mask;
}
kernel void element(global uint *in, global uint2 *out, int n) {
    uint2 mask = (uint2)(in[get_global_id(0)], -1);
    for (int j = 0; j < n; j++) out[j] |= mask;
}
"""


def test_or_with_a_word_of_all_ones_gives_all_ones():
    program = lanewise.compile(SOURCE)
    for name, mask in {"widened": 2**64 - 7, "shared": 6 << 32 | 2**32 - 1, "element": 2**64 - 2**32 | 6}.items():
        out = np.full(4, 2**40 + 2, np.uint64)
        lanewise.run(program[name], 1, 1, np.uint32([6]), out.view(np.uint32) if name == "element" else out, 2)
        assert out[:2].tolist() == [2**40 + 2 | mask] * 2, name


@pytest.mark.parametrize("given", [4, 5])
def test_one_bit_chooses_between_two_elements(given):
    source = """kernel void k(global long *out, long given) {
        long pair[2] = {given, given};
        pair[(uint)given % 2] = 0x1234567812345678;
        out[get_global_id(0)] = pair[get_global_id(0) % 2];
    }"""
    out = np.zeros(2, np.int64)
    lanewise.run(lanewise.compile(source)["k"], 2, 2, out, given)
    assert (out[given % 2], out[1 - given % 2]) == (0x1234567812345678, given)


def test_ordinary_code_keeps_its_constants_folded(monkeypatch):
    source = (Path(__file__).parents[2] / "benchmarks/workloads/collatz.cl").read_text()
    usual = lanewise.compile(source).code.image
    always = TARGET.faults._replace(faulty_passes=(TARGET.faults.faulty_passes[-1]._replace(would_err=lambda _: True),))
    monkeypatch.setattr(job, "target_of", lambda _: replace(TARGET, faults=always))
    monkeypatch.setattr(lanewise.model.cache, "load", lambda _: None)
    monkeypatch.setattr(lanewise.model.cache, "store", lambda *_: None)
    assert lanewise.compile(source).code.image != usual
