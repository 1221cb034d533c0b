import numpy as np

import lanewise

program = lanewise.compile("""
kernel void saxpy(global float *y, global const float *x, float a)
{
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}
""")
x, y = np.arange(4096, dtype=np.float32), np.ones(4096, np.float32)

result = lanewise.time(program["saxpy"], 4096, 256, y, x, 2.0, machine="hd7970")
assert np.array_equal(y, 2 * x + 1)
print(result.cycles, result.slots["vector_memory"], result.lines[0].source)
