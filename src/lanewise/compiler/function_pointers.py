"""Pointers to functions that mean the same in every build of a program.

One kernel may store such a pointer, or construct an object with virtual functions, for another to use. But each kernel
is loaded at an address of its own, and each build lays out its code differently. So a pointer is a function's number.
"""

import re
from collections.abc import Iterator
from itertools import count

from lanewise.compiler.edits import is_kernel
from lanewise.compiler.ir import Function, Instruction, Module, Value
from lanewise.compiler.ir.tokens import NAME
from lanewise.gpus.target import Target

_STEP_BITS = 4  # A pointer to a member function uses the lowest bit.
_TABLE = "@lanewise.functions"
_UNCALLED = re.compile(rf"(?<= )(?>@{NAME})(?!\()")


def addresses_taken(text: str, module: Module) -> list[str]:
    """Of functions."""
    return [name for name in _UNCALLED.findall(text) if name in module.functions]


def number_functions(module: Module, target: Target) -> dict[int, Function]:
    """Those whose address is taken, by the value that now stands for it."""
    variables = [each for each in module.globals.values() if not each.symbol.startswith("llvm.")]
    texts = (*(each.text for each in variables), *(each.body for each in module.definitions))
    named = {name for text in texts for name in addresses_taken(text, module)}
    taken = [module.functions[name] for name in sorted(named) if not is_kernel(module.functions[name], target)]
    numbered = {number << _STEP_BITS: each for number, each in enumerate(taken, 1)}
    constants = {each.name: f"inttoptr (i64 {value} to ptr)" for value, each in numbered.items()}
    for statement in (*variables, *module.instructions("@")) if taken else ():
        statement.edit(_UNCALLED.sub(lambda found: constants.get(found[0], found[0]), statement.text))
    # The C++ library's stand-ins for pure and deleted virtual functions do not exist on the device.
    return {value: each for value, each in numbered.items() if not each.symbol.startswith("__cxa_")}


def indirect_calls(module: Module) -> Iterator[Function]:
    """The functions that may have one."""
    return (each for each in module.definitions if re.search(rf"call [^@\n]*%{NAME}\(", each.body))


def pointer_called(call: Instruction) -> Value | None:
    if not call.callee.startswith("%"):
        return None
    space = next((f" {flag}" for flag in call.flags if flag.startswith("addrspace(")), "")
    return Value(call.types(f"ptr{space}"), call.callee)


def call_through_table(module: Module, target: Target) -> None:
    """A value that is no function's number leads to null."""
    numbered, numbers = number_functions(module, target), count()
    length = 1 + (max(numbered, default=0) >> _STEP_BITS)

    def looked_up(call: Instruction) -> list[str | Instruction] | None:
        if not (pointer := pointer_called(call)):
            return None
        name, place = f"%lanewise.callee{next(numbers)}", call.attached("!dbg")
        call.edit(call.text.replace(f"{call.callee}(", f"{name}(", 1))
        steps = (
            f"{name}.value = ptrtoint {pointer} to i64",
            f"{name}.number = lshr i64 {name}.value, {_STEP_BITS}",
            f"{name}.known = icmp ult i64 {name}.number, {length}",
            f"{name}.row = select i1 {name}.known, i64 {name}.number, i64 0",
            f"{name}.entry = getelementptr ptr, ptr addrspace(4) {_TABLE}, i64 {name}.row",
            f"{name} = load {pointer.type}, ptr addrspace(4) {name}.entry, align 8",
        )
        return [*(step + place for step in steps), call]

    for function in indirect_calls(module):
        function.rewrite(["call"], looked_up)
    if next(numbers):
        rows = (numbered.get(number << _STEP_BITS) for number in range(length))
        entries = ", ".join(f"ptr {each.name if each else 'null'}" for each in rows)
        module.add(f"{_TABLE} = internal addrspace(4) constant [{length} x ptr] [{entries}], align 8")
