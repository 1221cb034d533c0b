import numpy as np
import pytest

import lanewise
from lanewise.model.errors import BuildError


@pytest.mark.parametrize("kind", ["int32", "uint64", "float32", "float64"])
def test_arithmetic_in_global_and_shared_memory(gpu, kind):
    values, cells = np.random.default_rng(1).integers(3, 900, 96).astype(kind), np.full((3, 8), 50, kind)
    cells[:, 1] = 100_000
    gpu.launch(f"of_{kind}", 1, 96, cells, values)
    total = int(values.sum())
    row = [50 + total, 100_000 - total, values.min(), values.max(), 9, 100 + 95 * 9, 2, 100 + 95 * 2]
    assert cells.tolist() == [row] * 3


def test_bits_wrapping_counters_and_the_safe_and_unsafe_forms(gpu):
    words, floats, halves = np.uint32([2**32 - 1, 0, 0, 0, 0]), np.zeros(4, np.float32), np.uint16([7, 7, 8] * 10)
    gpu.launch("others", 1, 30, words, floats, halves)
    assert words.tolist() == [0xFFF00000, 0xFFFFF, 0xFFC00, 30 % 7, -30 % 7]
    assert floats.tolist() == [15, 7.5, -29, 29]
    assert halves.tolist() == [8 if at % 3 == 2 else at for at in range(30)]


def test_barriers_that_count_and_a_fence_between_blocks(gpu):
    parts, total = np.zeros(3, np.int32), np.zeros(1, np.int32)
    gpu.launch("last_block", 3, 130, parts, np.zeros(1, np.uint32), total)
    assert parts.tolist() == [130, 65, 44 + 1000 + 10000]
    assert total[0] == parts.sum()


@pytest.mark.thorough
def test_each_call_with_a_type_that_hip_lacks_gets_its_error():
    calls = "".join(f"atomicCAS(({kind} *)p, 1, 2);\n" for kind in ("char", "short", "long", "long long") * 3)
    with pytest.raises(BuildError) as caught:
        lanewise.compile(f"#include <hip/hip_runtime.h>\n__global__ void k(void *p) {{\n{calls}}}")
    assert caught.value.log.count("error: no matching function for call to 'atomicCAS'") == 12
