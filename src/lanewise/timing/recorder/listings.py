"""A kernel's machine code, and what each instruction cost over all its launches."""

from collections.abc import Collection

from lanewise.model.counters import Counters, InstructionCounters
from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.executable import Executable
from lanewise.semantics.disassembler import spell
from lanewise.semantics.instruction import KIND_OF
from lanewise.gpus.mini import program as mini
from lanewise.model.recording import Code, Listing
from lanewise.model.sums import plus


def code_at(executable: Executable, index: int) -> Code | None:
    """Nothing, for the operations that the emulator adds to a program."""
    operation = executable.operations[index]
    where = executable.code.line_at(operation.address)
    place = (where.file, where.line) if where else ()
    if executable.architecture.NAME != "mini":
        return Code(operation.address, spell(operation), *place) if operation.size else None
    words = memoryview(executable.code.image).cast("I")[:-2]
    return Code(index, mini.spell(words, index), *place) if index < len(words) else None


class Listings:
    def __init__(self) -> None:
        # A kernel is built again for large work-groups, so it may have several executables.
        self._kernels: dict[object, dict[Executable, dict[int, InstructionCounters]]] = {}
        self._lanes: dict[object, tuple[int, Collection[str]]] = {}

    def add(self, identity: object, dispatch: Dispatch, counters: Counters, uses_lanes: Collection[str]) -> None:
        """`uses_lanes` has the kinds of instruction that count towards lane utilisation."""
        self._lanes[identity] = dispatch.lanes, uses_lanes
        builds = self._kernels.setdefault(identity, {})
        builds[dispatch.executable] = plus(builds.get(dispatch.executable, {}), counters.instructions)

    def listing(self, identity: object) -> Listing | None:
        if identity not in self._kernels:
            return None
        lanes, kinds = self._lanes[identity]
        listing = Listing(lanes)
        for executable, costs in self._kernels[identity].items():
            listing.sources |= executable.code.sources
            for index, instruction in enumerate(executable.instructions):
                if code := code_at(executable, index):
                    if index in costs:
                        listing.costs[len(listing.code)] = costs[index]
                    listing.code.append(code)
                    listing.uses_lanes.append(KIND_OF[instruction.timing] in kinds)
        return listing
