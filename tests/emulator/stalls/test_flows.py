"""A proof is only as good as its knowledge of what each instruction reads and writes."""

import random
import re

import pytest

from lanewise.emulator.stalls.flows import FlowReader
from lanewise.gpus.amd.si.encodings import ENCODINGS
from lanewise.gpus.amd.si.family import ARCHITECTURE, DECODER
from tests.gpus.amd.si.test_disassembly import variations


def registers_in(text, letter):
    spans = re.findall(rf"\b{letter}(?:(\d+)\b|\[(\d+):(\d+)\])", text)
    return {number for one, first, last in spans for number in range(int(one or first), int(one or last) + 1)}


@pytest.mark.thorough
def test_a_flow_has_the_vector_registers_that_the_assembly_names_and_no_others():
    chance, encodings, checked = random.Random(0), {encoding.name: encoding for encoding in ENCODINGS}, 0
    for opcode in DECODER.opcodes():
        for operation, _ in [*variations(opcode, encodings[opcode.encoding], opcode.number, chance).values()][:3]:
            flow = FlowReader(ARCHITECTURE, 256, operation).flow()
            sources = [flow.control, *(each.sources(64) for each in flow.scalar_writes + flow.vector_writes)]
            sources += [part for each in flow.transfers for part in (each.address, each.data)]
            found = {each.register for each in flow.vector_writes}
            found.update(*([*dict(each.vectors), *each.whole_vectors] for each in sources))
            if opcode.relative:
                continue
            assert found <= registers_in(operation.text, "v"), operation.text
            if operation.mnemonic.startswith("v_") and not re.search(r"_(f|t|tru)_[fiu]|div_scale", operation.mnemonic):
                assert found == registers_in(operation.text, "v"), operation.text
                checked += 1
    assert checked > 500
