"""Whether a kernel may store a buffer's address, or follow one that was stored. Few do, and the rest cost nothing."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from lanewise.compiler import Kernel, Program
from lanewise.compiler.checking.plan import Variant
from lanewise.compiler.checking.pointers import holds_address
from lanewise.compiler.ir import Function, Instruction, Module, UnreadableError
from lanewise.compiler.ir.instructions import expressions


class Habits(NamedTuple):
    stores: bool
    follows: bool


def stores_pointers(kernel: Kernel) -> bool:
    return _habits(kernel.program).stores


def is_seen_to_store_pointers(kernel: Kernel) -> bool:
    """Of the kernel alone, by its build for checking. Machine code does not show it."""
    built = stores_pointers(kernel) and kernel.program.for_checking(Variant(kernel.name, False, False, False))
    return isinstance(built, Program) and built.plan is not None and built.plan.stores_pointers


def follows_stored_pointers(kernel: Kernel) -> bool:
    return _habits(kernel.program).follows


@lru_cache(maxsize=64)
def _habits(program: Program) -> Habits:
    """A pointer leaves the sight of the IR's types only through an integer or through memory."""
    job = program.job_to_rebuild
    if job.language != "LLVM IR" or b"define " not in job.content or b"\0" in job.content:
        return Habits(True, True)
    try:
        functions = Module(job.content.decode(errors="replace")).definitions
        uses = [instruction for function in functions for instruction in _uses(function)]
        is_opaque = any(each.opcode == "call" and " asm " in each.text and not each.callee for each in uses)
        return Habits(is_opaque or any(map(_stores, uses)), is_opaque or any(map(_follows, uses)))
    except UnreadableError:  # IR that was laid out by hand
        return Habits(True, True)


def _moves_address(instruction: Instruction, *opcodes: str) -> bool:
    """Most accesses are of numbers, and need not be parsed."""
    return instruction.opcode in opcodes and instruction.text.count("ptr") > 1 and holds_address(instruction.accessed)


def _stores(instruction: Instruction) -> bool:
    casts = [instruction] if instruction.opcode == "ptrtoint" else []
    casts += expressions(instruction.text, "ptrtoint", instruction.types)
    shown = [cast.operands[0] for cast in casts]
    shown += instruction.operands[1:] if instruction.calls("printf") else []
    return _moves_address(instruction, "store") or any(holds_address(value.type) for value in shown)


def _follows(instruction: Instruction) -> bool:
    is_part = instruction.opcode in ("extractvalue", "extractelement") and holds_address(instruction.type)
    return is_part or "inttoptr " in instruction.text or _moves_address(instruction, "load")


def _uses(function: Function) -> Iterator[Instruction]:
    """Without the loads and stores of the pointer variables that are used in no other way."""
    uses = [each for each in function.instructions() if each.opcode[:1] != "#" and not each.calls("llvm.lifetime.")]
    whole = {each for each in uses if _moves_address(each, "load", "store") and each.accessed.kind == "pointer"}
    plain = {each.name for each in function.instructions("= alloca ptr") if holds_address(each.subject)}
    for each in uses if plain else ():
        plain.difference_update(each.references[:-1] if each in whole else each.references)
    return (each for each in uses if each not in whole or each.address.text not in plain)
