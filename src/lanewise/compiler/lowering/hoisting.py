"""LLVM's pass structurizecfg hoists an instruction that costs nothing out of an `else`, if only a phi waits for it.

Unless the branch is a plain if-else, it then gives the hoisted value to other paths too. Such instructions appear
late, as the back end prepares its IR, so they are looked for and pinned just before that pass.
"""

import re
from collections import defaultdict
from itertools import count

from lanewise.compiler.ir import DEFINITION, NAME, split

_VALUE = re.compile(f"%{NAME}")
_LABEL = re.compile(rf"^({NAME}):.*\n", re.MULTILINE)
_TARGET = re.compile(f"label (%{NAME})")
_DEFINED = re.compile(rf"^  (%{NAME}) = (?:tail )?(\w+) (.*)$", re.MULTILINE)
_PHI = re.compile(rf"^  %{NAME} = phi (?:(?:fast|nnan|ninf|nsz|arcp|contract|afn|reassoc) )*(.*?) \[ .*$", re.MULTILINE)
_NEVER_FREE = re.compile(r"phi|load|atomicrmw|cmpxchg|[if]cmp|select|f?(add|sub|mul)|and|x?or|shl|[al]shr")


def module_of(stopped: str) -> str:
    """From what clang writes when it is stopped: YAML, whose first document is the IR."""
    return re.sub(r"^  ", "", stopped.partition("\n")[2].partition("\n...\n")[0], flags=re.MULTILINE)


def with_pinned_values(module: str) -> str:
    """The phi gets a copy instead. A copy stays, because its operand is made in its own block."""
    return DEFINITION.sub(lambda function: f"{function['header']}{{\n{_pinned(function['body'])}}}", module)


def _pinned(body: str) -> str:
    entry, *parts = _LABEL.split(body)
    blocks = {"": entry} | {f"%{label}": text for label, text in zip(parts[::2], parts[1::2], strict=True)}
    successors = {label: _TARGET.findall(text) for label, text in blocks.items()}
    predecessors = defaultdict(list)
    for label, targets in successors.items():
        for target in targets:
            predecessors[target].append(label)

    def is_exposed(label: str, join: str) -> bool:
        others = [other for source in predecessors[label] for other in successors[source] if other not in (label, join)]
        is_plain = len(predecessors[label]) == len(others) == 1 and sorted(predecessors[join]) == sorted(
            [label, *others]
        )
        return bool(others) and not (is_plain and successors[others[0]] == [join])

    numbers = count()
    for label, targets in successors.items():
        if len(targets) != 1 or not is_exposed(label, join := targets[0]):
            continue
        made = {name: (opcode, set(_VALUE.findall(rest))) for name, opcode, rest in _DEFINED.findall(blocks[label])}
        free = {
            name
            for name, (opcode, used) in made.items()
            if not _NEVER_FREE.fullmatch(opcode) and not used & made.keys()
        }
        copies = []
        for phi in _PHI.finditer(blocks[join]) if free else ():
            for value, source in (split(pair) for pair in re.findall(rf"\[ (%{NAME}, %{NAME}) \]", phi[0])):
                if source == label and value in free:
                    copies.append(f"  {(copy := f'%lanewise.pinned{next(numbers)}')} = freeze {phi[1]} {value}\n")
                    changed = phi[0].replace(f"[ {value}, {label} ]", f"[ {copy}, {label} ]")
                    blocks[join] = blocks[join].replace(phi[0], changed)
        start, branch, end = blocks[label].rpartition("  br label ")
        blocks[label] = "".join([start, *copies, branch, end])
    if not next(numbers):
        return body
    return "".join(f"{label[1:]}:\n" * bool(label) + text for label, text in blocks.items())
