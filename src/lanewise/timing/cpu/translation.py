"""Turns the blocks of a process's code into steps, and says where its addresses are in the memory system."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from weakref import WeakKeyDictionary

from lanewise.cpu.engine.symbols import file_name, locate
from lanewise.cpu.linux.image import Image
from lanewise.cpu.x86 import uops
from lanewise.cpu.x86.uops import Block, Instruction, Order, Uop
from lanewise.model.errors import InputError
from lanewise.timing.cpu.loops import LoopEdges, loop_after
from lanewise.timing.cpu.steps import GPU_ADDRESSES_END, NEVER_READ, NEVER_WRITTEN, Function, Program, Step

_SPACES = 4096  # that are told apart
# The low part keeps the same address of two processes out of one cache set, as physical pages would.
_SPACE_STRIDE = GPU_ADDRESSES_END + 0x1D000


class Functions:
    """The accounts of all functions, which outlive their processes."""

    def __init__(self) -> None:
        self.by_place: dict[tuple[str, str], Function] = defaultdict(Function)

    def named(self) -> Iterator[tuple[str, str, Function]]:
        """Each one's name, which no other has, and its file."""
        taken: set[str] = set()
        for (symbol, path), function in self.by_place.items():
            file = file_name(path)
            name = symbol or f"no symbol ({file})"
            if name in taken:
                name = f"{name} ({len(taken)}, {file})"
            taken.add(name)
            yield name, file, function


class Translator:
    def __init__(self, image: Image, functions: Functions) -> None:
        if image.abi.cpu.family != "x86":
            raise InputError(f"Only x86 programs can be timed, and this is {image.abi.cpu.name}. Use `lanewise run`.")
        self.code, self.space = image.processor.code, image.space
        self.program = Program((1 + image.id % _SPACES) * _SPACE_STRIDE, self._translate, self._find)
        self.account_of: Callable[[int], Function] | None = None  # for each instruction, in the place of its function
        self.link_cycles = 0  # unless 0, its atomics on the GPU's addresses cross a link, and take so long
        self._functions = functions
        self._generation = self.code.generation
        self._firsts: dict[int, list[Step]] = defaultdict(list)  # of each instruction, in the blocks that have it
        self._watchers: dict[int, int] = defaultdict(int)
        self._loops: dict[int, LoopEdges] = {}

    def refresh(self) -> None:
        if self._generation != self.code.generation:
            self._generation = self.code.generation
            self.program.forget_addresses()
            self._loops.clear()

    def function_at(self, address: int) -> Function:
        place = locate(self.space, address)
        return self._functions.by_place[place.function or place.unnamed, place.path]

    def loop_after(self, address: int) -> LoopEdges:
        if address not in self._loops:
            function = self.function_at(address)
            self._loops[address] = loop_after(self.code, address, lambda each: self.function_at(each) is function)
        return self._loops[address]

    def watch(self, addresses: frozenset[int], change: int) -> None:
        """Adds or takes away a watcher of these instructions' commits."""
        for address in addresses:
            self._watchers[address] += change
            for step in self._firsts[address]:
                step.is_watched = self._watchers[address] > 0

    def _find(self, address: int) -> Step | None:
        block = self.code.at(address) if address >= 0 else None
        return self.program.block(block.number) if block else None

    def _translate(self, number: int) -> Step:
        steps = list(self._steps(self.code.blocks[number]))
        for step, following in pairwise(steps):
            step.next = following
        blocks = self.program.blocks
        blocks += [None] * (number + 1 - len(blocks))
        blocks[number] = steps[0]
        return steps[0]

    def _steps(self, block: Block) -> Iterator[Step]:
        function = self.function_at(block.address)
        for instruction in block.instructions:
            function = self.account_of(instruction.address) if self.account_of else function
            steps = [_step(function, instruction, uop) for uop in instruction.uops]
            first, last = steps[0], steps[-1]
            first.bytes, first.is_fence = instruction.size, instruction.order in (Order.FENCE, Order.LOCKED)
            first.is_watched = bool(self._watchers.get(instruction.address))
            last.instructions, last.x87_pops = 1, instruction.x87_pops
            last.flow, last.target = instruction.flow, instruction.target
            self._firsts[instruction.address].append(first)
            yield from steps


def _step(function: Function, instruction: Instruction, uop: Uop) -> Step:
    step = Step(function, instruction.address, instruction.address + instruction.size, uop.kind)
    step.size, step.is_locked = uop.size, instruction.order == Order.LOCKED
    sources, results, (step.integers, step.x87s, step.xmms) = _registers(uop)
    step.source_a, step.source_b, step.source_c, step.source_d = sources
    step.result_a, step.result_b, step.result_c = results
    return step


@cache
def _registers(uop: Uop) -> tuple[tuple[int, ...], tuple[int, ...], tuple[int, int, int]]:
    """Flags share the physical register of an integer result, if there is one."""
    flags = sum(register in (uops.CARRY, uops.FLAGS) for register in uop.writes)
    integers = sum(register < uops.FIRST_X87 for register in uop.writes) - flags
    xmms = sum(register >= uops.FIRST_XMM for register in uop.writes)
    return (
        uop.reads + (NEVER_WRITTEN,) * (uops.MOST_READS - len(uop.reads)),
        uop.writes + (NEVER_READ,) * (uops.MOST_WRITES - len(uop.writes)),
        (integers or min(flags, 1), len(uop.writes) - flags - integers - xmms, xmms),
    )


class Spaces:
    """Processes never share lines with each other, but a range of one can be the GPU's."""

    def __init__(self) -> None:
        self.functions = Functions()
        self._translators: WeakKeyDictionary[Image, Translator] = WeakKeyDictionary()
        self._shared: dict[int, dict[int, tuple[int, int]]] = defaultdict(dict)

    def translator(self, image: Image) -> Translator:
        if (translator := self._translators.get(image)) is None:
            translator = self._translators[image] = Translator(image, self.functions)
            self._apply(image.id)
        return translator

    def share(self, image_id: int, address: int, size: int, gpu_address: int) -> None:
        """A size of 0 ends the sharing of the range that starts at `address`."""
        self._shared[image_id][address] = address + size, gpu_address - address
        if not size:
            del self._shared[image_id][address]
        self._apply(image_id)

    def take_sharers(self) -> set[Image]:
        """Those that have read or written a shared range since the last call."""
        sharers = {image for image, translator in self._translators.items() if translator.program.has_used_shared}
        for image in sharers:
            self._translators[image].program.has_used_shared = False
        return sharers

    def _apply(self, image_id: int) -> None:
        for image, translator in self._translators.items():
            if image.id == image_id and image_id in self._shared:
                ranges = sorted(self._shared[image_id].items())
                translator.program.share([word for start, rest in ranges for word in (start, *rest)])
