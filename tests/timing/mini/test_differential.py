"""Whatever the core's shape, it computes what an interpreter of single threads does."""

from collections import defaultdict
from random import Random

import numpy as np
import pytest

from examples.mini.corpus import CORPUS
from lanewise import mini
from tests.gpus.mini import random_programs
from tests.gpus.mini.interpreter import interpret


def random_core(random, block, warp_size):
    return {
        "warp_size": warp_size,
        "warps": -(-block // warp_size) * random.randint(1, 3) + random.randint(0, 1),
        "scheduler": random.choice(["round_robin", "oldest_first", "greedy"]),
        "banks": random.choice([1, 3, 8, 32]),
        "line_words": random.choice([1, 4, 32]),
        "memory_bandwidth": random.choice([1, 5, 64]),
        "memory_latency": random.choice([1, 30, 3000]),
        **{f"{unit}_latency": random.randint(1, 9) for unit in ("alu", "multiply", "branch", "shared")},
    }


def compare(program, given, grid, block, shared_words, cores):
    expected = interpret(program.words, given, grid, block, shared_words)
    for core in cores:
        memory, barriers = np.array(given, np.int32), defaultdict(list)
        result = mini.run(
            program,
            memory,
            grid=grid,
            block=block,
            shared_words=shared_words,
            on_barrier=lambda cta, shared, barriers=barriers: barriers[cta].append(shared.tolist()),
            **core,
        )
        assert memory.tolist() == expected.memory, core
        assert barriers == expected.barriers, core
        assert result.lane_instructions == expected.retired, core
        assert sum(result.slots.values()) == result.issue_slots == result.cycles, core
        assert result.slots["issued"] == result.wavefront_instructions, core
    return expected


@pytest.mark.parametrize("name", CORPUS)
def test_the_corpus(name):
    example, random = CORPUS[name](), Random(name)
    cores = [random_core(random, example.block, size) for size in (1, 3, 8, 13, 32, 33, 63, 64)]
    ending = compare(example.program, example.memory(), example.grid, example.block, 1056, cores)
    assert ending.memory[example.given.size :] == example.expected.ravel().tolist()


@pytest.mark.parametrize("seed", range(64))
def test_random_programs(seed):
    random = Random(seed)
    grid, block = random.randint(1, 3), random.choice([1, 7, 20, 64, 70])
    program = random_programs.structured(random, block) if seed % 3 else random_programs.tangled(random)
    cores = [random_core(random, block, size) for size in (seed % 64 + 1, random.choice([2, 4, 64]))]
    compare(program, random_programs.memory(random, grid * block), grid, block, 2 * block, cores)


@pytest.mark.parametrize("mnemonic", random_programs.COMPUTING)
def test_arithmetic_at_its_edges(mnemonic):
    edges = [0, 1, -1, 7, -7, 2, 32, 33, 32767, -32768, 2**31 - 1, -(2**31)]
    lines = ["ld r1, [ctaid]", "ld r2, [tid]", "mul r3, ctaid, 12", "add r3, r3, tid"]
    for place, second in enumerate(["r2", *edges[:10]]):
        lines += [f"{mnemonic} r4, r1, {second}", f"st r4, [r3+{12 + 144 * place}]"]
    program = mini.assemble("\n".join([*lines, "exit"]))
    compare(program, edges + [0] * 144 * 11, 12, 12, 0, [{}])


def test_the_deepest_stack():
    """Each level parks one lane on the taken side, and has a reconvergence point of its own."""
    down = [f"seq r1, tid, {lane}\nbnz r1, side{lane}" for lane in range(63)]
    up = [f"jmp join{lane}\nside{lane}: li r2, {lane}\njoin{lane}: add r2, r2, 100" for lane in reversed(range(63))]
    program = mini.assemble("\n".join([*down, *up, "st r2, [tid]", "exit"]))
    compare(program, [0] * 128, 1, 128, 0, [{"warp_size": 64}])
