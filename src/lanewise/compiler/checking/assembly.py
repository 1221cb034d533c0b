"""Gives the loads and stores in inline assembly to the checks, as instructions of the IR."""

import re
from collections.abc import Iterator
from itertools import count

from lanewise.compiler.checking.plan import LOCAL, UncheckableError
from lanewise.compiler.ir import Instruction, Module, Type, Value, unquote
from lanewise.gpus.target import AssemblyAccess, Target

_STRINGS = re.compile(r'asm [\w ]*("[^"]*"), "([^"]*)"')


def lift_accesses(module: Module, target: Target) -> None:
    numbers = count()

    def lifted(call: Instruction) -> list[str] | None:
        if call.callee or not (strings := _STRINGS.search(call.text)):
            return None
        accesses = target.accesses_in_assembly(unquote(strings[1]))
        if accesses == []:
            return None
        results = () if call.type.kind == "void" else call.type.parts if call.type.kind == "struct" else (call.type,)
        if not accesses or "*" in strings[2] or not _fit(accesses, results, call.operands):
            raise UncheckableError("its inline assembly does more with memory than plain loads and stores")
        steps = _steps(call, accesses, results, f"%lanewise.assembly{next(numbers)}")
        return [step + call.attached("!dbg") for step in steps]

    module.rewrite(["call"], lifted, " asm ")


def _fit(accesses: list[AssemblyAccess], results: tuple[Type, ...], inputs: list[Value]) -> bool:
    """Whether each result is loaded once, and all else is an input. The results are numbered first."""
    kinds, given = [*results, *(each.type for each in inputs)], range(len(results), len(results) + len(inputs))
    return sorted(each.data for each in accesses if not each.stores) == [*range(len(results))] and all(
        each.address in given
        and (each.data in given or not each.stores)
        and (kinds[each.data].size == each.size or kinds[each.data].kind == "integer")
        for each in accesses
    )


def _steps(call: Instruction, accesses: list[AssemblyAccess], results: tuple[Type, ...], stem: str) -> Iterator[str]:
    whole = "zeroinitializer"
    for number, access in enumerate(accesses):
        name, pointer = f"{stem}.{number}", call.operands[access.address - len(results)]
        if pointer.type.kind == "integer":
            kind = call.types(f"ptr addrspace({LOCAL})" if access.is_local else "ptr")
            yield f"{name}.base = inttoptr {pointer} to {kind}"
            pointer = Value(kind, f"{name}.base")
        yield f"{name}.at = getelementptr i8, {pointer}, i64 {access.offset}"
        place, flag = f"{pointer.type} {name}.at, align 1", "volatile " * access.is_coherent
        if access.stores:
            value = call.operands[access.data - len(results)]
            if value.type.size != access.size:
                yield f"{name} = {_resizing(value, 8 * access.size)}"
                value = Value(call.types(f"i{8 * access.size}"), name)
            yield f"store {flag}{value}, {place}"
            continue
        kind = results[access.data]
        if kind.size == access.size:
            yield f"{name} = load {flag}{kind}, {place}"
        else:
            yield f"{name}.part = load {flag}i{8 * access.size}, {place}"
            yield f"{name} = {_resizing(Value(call.types(f'i{8 * access.size}'), f'{name}.part'), kind.bits)}"
        if call.type.kind == "struct":
            yield f"{name}.all = insertvalue {call.type} {whole}, {kind} {name}, {access.data}"
        whole = f"{name}.all" if call.type.kind == "struct" else name
    if call.name:
        yield f"{call.name} = select i1 true, {call.type} {whole}, {call.type} {whole}"


def _resizing(value: Value, bits: int) -> str:
    return f"{'zext' if value.type.bits < bits else 'trunc'} {value} to i{bits}"
