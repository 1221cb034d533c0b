"""Takes from a program every freedom that lets two builds round differently."""

import re
from functools import lru_cache
from itertools import count

from msgspec.structs import replace

from lanewise.compiler.checking.types import Type, Types, Value
from lanewise.compiler.ir import DEFINITION, NAME, split
from lanewise.compiler.pipeline import translate
from lanewise.compiler.program import Program
from lanewise.gpus.target import Target

_PERMISSIONS = re.compile(
    r"(?<= )(?:fast|nnan|ninf|nsz|arcp|contract|afn|reassoc|nofpclass\([^)]*\)) |, !fpmath !\d+"
    r'|"(?:[\w-]+-fp-math|less-precise-fpmad)"="true"'
)
_CALL = re.compile(rf"^( +[^@\n]*\bcall [^@\n]*@({NAME})\()(.*)(\)(?: #\d+)?(?:, ![\w.]+ !\d+)*)$", re.MULTILINE)
_APPROXIMATE = re.compile(
    r"llvm\.(sqrt|sin|cos|exp|log|pow)"
    r"|_Z\d+(?![\d]|f?max|f?min|clamp|fabs|floor|ceil|trunc|rint|convert_|select|bitselect|is|shuffle|vstore|copysign)"
)
_FLOATS = re.compile(r"(<\d+ x )?(half|float|double)\b")


@lru_cache(maxsize=64)
def settled(program: Program) -> Program:
    """The program itself, if it has no such freedom."""
    job = program.job_to_rebuild
    module = (program.module or translate(job, "textual IR").content).decode()
    strict = _with_unknown_operands(_PERMISSIONS.sub("", module), job.target)
    strict = re.sub(r"^declare .*@llvm\.fmuladd\..*", "", strict, flags=re.MULTILINE)
    strict = strict.replace("@llvm.fmuladd.", "@llvm.fma.")
    return program if strict == module else Program(replace(job, content=strict.encode()))


def _with_unknown_operands(module: str, target: Target) -> str:
    """The optimiser works out a builtin of constants more exactly than the machine does."""
    types, numbers = Types(module), count()

    def hidden(call: re.Match[str]) -> str:
        start, name, arguments, end = call.groups()
        steps, passed = [], split(arguments)
        is_approximate = _APPROXIMATE.match(name) or name.startswith(target.intrinsic_prefix)
        for position, text in enumerate(passed if is_approximate else ()):
            if _FLOATS.match(text):
                value, copy = types.value(text), f"%lanewise.settled{next(numbers)}"
                steps += _unknown_copy(copy, value, types.shadow(value.type), target)
                passed[position] = f"{value.type} {copy}"
        return "".join(f"  {step}\n" for step in steps) + f"{start}{', '.join(passed)}{end}" if steps else call[0]

    return DEFINITION.sub(lambda function: _CALL.sub(hidden, function[0]), module)


def _unknown_copy(name: str, value: Value, bits: Type, target: Target) -> list[str]:
    """By a zero that LLVM cannot see. Its own `llvm.arithmetic.fence` crashes the back end on a uniform value."""
    return [
        f"{name}.zero = {target.opaque(0)}",
        f"{name}.never = icmp ne i32 {name}.zero, 0",
        f"{name}.mask = select i1 {name}.never, {bits} {bits.splat(-1)}, {bits} zeroinitializer",
        f"{name}.bits = bitcast {value} to {bits}",
        f"{name}.same = xor {bits} {name}.bits, {name}.mask",
        f"{name} = bitcast {bits} {name}.same to {value.type}",
    ]
