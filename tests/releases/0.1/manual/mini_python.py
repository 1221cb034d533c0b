import numpy as np

from lanewise import mini

k = mini.Builder("collatz")
i = k.ctaid * k.ntid + k.tid
x, steps = k.memory[i], k.value(0)
with k.while_(lambda: x != 1):
    with k.if_(x & 1):
        x.set(3 * x + 1)
    with k.else_():
        x >>= 1
    steps += 1
k.memory[i] = steps
program = k.build()

memory = np.arange(1, 65, dtype=np.int32)
result = mini.run(program, memory, grid=2, block=32, warp_size=8)
assert memory[26] == 111
print(program.source, mini.report(result))
