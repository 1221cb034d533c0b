"""Gives the builder's values their registers, and writes its steps as assembly text."""

from collections import Counter, deque
from dataclasses import dataclass, field

from lanewise.gpus.mini.encoding import PRELOADED, REGISTERS
from lanewise.model.errors import BuildError


@dataclass(eq=False)
class Temporary:
    register: str = ""  # if it is a preloaded one


@dataclass
class Step:
    """An instruction, with a result if it has one. Without a mnemonic it is a label."""

    mnemonic: str
    result: Temporary | None = None
    operands: list[Temporary | int | str] = field(default_factory=list)

    @property
    def temporaries(self) -> list[Temporary]:
        return [each for each in (self.result, *self.operands) if isinstance(each, Temporary)]


_ACCESSES = ("ld", "lds", "st", "sts")


def assembly(steps: list[Step], name: str) -> str:
    steps = _merged(steps)
    ends = _last_needed(steps)
    free = deque(f"r{number}" for number in range(REGISTERS) if number not in PRELOADED.values())
    registers: dict[Temporary, str] = {}
    lines = []
    for place, step in enumerate(steps):
        # The register that has been free for longest is the least likely to stall in the scoreboard.
        free += [registers[each] for each in ends[place] if each in registers]
        if step.result is not None and not step.result.register and step.result not in registers:
            if not free:
                raise BuildError(
                    f"{name}: needs more than {REGISTERS - len(PRELOADED)} values at once, after {place} instructions. "
                    "Compute some of them later, or keep them in memory."
                )
            registers[step.result] = free[0]
            free.rotate(-1)
            if step.result not in ends[place]:
                free.pop()
        operands = [
            each.register or registers[each] if isinstance(each, Temporary) else str(each)
            for each in (step.result, *step.operands)
            if each is not None
        ]
        if step.mnemonic in _ACCESSES:
            operands[1:] = [f"[{operands[1]}{int(operands[2]):+}]".replace("+0]", "]")]
        lines.append(f"    {step.mnemonic} {', '.join(operands)}".rstrip() if step.mnemonic else f"{operands[0]}:")
    return "\n".join(lines) + "\n"


def _merged(steps: list[Step]) -> list[Step]:
    """Joins an instruction with the one after it, if that only copies its result or adds it to an address."""
    mentions = Counter(each for step in steps for each in step.temporaries)
    merged: list[Step] = []
    for step in steps:
        before = merged[-1] if merged else Step("")
        passed = before.result
        if passed is not None and not passed.register and mentions[passed] == 2:
            if step.mnemonic == "mov" and step.operands == [passed]:
                merged[-1] = Step(before.mnemonic, step.result, before.operands)
                continue
            adds_constant = before.mnemonic == "add" and isinstance(before.operands[1], int)
            if adds_constant and step.mnemonic in _ACCESSES and step.operands[-2:] == [passed, 0]:
                merged[-1] = Step(step.mnemonic, step.result, step.operands[:-2] + before.operands)
                continue
        merged.append(step)
    return merged


def _last_needed(steps: list[Step]) -> list[list[Temporary]]:
    """For each step, what is not needed after it. What a loop uses from outside is needed until its jump back."""
    first: dict[Temporary, int] = {}
    last: dict[Temporary, int] = {}
    labels: dict[object, int] = {}
    for place, step in enumerate(steps):
        for each in step.temporaries:
            first.setdefault(each, place)
            last[each] = place
        if not step.mnemonic:
            labels[step.operands[0]] = place
        elif step.mnemonic == "jmp" and (top := labels.get(step.operands[0])) is not None:
            last |= {each: place for each in last if first[each] < top < last[each]}
    ends: list[list[Temporary]] = [[] for _ in steps]
    for each, place in last.items():
        ends[place].append(each)
    return ends
