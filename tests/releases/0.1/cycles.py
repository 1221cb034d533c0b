"""Times the stored code object, so that the compiler has no say: on the stored machine, and with each policy."""

from pathlib import Path

import numpy as np

import lanewise

scale = lanewise.compile(Path("k.hsaco"))["scale"]
small = {"gpu.compute_units": 1, "memory.l2.banks": 1, "memory.l2.size_bytes": 4096, "memory.l2.ways": 4}
for machine, settings in [
    ("machine.toml", {}),
    ("hd7970", small),
    ("hd7970", small | {"gpu.scheduler": "manual/timing.py:YoungestFirst"}),
    ("hd7970", small | {"memory.l2.replacement": "manual/timing.py:MostRecentlyUsed"}),
    ("hd7970", small | {"memory.l2.prefetcher": "manual/memory.py:NextLines"}),
    ("hd7970", small | {"memory.dram.standard": "manual/dram.py:Hot"}),
]:
    arguments = np.arange(4096, dtype=np.int32), np.zeros(1, np.int32), 4
    print(lanewise.time(scale, 4096, 64, *arguments, machine=machine, settings=settings).cycles)
