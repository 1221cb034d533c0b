"""Each example computes what it says, and shows what it means to teach."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import lanewise

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def example(launch):
    def example(simulate, name):
        simulation, result = launch(EXAMPLES / f"{name}.sim", simulate)
        return result, simulation.arguments

    return example


def test_vecadd(run, oclgrind):
    assert run(EXAMPLES / "vecadd.sim") == oclgrind(EXAMPLES / "vecadd.sim")


def test_sgemm(example):
    _, (a, b, c, _, samples) = example(lanewise.run, "sgemm")
    assert np.array_equal(c.reshape(256, 256), a.reshape(256, 256) @ b.reshape(256, 256))
    assert samples.tolist() == [32640, 32704, 32768, 32832]


def test_a_tiled_transpose_is_faster(example):
    cycles = {}
    for name in ("naive", "tiled"):
        result, (matrix, transposed, _) = example(lanewise.time, f"transpose_{name}")
        assert np.array_equal(transposed.reshape(512, 512), matrix.reshape(512, 512).T)
        cycles[name] = result.cycles
    assert cycles["tiled"] < cycles["naive"]


def test_padding_removes_bank_conflicts(example):
    items = np.arange(16384)
    neighbours = items - items % 64 + (items + 1) % 64
    expected = np.bitwise_xor.reduce(neighbours[:, None] + np.arange(32), axis=1)
    cycles = {}
    for name in ("conflicting", "padded"):
        result, (checksums, _, _) = example(lanewise.time, f"banks_{name}")
        assert np.array_equal(checksums, expected)
        cycles[name] = result.cycles
    assert 2 * cycles["padded"] < cycles["conflicting"]


def test_a_divergent_wavefront_runs_both_branches(example):
    items = np.arange(32768, dtype=np.uint32)
    odd, even = items + 1, items + 1
    for _ in range(32):
        odd = (odd ^ odd >> 15) * 0x2C1B3C6D
        even ^= even << 13
        even ^= even >> 17
        even ^= even << 5
    cycles = {}
    for name, run in (("lanes", 1), ("wavefronts", 64)):
        result, (states, _, _) = example(lanewise.time, f"divergence_{name}")
        assert np.array_equal(states, np.where(items // run % 2, odd, even))
        cycles[name] = result.cycles
    assert 1.3 * cycles["wavefronts"] < cycles["lanes"]


def test_the_python_example_checks_itself_against_numpy(capsys):
    runpy.run_path(str(EXAMPLES / "group_sizes.py"))
    assert capsys.readouterr().out.count(" cycles\n") == 4
