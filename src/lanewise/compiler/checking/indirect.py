"""Turns each call through a pointer into a choice among the functions that it may be, so that they can be inlined."""

from lanewise.compiler.checking.plan import MISTAKE_HOOK
from lanewise.compiler.function_pointers import indirect_calls, number_functions, pointer_called
from lanewise.compiler.ir import Function, Instruction, Module, Type
from lanewise.gpus.target import Target

Signature = tuple[Type, ...]  # the result first


def call_directly(module: Module, target: Target) -> None:
    numbered, choosers = number_functions(module, target), dict[Signature, str]()

    def chosen(call: Instruction) -> list[str] | None:
        if not (pointer := pointer_called(call)):
            return None
        signature = call.subject, *(each.type for each in call.operands)
        chooser = choosers.setdefault(signature, f"@lanewise.choose.{len(choosers)}")
        number, place = f"%lanewise.pointer{len(made)}", call.attached("!dbg")
        made.append(call)
        arguments = ", ".join([f"i64 {number}", *map(str, call.operands)])
        return [
            f"{number} = ptrtoint {pointer} to i64{place}",
            f"{call.name and f'{call.name} = '}call {call.subject} {chooser}({arguments}){place}",
        ]

    made: list[Instruction] = []
    for function in indirect_calls(module):
        function.rewrite(["call"], chosen)
    for signature, name in choosers.items():
        fitting = {value: each for value, each in numbered.items() if signature_of(each) == signature}
        module.add(_chooser(name, signature, fitting))
    if choosers:
        module.add(f"declare void @{MISTAKE_HOOK}wild-call()")


def signature_of(function: Function) -> Signature:
    return function.result, *(each.type for each in function.parameters)


def _chooser(name: str, signature: Signature, functions: dict[int, Function]) -> str:
    result, *kinds = signature
    parameters = [f"{kind} %given{at}" for at, kind in enumerate(kinds)]
    lines = [
        f"define internal {result} {name}({', '.join(['i64 %number', *parameters])}) convergent {{",
        f"  switch i64 %number, label %none [ {' '.join(f'i64 {value}, label %is{value}' for value in functions)} ]",
        *("none:", f"  call void @{MISTAKE_HOOK}wild-call()", "  unreachable"),
    ]
    for value, function in functions.items():
        got = "" if result.kind == "void" else f"%got{value}"
        call = f"call {result} {function.name}({', '.join(parameters)})"
        lines += [f"is{value}:", f"  {got and f'{got} = '}{call}", f"  ret {result} {got}"]
    return "\n".join([*lines, "}"])
