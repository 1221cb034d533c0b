"""A process's code as blocks: for timing to read, and for the native hooks to count and trace."""

import ctypes
from array import array
from collections.abc import Container, Iterator
from functools import lru_cache

from lanewise.cpu.engine.hooks import BUCKETS, ENTRY, access_key, bucket_of
from lanewise.cpu.engine.hosted import is_hosted
from lanewise.cpu.engine.library import register_number
from lanewise.cpu.engine.memory import WRITE, AddressSpace, host_address, zeros
from lanewise.cpu.engine.stops import Stop
from lanewise.cpu.kinds import Cpu
from lanewise.cpu.x86.decoder import LONGEST, UNTIMED, address_terms, decode
from lanewise.cpu.x86.uops import Block, Instruction, Kind, Order

_LOOK_AHEAD = 64  # bytes, for a block that has not run
_STARTS_BLOCK = (Order.LOCKED, Order.PAUSE, Order.SERVED, Order.REFUSED)
_NOT_FOR_UNICORN = (Order.SERVED, Order.REFUSED)
_BEFORE = {Order.LOCKED: Stop.ORDERED, Order.SERVED: Stop.ORDERED, Order.PAUSE: Stop.PAUSE}
_BLANK = dict.fromkeys(ENTRY, 0)
_NEXT, _ADDRESS, _SPAN, _NUMBER = map(ENTRY.index, ("next", "address", "span", "number"))


@lru_cache(maxsize=1 << 14)  # a forked process, or the same program again, finds its blocks here
def _instructions(cpu: Cpu, code: bytes, address: int, span: int, thumb: bool, timed: bool) -> tuple[Instruction, ...]:
    """Those that start within the span, up to a branch or an instruction that has to start a block."""
    found: list[Instruction] = []
    for instruction in decode(cpu, code, address, timed) if cpu.family == "x86" else _untimed(code, address, thumb):
        if instruction.address >= address + span or (found and instruction.order in _STARTS_BLOCK):
            break
        found.append(instruction)
        if instruction.flow or instruction.order in (*_NOT_FOR_UNICORN, Order.SYSTEM_CALL):
            break
    return tuple(found)


def _untimed(code: bytes, address: int, thumb: bool) -> Iterator[Instruction]:
    """ARM and MIPS instructions are only counted."""
    done = 0
    while done + 1 < len(code):
        size = 2 if thumb and code[done + 1] < 0xE8 else 4
        yield Instruction(address + done, size, "", UNTIMED)
        done += size


def _access_keys(instructions: tuple[Instruction, ...]) -> list[int]:
    return [
        access_key(instruction.address, uop.kind == Kind.STORE)
        for instruction in instructions
        for uop in instruction.uops
        if uop.size
    ]


def _prefetches(instruction: Instruction) -> bool:
    return instruction.uops[0].kind == Kind.PREFETCH


def _prefetch_fields(instruction: Instruction, cpu: Cpu) -> dict[str, int]:
    factors, constant = address_terms(instruction)
    fields = {"prefetches": 1, "displacement": constant % 2**64}
    for term, (name, factor) in zip(("base", "index"), factors.items(), strict=False):
        fields |= {term: register_number(cpu.family, name), f"{term}_factor": factor}
    return fields


