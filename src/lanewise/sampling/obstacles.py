"""Which launches must be timed in full."""

from lanewise.emulator.dispatch import Dispatch
from lanewise.semantics.instruction import Instruction, Timing


def obstacle_to_sampling(dispatch: Dispatch) -> str:
    """The reason, or nothing."""
    if dispatch.observers:
        return "a plugin looks at every instruction"
    if any(instruction.timing is Timing.CLOCK for instruction in dispatch.instructions):
        return "the kernel reads the clock"
    operations = dispatch.executable.operations
    loops = [(it.target, it.address) for it in operations if it.target is not None and it.target <= it.address]
    calls = any(facts.jumps_anywhere for facts in dispatch.executable.facts)
    for instruction in filter(_can_poll, dispatch.instructions):
        if (calls and loops) or any(first <= instruction.address <= last for first, last in loops):
            return "a loop reads an atomic's result or volatile memory, so the work that it does may depend on timing"
    return ""


def _can_poll(instruction: Instruction) -> bool:
    return instruction.returns and (instruction.coherent or instruction.timing in (Timing.ATOMIC, Timing.LOCAL_ATOMIC))
