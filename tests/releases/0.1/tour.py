"""The public names of the manual that its own examples and script.py leave out."""

from pathlib import Path

import numpy as np

import lanewise
import lanewise.timing
from lanewise import mini

SOURCE = """
kernel void reverse(global const int *in, global int *out, local int *tile, int2 add, global int *unused)
{
    int i = get_local_id(0);
    tile[i] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[get_local_size(0) - 1 - i] + add.y;
}
"""


def show(thing, names):
    print(*(f"{name}={np.asarray(getattr(thing, name)).tolist()}" for name in names.split()))


def refused(call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except lanewise.LanewiseError as error:
        kinds = lanewise.InputError, lanewise.BuildError, lanewise.SimulationError
        print([kind.__name__ for kind in kinds if isinstance(error, kind)])
        return error


class Everything:
    def on_work_group_end(self, group):
        show(group, "id size")

    def on_barrier(self, instruction):
        show(instruction, "mnemonic text line source wavefront lanes")

    def on_instruction(self, instruction):
        self.last = instruction

    def on_access(self, access):
        show(access, "kind space buffer size lanes work_items offsets")
        print(len(access.addresses), access.instruction.work_group == self.last.work_group)

    def on_launch_end(self, result):
        print(self.last.mnemonic, self.last.address > 0, self.last.file)


reverse = lanewise.compile(SOURCE, "-cl-std=CL1.2")["reverse"]
values, out = np.arange(4, dtype=np.int32), np.zeros(4, np.int32)
rest = lanewise.LocalMemory(16), (0, 10), None

result = lanewise.run(reverse, 4, 4, values, out, *rest, plugins=[Everything], max_seconds=600)
show(result, "kernel global_size local_size outcome stop findings private_bytes")
print(out)
lanewise.run(reverse, 4, 4, values, out, *rest, plugins=[Everything()], device="gpu")
lanewise.run(reverse, 4, 4, values, out, *rest, plugins=["manual/plugins.py"])

result = lanewise.check(reverse, 4, 4, values, unwritten := lanewise.Uninitialized(out), *rest, signed_overflow=True)
print(result.findings, result.silenced, bool(result.unchecked), isinstance(result.report, str))
print(lanewise.check(reverse, 4, 4, unwritten, values.copy(), *rest).findings)
result = lanewise.check(reverse, 4, 4, values, out[:3], *rest)
show(finding := result.findings[0], "kind cause count kernel file line source origin index length")
show(finding.location, "space name size offset access_bytes parameter")
show(finding.actors[0], "action group_id local_id global_id")
show(finding.actors[0].stack[0], "function file line column source")
print(finding.message in result.report)

pages = {"html": "run.html", "window": (0, 500), "perfetto": "run.trace"}
result = lanewise.time(reverse, 4, 4, values, out, *rest, **pages)
show(result.occupancy, "capacity limit limiter")
print(Path("run.html").exists(), Path("run.trace").exists(), "<iframe" in result._repr_html_())
for sampling in {"sample": True}, {"sample_skip": True}, {"sample_level": "no", "sample_num": 1}:
    print(lanewise.time(reverse, 4, 4, values, out, *rest, **sampling).cycles == result.cycles)
print(isinstance(lanewise.timing.is_compiled(), bool))

print("undeclared" in refused(lanewise.compile, "kernel void k() { x = 1; }").log)
refused(lanewise.run, reverse, 4, 4, np.zeros(4), out, *rest)
show(refused(lanewise.time, reverse, 4, 4, values, out, *rest, max_cycles=10).result, "outcome")

program = mini.assemble(Path("mini.s").read_text(), name="mini.s")
print([f"{word:08x}" for word in program.words], program.source == Path("mini.s").read_text())
print(mini.disassemble(program))
result = mini.run(
    program,
    np.arange(20, dtype=np.int32),
    block=4,
    warp_size=2,
    shared_words=4,
    scheduler="manual/timing.py:YoungestFirst",
    on_barrier=lambda cta, shared: print(cta, shared),
    on_issue=lambda issue: show(issue, "cta warp pc mask fetch decode issue execute writeback complete stalled cause"),
)
show(result, "cycles shared_words transactions ideal_transactions replays")
print("<iframe" in result._repr_html_())
refused(mini.assemble, "nothing r1")
refused(mini.run, program, values, block=0)
show(refused(mini.run, program, values, block=4).result, "outcome")

k = mini.Builder()
total = k.value(0)
with k.for_(0, 10, step=2) as i:
    with k.if_(i > k.tid):
        k.break_()
    total += k.max(k.min(i, 4), 1)
k.shared[k.tid] = total
k.barrier()
k.memory[k.tid] = k.shared[k.ntid - 1 - k.tid] // 2 % 5 ^ ~k.tid << 1
memory = np.zeros(8, np.uint32)
print(mini.run(k.build(), memory, block=8, max_instructions=10**4, max_cycles=10**5, max_seconds=600).cycles, memory)
