"""The benchmark's kernels give Oclgrind's output, and the expected files of the scaled ones are right."""

from pathlib import Path

import numpy as np
import pytest

import lanewise

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"
WORKLOADS = sorted((BENCHMARKS / "workloads").glob("*.sim"))


@pytest.mark.parametrize("sim", WORKLOADS, ids=lambda sim: sim.stem)
def test_a_workload_prints_what_oclgrind_printed(sim, dumps):
    assert dumps(sim, lanewise.run) == sim.with_suffix(".expected").read_text()


def vecadd(scale):
    return np.arange(16 * scale) * 65536 + 4099 + 7


def reduce(scale):
    return [sum(range(524288 * scale)) % 2**32]


def histogram(scale):
    keys = np.arange(1048576 * scale, dtype=np.uint32)
    return np.bincount((keys * keys * 2654435761) >> 26)


def gather(scale):
    at = np.arange(65536 * scale, dtype=np.uint32)
    for _ in range(16):
        at = (at * 2654435761 + 12345) & 4194303
    return np.bitwise_xor.reduce(at.reshape(-1, 16, 256), axis=(0, 2))


def sgemm(_):
    seed = np.arange(65536).reshape(256, 256)
    return np.diagonal((seed % 7) @ (seed % 5))[::17]


@pytest.mark.parametrize("model", [vecadd, reduce, histogram, gather, sgemm])
@pytest.mark.parametrize(("folder", "scale"), [("workloads", 1), ("scaled", 10)])
def test_an_expected_file_agrees_with_numpy(model, folder, scale):
    lines = (BENCHMARKS / folder / f"{model.__name__}.expected").read_text().splitlines()
    assert [int(line.split(" = ")[1]) for line in lines if " = " in line] == list(model(scale))
