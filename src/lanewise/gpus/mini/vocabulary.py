"""Mini speaks in the words of GPU courses, and counts in words and instructions instead of bytes."""

from collections.abc import Collection, Mapping
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from lanewise.gpus.mini import stack
from lanewise.gpus.mini.fields import WORD_BYTES
from lanewise.gpus.vocabulary import Trap, Vocabulary, WildAccess, lanes_named
from lanewise.model.launch import Item, Size
from lanewise.semantics.instruction import KINDS, Timing
from lanewise.semantics.operation import Operation

CAUSES = {
    "issued": ("issued", "an instruction issued"),
    "simd_busy": ("arithmetic", "the scoreboard waits for an arithmetic result"),
    "vector_memory": ("global memory", "the scoreboard waits for global memory"),
    "local_memory": ("shared memory", "the scoreboard waits for shared memory"),
    "vector_memory_busy": ("memory pipe", "an access is ready, but the pipe is still moving lines"),
    "local_memory_busy": ("replays", "an access is ready, but the banks are replaying a conflict"),
    "branch": ("branch", "resolving a branch, or refilling the pipeline on another path"),
    "fetch": ("fetch", "fetching and decoding a new warp's first instruction"),
    "barrier": ("barrier", "waiting at a barrier for the rest of the CTA"),
    "dispatch": ("dispatch", "no warp: the next CTA starts in the following cycle"),
    "no_wavefront": ("no warp", "no warp, and no CTA left to start"),
}


class MiniVocabulary(Vocabulary):
    core = "Mini"
    item = "thread"
    wavefront = "warp"
    group = "CTA"
    compute_unit = "the SM"
    local = "shared"
    lines = "memory lines"
    simds_are = "the issue stage is"
    vector_memory_unit = "the memory pipe"
    way_to_wait = ""
    cause_forms = CAUSES
    limiter_forms: ClassVar[Mapping[str, str]] = {
        "wavefronts": "the warp slots are full",
        "local_memory": "shared memory runs out",
    }
    resource_forms: ClassVar[Mapping[str, str]] = {
        "simd": "issue stage",
        "local_memory": "shared memory banks",
        "vector_memory": "memory pipe",
    }
    lane_kinds = KINDS  # all, as there is no scalar unit
    is_pipelined = True
    has_nominal_clock = True
    code_unit = WORD_BYTES
    code_base = 10

    def unit_name(self, number: int) -> str:
        return "SM"

    def item_name(self, who: Item) -> str:
        return f"thread {who.global_id[0]}"

    def group_name(self, group_id: Size) -> str:
        return f"CTA {group_id[0]}"

    def item_in_group(self, who: Item) -> str:
        return f"{self.item_name(who)}, which is tid {who.local_id[0]} of {self.group_name(who.group_id)}"

    def items_named(self, lanes: int, ends: Collection[Item]) -> str:
        return lanes_named(lanes)

    def buffer_name(self, parameter: str) -> str:
        return "global memory"

    def amount(self, size: int) -> str:
        return f"{size // WORD_BYTES} word{'s' * (size != WORD_BYTES)}"

    def offset(self, offset: int, memory: str) -> str:
        return f"address {offset // WORD_BYTES} of {memory}"

    def barrier(self, is_local: bool) -> str:
        return "barrier"

    def about(self, kernel: str, sentence: str) -> str:
        return sentence

    def assembly(self, operation: Operation) -> str:
        return operation.text

    def instruction(self, operation: Operation, source: str) -> tuple[str, str]:
        text = operation.text if operation.exact else "(no instruction)"
        return "" if source == text else source, f"pc {operation.address // WORD_BYTES}: {text}"

    def stopped(self, number: int, group_id: Size) -> str:
        return f"{self.group_name(group_id)}, warp {number}"

    def wild_access(self, access: WildAccess) -> str:
        warp, lane = divmod(access.item, access.lanes)
        verb = "loads from" if access.action == "read" else "stores to"
        option = "--shared-words" if access.is_local else "--memory-words"
        return (
            f"{self.stopped(warp, access.who.group_id)}, lane {lane} (tid {access.item}) {verb} "
            f"{access.where.removeprefix('at ')}. Correct the address{f', or raise {option}' * access.is_past_the_end}."
        )

    def trap(self, who: str, operation: Operation, scalars: NDArray[np.uint32]) -> Trap:
        masks = scalars.view(np.uint64)
        active, awaited = int(masks[stack.MASK // 2]), int(masks[stack.AWAITED // 2])
        if operation.timing is not Timing.BARRIER:
            return super().trap(f"{who}, {lanes_named(active)}", operation, scalars)
        sentence = (
            f"this barrier cannot complete. In {who}, it is reached by {lanes_named(active)} without "
            f"{lanes_named(awaited & ~active)}, and no other path can run while the warp waits. "
            "Move the barrier past the point where the paths reconverge."
        )
        return Trap("deadlock", "divergence", sentence)
