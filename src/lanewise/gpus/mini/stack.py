"""The reconvergence stack, which lives in scalar registers that no program can name.

A warp runs one path at a time: the lanes in MASK, until they reach the address in JOIN. Each entry of the stack is a
path that waits, as an address, a JOIN and a MASK. A branch whose lanes disagree pushes up to two: all of its lanes at
their reconvergence point, and on top of that the lanes that take it.
"""

from typing import NamedTuple

from lanewise.semantics.effects import (
    NEXT_ADDRESS,
    Branch,
    Effect,
    Halt,
    Jump,
    MaskChanged,
    SetScalar,
    Stop,
    ballot,
    scalar,
)
from lanewise.semantics.values import U32, U64, Bool, select

LANES = 64
NOWHERE = 1  # an address that is never reached

# Scalar registers. A mask or a pointer takes two.
MASK = 0
LIVE = 2  # the lanes that have not exited
AWAITED = 4  # those of them that a barrier waits for: all but the ones that a branch has sent straight to an exit
MEMORY = 6  # where global memory starts
JOIN = 8
DEPTH = 9
ENTRIES = 16

_ENTRY_WORDS = 4
# It cannot overflow. Waiting sides have no lane in common, and each reconvergence has fewer lanes than the one below.
SCALAR_REGISTERS = ENTRIES + 2 * LANES * _ENTRY_WORDS


class Side(NamedTuple):
    """One of the ways out of a branch."""

    address: U32
    is_exit: Bool


def _set(register: U32 | int, value: U32 | U64) -> Effect:
    return SetScalar(U32.of(register), value)


def _push(depth: U32, address: U32, join: U32, mask: U64) -> list[Effect]:
    """The entry counts only if DEPTH grows past it."""
    entry = depth * _ENTRY_WORDS + ENTRIES
    return [_set(entry, address), _set(entry + 1, join), _set(entry + 2, mask)]


def go_on() -> Effect:
    """To the next instruction, unless the path ends there. Every operation's `target` is the one that pops."""
    return Branch(U32(NEXT_ADDRESS) == scalar(U32, JOIN))


def go_to(address: U32, join: U32 | None = None) -> list[Effect]:
    return [Jump(U64(address)), Branch(address == (scalar(U32, JOIN) if join is None else join))]


def branch(condition: Bool, target: Side, following: Side, join: U32) -> list[Effect]:
    mask, outer_join, depth = scalar(U64, MASK), scalar(U32, JOIN), scalar(U32, DEPTH)
    taken = ballot(condition) & mask
    rest = mask & ~taken
    splits = (taken != 0) & (rest != 0)
    # Lanes already have an entry to wait in if the path ends at the same point, as after each round of a loop.
    joined_depth = depth + U32(splits & (join != outer_join))
    new_join = select(splits, join, outer_join)
    leaving = select(target.is_exit, taken, 0) | select(following.is_exit, rest, 0)
    return [
        *_push(depth, join, outer_join, mask),
        *_push(joined_depth, target.address, join, taken),
        _set(DEPTH, joined_depth + U32(splits & (target.address != join))),
        _set(JOIN, new_join),
        _set(MASK, select(splits, rest, mask)),
        _set(AWAITED, scalar(U64, AWAITED) & ~leaving),
        MaskChanged(),
        *go_to(select(rest == 0, target.address, following.address), new_join),
    ]


def wait_at_barrier() -> list[Effect]:
    """Lanes on the stack cannot run while their warp waits, so a barrier that needs them would wait for ever."""
    return [Stop(Halt.TRAP, scalar(U64, MASK) != scalar(U64, AWAITED)), go_on(), Stop(Halt.BARRIER, Bool(True))]


def leave() -> list[Effect]:
    others = ~scalar(U64, MASK)
    live, awaited = scalar(U64, LIVE) & others, scalar(U64, AWAITED) & others
    return [
        Stop(Halt.END, live == 0),
        _set(LIVE, live),
        _set(AWAITED, awaited),
        Branch(Bool(True)),
    ]


def pop() -> list[Effect]:
    """Resumes the path on top of the stack, or pops again if all of its lanes have exited."""
    depth, arriving = scalar(U32, DEPTH), scalar(U64, MASK)
    entry = (depth - 1) * _ENTRY_WORDS + ENTRIES
    join, waiting = scalar(U32, entry + 1), scalar(U64, entry + 2)
    # The other side of a branch has none of the arriving lanes, and a reconvergence has them all.
    nested = arriving & waiting == select(join == scalar(U32, JOIN), 0, arriving)
    mask = waiting & scalar(U64, LIVE)
    return [
        Stop(Halt.TRAP, (depth == 0) | ~nested),
        _set(DEPTH, depth - 1),
        _set(JOIN, join),
        _set(MASK, mask),
        MaskChanged(),
        Jump(U64(select(mask == 0, 0, scalar(U32, entry)))),
        Branch(mask == 0),
    ]
