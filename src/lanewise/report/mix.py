"""The report of `run`: which instructions ran, and on which lines."""

from itertools import islice

from lanewise.gpus import words_of
from lanewise.machines import Machine
from lanewise.model.result import Result
from lanewise.report.phrases import paragraphs, percent, place, printable, scaled, table

_OPCODES_SHOWN = 8
_LINES_SHOWN = 5
_KINDS = {"vector_alu": "vector ALU", "scalar_alu": "scalar ALU", "other": "waits, barriers and others"}
_KINDS["local_memory"] = "{local} memory"


def mix_report(result: Result, machine: Machine) -> str:
    total, words = result.wavefront_instructions, words_of(machine.gpu.family, result.dialect)
    lanes = (
        "" if result.lane_utilization is None else f", with {percent(result.lane_utilization)} of vector lanes active"
    )
    heading = (
        f"{result.kernel}: {total:,} {words.wavefront} instructions{lanes}, "
        f"emulated in {scaled(result.host_seconds, 's')}."
    )
    if not total:
        return heading
    kinds = [
        (words.filled(_KINDS.get(kind, kind.replace("_", " "))), f"{count:,}", percent(count, total))
        for kind, count in result.mix.items()
        if count
    ]
    opcodes = [
        (name, f"{count:,}", percent(count, total)) for name, count in islice(result.opcodes.items(), _OPCODES_SHOWN)
    ]
    lines = [
        (place(line), percent(line.wavefront_instructions, total), printable(line.source))
        for line in result.lines[:_LINES_SHOWN]
    ]
    sections = [
        [heading],
        ["Instruction mix", *table(kinds, "<>>")],
        ["Most frequent instructions", *table(opcodes, "<>>")],
        ["Lines with the most instructions", *table(lines, "<><")],
    ]
    return paragraphs(sections)
