"""No opcode goes without a test of its value."""

import re
from importlib import import_module
from pathlib import Path

from lanewise.gpus.amd.si.family import DECODER
from tests.gpus.amd.si.harness import DECLARED


def test_every_opcode_is_in_the_code_of_a_test():
    for module in Path(__file__).parent.glob("test_*.py"):
        import_module(f"tests.gpus.amd.si.{module.stem}")
    tested = {word for codes in DECLARED.values() for code in codes for word in re.findall(r"\w+", code)}
    assert {opcode.name for opcode in DECODER.opcodes()} - tested == set()
