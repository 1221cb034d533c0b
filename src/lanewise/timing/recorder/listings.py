"""A kernel's machine code, and what each instruction cost over all its launches."""

from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.executable import Executable
from lanewise.model.counters import Counters, InstructionCounters
from lanewise.model.recording import Code, Listing
from lanewise.model.sums import plus
from lanewise.semantics.instruction import KIND_OF
from lanewise.semantics.operation import is_listed


def code_at(executable: Executable, index: int) -> Code | None:
    """Nothing, for the operations that the emulator adds to a program."""
    operation = executable.operations[index]
    where, words = executable.code.line_at(operation.address), executable.words
    if not is_listed(operation):
        return None
    return Code(
        operation.address // words.code_unit, words.assembly(operation), *(where.file, where.line) if where else ()
    )


class Listings:
    def __init__(self) -> None:
        # A kernel is built again for large work-groups, so it may have several executables.
        self._kernels: dict[object, dict[Executable, dict[int, InstructionCounters]]] = {}

    def add(self, identity: object, dispatch: Dispatch, counters: Counters) -> None:
        builds = self._kernels.setdefault(identity, {})
        builds[dispatch.executable] = plus(builds.get(dispatch.executable, {}), counters.instructions)

    def listing(self, identity: object) -> Listing | None:
        if identity not in self._kernels:
            return None
        listing = Listing(next(iter(self._kernels[identity])).architecture.wavefront_size)
        for executable, costs in self._kernels[identity].items():
            listing.sources |= executable.code.sources
            for index, instruction in enumerate(executable.instructions):
                if code := code_at(executable, index):
                    if index in costs:
                        listing.costs[len(listing.code)] = costs[index]
                    listing.code.append(code)
                    listing.uses_lanes.append(KIND_OF[instruction.timing] in executable.words.lane_kinds)
        return listing
