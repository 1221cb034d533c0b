from pathlib import Path

import numpy as np
import policies

import lanewise
from lanewise import mini
from lanewise.machines import load_machine

program = lanewise.compile(Path("k.cl"), ["-D", "UNUSED=1", "-cl-mad-enable"])
print(program.kernel_names, repr(program.log))


def launch(how, **settings):
    values = np.arange(512, dtype=np.int32)
    result = how(program["scale"], 512, 64, values, np.zeros(1, np.int32), 4, **settings)
    print(result.outcome, result.global_size, values.sum())
    return result


launch(lanewise.run, threads=1, max_instructions=10**6)
checked = launch(lanewise.check, uniform_writes=True, skip=["misaligned"])
print([(each.kind, each.cause, each.actors[0].stack[0].line) for each in checked.findings])
print(len(launch(lanewise.check, suppressions="suppressions.toml").silenced))
settings = {
    "gpu.scheduler": "policies:LongestReady",
    "memory.l2.replacement": "policies:MostRecentlyUsed",
    "memory.l2.prefetcher": "policies:NextLines",
    "memory.dram.standard": "policies:Hot",
}
timed = launch(lanewise.time, machine="hd7770", settings=settings)
print(
    sum(timed.slots.values()) == timed.issue_slots, timed.occupancy.limiter, sorted(each.line for each in timed.lines)
)
settings = {"cpu.branches.predictor": "policies:LastOutcome", "fused.split": "policies:SpareTheTail"}
print(launch(lanewise.time, machine="apu", device="fused", compare=False, settings=settings).cpu.work_groups >= 4)
print(sorted(policies.calls), load_machine("hd7970", {"gpu.compute_units": 8}).memory.l2.banks)

try:
    lanewise.run(program["scale"], 64, 64, np.zeros(4, np.int32), np.zeros(1, np.int32), 4)
except lanewise.SimulationError as error:
    print(error.result.findings[0].kind)

k = mini.Builder("double")
k.memory[k.tid] = 2 * k.memory[k.tid]
memory = np.arange(4, dtype=np.int32)
print(mini.run(k.build(), memory, grid=1, block=4, warp_size=2).cycles, memory)
