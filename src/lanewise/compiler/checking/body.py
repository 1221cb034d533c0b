"""A kernel's instructions, made ready to be rewritten."""

from functools import cached_property

from lanewise.compiler.checking.plan import LOCAL, PRIVATE, UncheckableError
from lanewise.compiler.ir import Block, Flow, Function, Instruction

Place = tuple[Block, int]

# These let the optimiser assume that the mistakes that are looked for never happen.
_PROMISES = ("inbounds", "nusw", "nuw", "nsw", "exact", "nneg", "disjoint", "samesign", "noundef", "nonnull")
_PLAINER = dict.fromkeys((*_PROMISES, "volatile", "tail", "notail", "musttail"), "")
_PLAINER |= {"undef": "zeroinitializer", "poison": "zeroinitializer"}


class Body:
    def __init__(self, kernel: Function) -> None:
        self.types = kernel.types
        self.flow = Flow(kernel)
        self.blocks = self.flow.reachable
        self.signed = {each for each in kernel.instructions("nsw") if "nsw" in each.flags}  # Overflow is undefined.
        self.volatile = {each for each in kernel.instructions("volatile") if "volatile" in each.flags}
        self.parameters = kernel.parameters
        for instruction in self.instructions():
            instruction.reword(_PLAINER)
        kinds = {value.type for each in self.instructions() for value in each.operands}
        for whole in kinds | {each.subject for each in self.instructions()}:
            for kind in whole.contents():
                if kind.kind == "other" and kind.text != "metadata":
                    raise UncheckableError(f"it uses the type {kind}")

    def instructions(self) -> list[Instruction]:
        """Those that can be reached, each after those that dominate it."""
        return [instruction for block in self.blocks for instruction in block.instructions]

    def always_precedes(self, one: Instruction, other: Instruction) -> bool:
        """It may be asked only once the instructions are as they stay."""
        return precedes(self.flow, self._places[one], self._places[other])

    @cached_property
    def _places(self) -> dict[Instruction, Place]:
        return self.places()

    def places(self) -> dict[Instruction, Place]:
        return {each: (block, at) for block in self.blocks for at, each in enumerate(block.instructions)}


def precedes(flow: Flow, one: Place, other: Place) -> bool:
    """On every way to the other."""
    return one[1] <= other[1] if one[0] is other[0] else flow.dominates(one[0], other[0])


def alignment_of(access: Instruction) -> int:
    """Clang and SPIR take some narrow pointers, such as an event_t, for wide ones. Arrays pack them nonetheless."""
    return min(access.alignment, 4) if access.accessed.space in (LOCAL, PRIVATE) else access.alignment
