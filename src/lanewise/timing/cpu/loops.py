"""Finds the loop that follows a mark, in the machine code."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from lanewise.cpu.engine.code import Code
from lanewise.cpu.x86.uops import Flow, Instruction, Order

_MOST_INSTRUCTIONS = 20_000


class LoopEdges(NamedTuple):
    """Addresses. A compiler may have made several versions of the loop, and the first to be entered counts."""

    heads: frozenset[int]
    exits: frozenset[int]


def loop_after(code: Code, start: int, is_inside: Callable[[int], bool]) -> LoopEdges:
    """`start` follows the mark's own instruction, so a way back to it goes round some outer loop."""
    following = _flow_graph(code, start, is_inside)
    preceding = defaultdict(list)
    for address, targets in following.items():
        for target in targets:
            preceding[target].append(address)
    loop_of: dict[int, set[int]] = {}
    for head in (target for address, targets in following.items() for target in targets if target <= address):
        if head not in loop_of:
            loop = _reached(following[head], following.__getitem__) & _reached(preceding[head], preceding.__getitem__)
            loop_of |= dict.fromkeys(loop, loop)
    heads = _reached([start], lambda address: () if address in loop_of else following[address]) & loop_of.keys()
    exits = {target for head in heads for address in loop_of[head] for target in following[address]}
    return LoopEdges(frozenset(heads), frozenset(exits.difference(*(loop_of[head] for head in heads))))


def _flow_graph(code: Code, start: int, is_inside: Callable[[int], bool]) -> dict[int, list[int]]:
    following: dict[int, list[int]] = defaultdict(list)
    pending = [start]
    while pending and len(following) < _MOST_INSTRUCTIONS:
        address = pending.pop()
        if address not in following and is_inside(address) and (block := code.at(address)):
            for instruction in block.instructions:
                following[instruction.address] = [each for each in _successors(instruction) if each != start]
            pending += following[block.instructions[-1].address]
    for target in [target for targets in following.values() for target in targets]:
        following.setdefault(target, [])
    return following


def _successors(instruction: Instruction) -> tuple[int, ...]:
    """A call is taken to return, and a string instruction is no loop of the program's."""
    after = instruction.address + instruction.size
    if instruction.flow in (Flow.RETURN, Flow.INDIRECT_JUMP) or instruction.order == Order.REFUSED:
        return ()
    if instruction.flow == Flow.JUMP:
        return (instruction.target,)
    is_branch = instruction.flow == Flow.CONDITIONAL and instruction.target != instruction.address
    return (after, instruction.target) if is_branch else (after,)


def _reached(starts: Iterable[int], neighbours: Callable[[int], Iterable[int]]) -> set[int]:
    reached, pending = set(), list(starts)
    while pending:
        if (address := pending.pop()) not in reached:
            reached.add(address)
            pending += neighbours(address)
    return reached
