import numpy as np

import lanewise

kernel = lanewise.compile("kernel void twice(global int *a) { a[get_global_id(0)] *= 2; }")["twice"]
vary = {"gpu.compute_units": [1, 2], "local_size": [64, 256]}

result = lanewise.sweep(kernel, 1024, 64, np.ones(1024, np.int32), vary=vary)
print(result.table, result.rows[0]["cycles"])
