"""A kernel's instructions, made ready to be rewritten."""

from lanewise.compiler.checking.plan import LOCAL, PRIVATE, UncheckableError
from lanewise.compiler.ir import Flow, Function, Instruction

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


def alignment_of(access: Instruction) -> int:
    """Clang and SPIR take some narrow pointers, such as an event_t, for wide ones. Arrays pack them nonetheless."""
    return min(access.alignment, 4) if access.accessed.space in (LOCAL, PRIVATE) else access.alignment
