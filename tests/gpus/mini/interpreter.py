"""Mini as its manual defines it, one thread at a time: no warps, masks or timing, and nothing from Lanewise."""

import operator
from collections import defaultdict
from typing import NamedTuple


class Ending(NamedTuple):
    memory: list
    barriers: dict  # for each CTA, its shared memory at each barrier
    retired: int


def wrap(number):
    return (number + 2**31) % 2**32 - 2**31


def divide(a, b):
    if b == 0:
        return -1
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def remainder(a, b):
    return a if b == 0 else abs(a) % abs(b) * (-1 if a < 0 else 1)


ARITHMETIC = [
    *(operator.add, operator.sub, operator.mul, divide, remainder, operator.and_, operator.or_, operator.xor),
    lambda a, b: a << b % 32,
    lambda a, b: a % 2**32 >> b % 32,
    lambda a, b: a >> b % 32,
    *(min, max),
]
COMPARES = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
ZERO_BITS = {1: 0x000F0000, 2: 0xFFF0, 4: 0xFFF0, 10: 0x0F000FFF, 11: 0x0FFFFFFF, 12: 0x0FFFFFFF}
FUNCTIONS = {1: 2, 2: 13, 3: 13, 4: 6, 5: 6, 6: 2, 7: 2, 8: 16, 9: 16, 10: 1, 11: 1, 12: 1}


def is_valid(word, length):
    opcode, function, target, join = word >> 28, word >> 24 & 15, word >> 12 & 0xFFF, word & 0xFFF
    if function >= FUNCTIONS.get(opcode, 0) or word & ZERO_BITS.get(opcode, 0):
        return False
    return opcode not in (8, 9, 10) or (target < length and (opcode == 10 or join < length or join == 0xFFF))


def thread(code, r, memories):
    """At each barrier and at its exit, yields the instructions retired since the last, and whether it goes on."""
    pc = retired = 0
    while True:
        opcode, function, d, a, b, immediate, target = code[pc]
        pc, retired = pc + 1, retired + 1
        if opcode == 1:
            r[d] = wrap(immediate << 16 | r[d] & 0xFFFF) if function else immediate
        elif opcode <= 5:
            r[d] = wrap((ARITHMETIC if opcode <= 3 else COMPARES)[function](r[a], immediate if opcode % 2 else r[b]))
        elif opcode <= 7:
            memory, address = memories[function], wrap(r[a] + immediate)
            assert 0 <= address < len(memory)
            if opcode == 6:
                r[d] = memory[address]
            else:
                memory[address] = r[d]
        elif opcode <= 10:
            if opcode == 10 or (r[function] == 0) == (opcode == 8):
                pc = target
        else:
            yield retired, opcode == 11
            retired = 0


def fields(word):
    immediate = (word & 0x7FFF) - (word & 0x8000)
    return word >> 28, word >> 24 & 15, word >> 20 & 15, word >> 16 & 15, word & 15, immediate, word >> 12 & 0xFFF


def interpret(words, memory, grid, block, shared_words):
    assert all(is_valid(word, len(words)) for word in words)
    code, memory, barriers, retired = list(map(fields, words)), list(map(int, memory)), defaultdict(list), 0
    for ctaid in range(grid):
        shared = [0] * shared_words
        threads = [thread(code, [*[0] * 13, ctaid, block, tid], (memory, shared)) for tid in range(block)]
        while threads:
            turns = [(each, *next(each)) for each in threads]
            retired += sum(count for _, count, _ in turns)
            threads = [each for each, _, at_barrier in turns if at_barrier]
            if threads:
                barriers[ctaid].append(list(shared))
    return Ending(memory, dict(barriers), retired)
