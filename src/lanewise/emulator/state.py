"""The records that Python and native code share. A field is 64 bits, and a pointer is a host address."""

from enum import IntEnum

import numpy as np

from lanewise.emulator import trace
from lanewise.gpus.architecture import Architecture
from lanewise.memory.host import CACHE_LINE, record, round_up
from lanewise.memory.layout import REGION
from lanewise.semantics.effects import MAX_OPERANDS


class Status(IntEnum):
    READY = trace.READY
    AT_BARRIER = trace.AT_BARRIER
    ENDED = trace.ENDED
    WILD_ACCESS = trace.FIRST_FAULT
    WILD_JUMP = trace.FIRST_FAULT + 1
    TRAPPED = trace.FIRST_FAULT + 2


# Flags of a step.
ORDERED = 1  # other wavefronts can tell when it happens, so it starts a batch
SKIPPABLE = 2

NO_TARGET = 1

REFUSED = 1  # An interrupt traps.
SERVED = 1  # what the function that serves one returns, unless the wavefront is to trap

MISS = record(
    "count",
    "group",
    "item",  # its place in the work-group
    "address",
    "access",  # which of the instruction's accesses
)
"""The first of some accesses that were outside their memory."""

STEP = record(
    "handler",
    "flags",
    "executed",
    "lanes",  # active ones, summed over its executions
    "index",
    "next_address",  # within the code object
    "target",  # in bytes from this step, or NO_TARGET
    "trace_bytes",  # the most that it can add to a trace
    ("near_misses", MISS),
    ("constants", np.uint64, MAX_OPERANDS),
    ("registers", np.uint32, MAX_OPERANDS),
)
"""An instruction, decoded ahead of time."""

WAVEFRONT = record(
    "step",  # the next to run; after a fault, the one that failed
    "status",
    "attention",  # the flags that make the loop look twice at a step
    "active_lanes",
    "clock",
    "trace",  # where the next word goes, or 0 if nobody reads a trace
    "launch",
    "group",
    ("local", REGION),
    ("private", REGION),
    "private_skew",  # added to private addresses in the trace, to tell the wavefronts apart
    "first_item",
    "traced",  # instructions that have gone into a trace, over all the work-groups that it has been part of
    "barriers",  # that it has come to, in this work-group
    ("fault", MISS),
)
"""The head of a wavefront. Its registers follow: see `Registers`."""

ERRAND = record(
    "start_group",  # This and the next are the addresses of those functions.
    "fast_forward",
    "first_wavefront",
    "span",  # for each work-group, at the most
    "groups",  # the address of their numbers, which are replaced by the spans that they used
)
"""Work-groups to run in one slot."""

SHAPE = record("wavefronts", "registers")
"""How a work-group starts. There are eight: bit d of the index is set for the last group in dimension d."""

LAUNCH = record(
    "regions",
    "code_address",
    "code_words",
    "step_at",  # for each word of the code object, 1 + the index of the step that starts there, or 0
    "entry",  # in bytes from the first step
    "vector_registers",
    "preset_bytes",  # how much of a wavefront's registers comes from its shape; the rest is zeroed
    "wavefront_bytes",
    "wavefront_size",
    "group_count",
    "group_wavefronts",  # of a whole work-group
    "forgiving",  # if not 0, every access outside its memory is suppressed and noted, however far out
    "hides_values",  # if not 0, an access to nowhere has no lanes in the trace
    "shares",  # a thread takes one work-group at a time, and with it the rest divided by this
    ("groups", np.uint64, 3),
    ("group_id_registers", np.uint64, 3),  # as byte offsets into a wavefront, or 0
    "group_id_vector",  # likewise
    ("shapes", SHAPE, 8),
    "preloaded",  # the arguments that go into registers,
    "preloaded_bytes",
    "preloaded_at",  # and where to, as a byte offset into a wavefront
    "interrupt",  # the function that serves one, or 0 if they are ignored, or REFUSED
    "next_group",
)

WORKER = record(
    "launch",
    "steps",  # its own copy, for the counts
    "wavefronts",  # the first of them
    ("local", REGION),  # This and the next are those of the first wavefront.
    ("private", REGION),
    "traces",
    "survey",  # the record that `lanewise.sampling.survey` fills in, if one is taken
    "group",  # the next to start
    "last_group",  # one past the end of its claim
    "finished_groups",
    "resident",  # wavefronts of the current work-group
    "running",  # of those, the ones that have not ended
    "waiting",  # of those, the ones at a barrier
    "turn",
    "executed",  # instructions so far
    "outcome",  # what `run_groups` has last returned
    "pause_at",  # it returns between two batches once it has executed this many
    "limit",  # and it never executes more than this many; with a trace, in one batch
)


class Registers:
    """Where a wavefront's registers are, in bytes from its start."""

    def __init__(self, architecture: Architecture) -> None:
        self.lanes = architecture.lanes
        self.vector_bytes = 4 * self.lanes
        self.expanded_mask = round_up(WAVEFRONT.itemsize, CACHE_LINE)  # 0 or -1 for each lane
        self.scalars = self.expanded_mask + self.vector_bytes
        self.mask = self.scalars + 4 * architecture.mask_register
        self.vectors = self.scalars + 4 * architecture.scalar_registers
