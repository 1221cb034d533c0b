"""Loads a program binary, or a code object, as an application's cache would."""

import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

queue = cl.CommandQueue(context := cl.Context(cl.get_platforms()[0].get_devices()[:1]))
program = cl.Program(context, context.devices, [Path(sys.argv[1]).read_bytes()]).build()
values = np.arange(0, 80, 10, dtype=np.int32)
a, found = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values) for _ in range(2))
program.scale(queue, (8,), (4,), a, found, np.int32(4))
cl.enqueue_copy(queue, values, a)
print(values.tolist())