class Code:
    def __init__(self, cpu: Cpu, space: AddressSpace) -> None:
        self.blocks: list[Block] = []  # by number. Those of an untraced run lack their µops.
        self.generation = 0  # changes when an address may have come to hold other code
        self.buckets = zeros(8 * BUCKETS).cast("Q")
        self._cpu, self._space = cpu, space
        self._known: dict[tuple[int, bytes, bool], Block] = {}
        self._ahead: dict[int, Block | None] = {}
        self._chains: dict[int, list[array[int]]] = {}

    def at(self, address: int) -> Block | None:
        """What a wrong path would fetch, if the address is executable."""
        if address not in self._ahead:
            if not (code := self._space.fetch(address, _LOOK_AHEAD + LONGEST)):
                return None
            self._ahead[address] = self._block(
                _instructions(self._cpu, code, address, _LOOK_AHEAD, False, True), code, True
            )
        return self._ahead[address]

    def first(self, block: Block, count: int) -> Block:
        return self._block(block.instructions[:count], self._space.read(block.address, block.size, 0), True)

    def instruction_after(self, address: int, count: int) -> int | None:
        """Where straight code from the address has got to after so many instructions, unless it branches first."""
        while (block := self.at(address)) and count >= len(block.instructions):
            if block.instructions[-1].flow:
                return None
            address, count = address + block.size, count - len(block.instructions)
        return block.instructions[count].address if block else None

    def of_entry(self, entry: int) -> Block:
        return self.blocks[ctypes.c_uint64.from_address(entry + 8 * _NUMBER).value]

    def has_entry(self, address: int, span: int) -> bool:
        return any((e[_ADDRESS], e[_SPAN]) == (address, span) for e in self._chains.get(bucket_of(address), ()))

    def enter(self, address: int, span: int, thumb: bool, cuts: Container[int], traced: bool) -> Block:
        """Tells the hooks of the first block in a span of executable code."""
        code = self._space.fetch(address, span + LONGEST)
        instructions = _instructions(self._cpu, code, address, span, thumb, traced)
        starts = (n for n, each in enumerate(instructions) if each.address in cuts or (traced and _prefetches(each)))
        count = next(filter(None, starts), len(instructions))
        block, order = self._block(instructions[:count], code, traced), instructions[0].order
        region = self._space.region_at(address)
        assert region is not None
        watched = region.data[address - region.start :][
            : block.size if region.shared or region.protection & WRITE else 0
        ]
        fields = {
            "address": address,
            "span": span,
            "size": block.size,
            "instructions": count,
            "number": block.number,
            "accesses": block.accesses,
            "before": _BEFORE.get(order, 0),
            "served": order in _NOT_FOR_UNICORN and not is_hosted(instructions[0]),
            "checked": len(watched),
            "host": host_address(watched) if watched else 0,
            **(_prefetch_fields(instructions[0], self._cpu) if _prefetches(instructions[0]) else {}),
        }
        entry = array(
            "Q", [*(_BLANK | fields).values(), *(_access_keys(block.instructions) if traced else ()), 2**64 - 1]
        )
        if watched:
            copy_at = 8 * len(entry)
            entry.frombytes(bytes(watched) + bytes(-len(watched) % 8))
            entry[ENTRY.index("original")] = entry.buffer_info()[0] + copy_at
        others = [e for e in self._chains.get(bucket_of(address), ()) if (e[_ADDRESS], e[_SPAN]) != (address, span)]
        self._link(bucket_of(address), [entry, *others])
        return block

    def forget(self, start: int, end: int) -> None:
        self.changed()
        for bucket, chain in list(self._chains.items()):
            kept = [e for e in chain if e[_ADDRESS] >= end or e[_ADDRESS] + e[_SPAN] <= start]
            if len(kept) < len(chain):
                self._link(bucket, kept)

    def changed(self) -> None:
        self.generation += 1
        self._ahead.clear()

    def _block(self, instructions: tuple[Instruction, ...], code: bytes, timed: bool) -> Block:
        address = instructions[0].address
        size = instructions[-1].address + instructions[-1].size - address
        key = address, code[:size], timed
        if key not in self._known:
            self._known[key] = Block(len(self.blocks), address, size, instructions, len(_access_keys(instructions)))
            self.blocks.append(self._known[key])
        return self._known[key]

    def _link(self, bucket: int, chain: "list[array[int]]") -> None:
        following = 0
        for entry in reversed(chain):
            entry[_NEXT], following = following, entry.buffer_info()[0]
        self._chains[bucket], self.buckets[bucket] = chain, following
