"""The OpenCL side of the last lesson. tests/hosts/simfile/test_examples.py has those of the others."""

from pathlib import Path

import numpy as np

import lanewise

SOURCE = Path(__file__).parents[3] / "examples/mini/stream.cl"


def test_more_wavefronts_hide_latency_on_hd7970():
    kernel, cycles = lanewise.compile(SOURCE.read_text())["stream"], {}
    for wavefronts in (1, 10):
        settings = {"gpu.compute_units": 2, "gpu.wavefronts_per_pool": wavefronts}
        data = np.zeros(4 * 4096, np.int32)
        cycles[wavefronts] = lanewise.time(kernel, 4096, 64, data, settings=settings).cycles
        assert np.array_equal(data, np.arange(4 * 4096) % 4096)
    assert cycles[10] < cycles[1] / 2
