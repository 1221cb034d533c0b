import gc
import tracemalloc

import numpy as np
import pytest

import lanewise


@pytest.mark.parametrize("launch", [lanewise.time, lanewise.check])
def test_a_launch_s_trace_is_freed(launch):
    kernel = lanewise.compile("kernel void fill(global int *a) { a[get_global_id(0)] = 1; }")["fill"]
    arguments = kernel, (256,), (64,), np.zeros(256, np.int32)
    launch(*arguments)
    tracemalloc.start()
    for _ in range(4):
        launch(*arguments)
    gc.collect()
    kept = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/stepping.py")]).traces
    tracemalloc.stop()
    assert len([each for each in kept if each.size > 4096]) <= 1
