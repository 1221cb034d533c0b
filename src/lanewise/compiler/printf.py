"""Turns each call of printf into stores of its arguments, in the records that system/printf.py reads.

LLVM has a pass for this, but it runs before any optimisation and wants each format and string to be a constant by then.
Recording their addresses serves every call.
"""

import re

from lanewise.compiler.ir import NAME, first_free_node, split
from lanewise.model.codeobject import PRINTF_RECORDS

_CALL = re.compile(r"^(  (?:%\S+ = )?(?:tail )?call [^@\n]*?i32) \([^@\n]*\.\.\.\) @printf\((.*)\)", re.MULTILINE)
_TYPE = re.compile(rf"ptr(?: addrspace\(\d+\))?|<\d+ x \w+>|%{NAME}|\w+")
_PRINTABLE = re.compile(r"(?:<(\d+) x )?(i8|i16|i32|i64|half|float|double|ptr addrspace\(\d\))>?")
_BYTES = {"i8": 1, "i16": 2, "half": 2, "i32": 4, "float": 4, "ptr addrspace(3)": 4, "ptr addrspace(5)": 4}  # or 8
_GLOBAL = "ptr addrspace(1)"


def lower(ir: str) -> str:
    if not re.search(r"^declare [^@\n]*@printf\(", ir, re.MULTILINE):
        return ir
    recorders: dict[tuple[str, ...], str] = {}

    def redirect(call: re.Match[str]) -> str:
        types = tuple(found[0] for argument in split(call[2]) if (found := _TYPE.search(argument)))
        return f"{call[1]} {recorders.setdefault(types, f'@__printf.{len(recorders)}')}({call[2]})"

    ir = _CALL.sub(redirect, ir)
    node = first_free_node(ir)
    return "\n".join(
        [
            ir,
            *(line for types, name in recorders.items() for line in _recorder(name, types)),
            f"declare {_GLOBAL} @__printf_begin(i32)",
            f"declare void @__printf_end({_GLOBAL})",
            f"!llvm.printf.fmts = !{{!{node}}}",  # This gives kernels their hidden_printf_buffer argument.
            f'!{node} = !{{!"{PRINTF_RECORDS}"}}\n',
        ]
    )


def _size(kind: str) -> int:
    """0 for what no conversion can print, such as a struct."""
    printable = _PRINTABLE.fullmatch(kind)
    return int(printable[1] or 1) * _BYTES.get(printable[2], 8) if printable else 0


def _recorder(name: str, types: tuple[str, ...]) -> list[str]:
    stores, offset = [], 0
    for number, kind in enumerate(types):
        size = _size(kind)
        for value, length in ((f"i32 {size}", 4), (f"{kind} %argument{number}", size)):
            if length:
                stores.append(f"  %at{offset} = getelementptr i8, {_GLOBAL} %record, i64 {offset}")
                stores.append(f"  store {value}, {_GLOBAL} %at{offset}, align 4")
                offset += length + -length % 4
    parameters = ", ".join(f"{kind} %argument{number}" for number, kind in enumerate(types))
    return [
        f"define internal i32 {name}({parameters}) alwaysinline {{",
        f"  %record = call {_GLOBAL} @__printf_begin(i32 {offset})",
        f"  %full = icmp eq {_GLOBAL} %record, null",
        "  br i1 %full, label %refused, label %granted",
        "refused:",
        "  ret i32 -1",
        "granted:",
        *stores,
        f"  call void @__printf_end({_GLOBAL} %record)",
        "  ret i32 0",
        "}",
    ]
