"""Takes from a program every freedom that lets two builds round differently."""

import re
from functools import lru_cache
from itertools import count

from msgspec.structs import replace

from lanewise.compiler.checking.types import Types
from lanewise.compiler.ir import DEFINITION, NAME, split
from lanewise.compiler.pipeline import translate
from lanewise.compiler.program import Program

_PERMISSIONS = re.compile(
    r"(?<= )(?:fast|nnan|ninf|nsz|arcp|contract|afn|reassoc|nofpclass\([^)]*\)) |, !fpmath !\d+"
    r'|"(?:[\w-]+-fp-math|less-precise-fpmad)"="true"'
)
_CALL = re.compile(rf"^( +[^@\n]*\bcall [^@\n]*@({NAME})\()(.*)(\)(?: #\d+)?(?:, ![\w.]+ !\d+)*)$", re.MULTILINE)
_APPROXIMATE = re.compile(
    r"llvm\.(amdgcn|sqrt|sin|cos|exp|log|pow)"
    r"|_Z\d+(?![\d]|f?max|f?min|clamp|fabs|floor|ceil|trunc|rint|convert_|select|bitselect|is|shuffle|vstore|copysign)"
)
_FLOATS = re.compile(r"(<\d+ x )?(half|float|double)\b")


@lru_cache(maxsize=64)
def settled(program: Program) -> Program:
    """The program itself, if it has no such freedom."""
    job = program.job_to_rebuild
    module = (program.module or translate(job, "textual IR").content).decode()
    strict = _with_unknown_operands(_PERMISSIONS.sub("", module))
    strict = re.sub(r"^declare .*@llvm\.fmuladd\..*", "", strict, flags=re.MULTILINE)
    strict = strict.replace("@llvm.fmuladd.", "@llvm.fma.")
    return program if strict == module else Program(replace(job, content=strict.encode()))


def _with_unknown_operands(module: str) -> str:
    """The optimiser works out a builtin of constants more exactly than the machine does."""
    types, numbers = Types(module), count()

    def fenced(call: re.Match[str]) -> str:
        start, name, arguments, end = call.groups()
        fences, passed = [], split(arguments)
        for position, text in enumerate(passed if _APPROXIMATE.match(name) else ()):
            if _FLOATS.match(text):
                value, hidden = types.value(text), f"%lanewise.settled{next(numbers)}"
                fences.append(f"  {hidden} = call {value.type} @llvm.arithmetic.fence({value})\n")
                passed[position] = f"{value.type} {hidden}"
        return f"{''.join(fences)}{start}{', '.join(passed)}{end}" if fences else call[0]

    return DEFINITION.sub(lambda function: _CALL.sub(fenced, function[0]), module)
