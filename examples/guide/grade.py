"""Grades Mini programs that reverse 64 words: python grade.py FILE.s..."""

import sys
from pathlib import Path

import numpy as np

from lanewise import LanewiseError, mini


def grade(path):
    program, memory = mini.assemble(path.read_text(), path.name), np.arange(64, dtype=np.int32)
    if findings := mini.check(program, memory.copy(), block=64, max_instructions=100_000).findings:
        return f"{findings[0].kind} at line {findings[0].line}"
    result = mini.run(program, memory, block=64, max_instructions=100_000)
    return f"right, in {result.cycles} cycles" if memory.tolist() == list(range(63, -1, -1)) else "wrong values"


for path in map(Path, sys.argv[1:]):
    try:
        print(f"{path.name}: {grade(path)}")
    except LanewiseError as error:
        print(f"{path.name}: {error}")
