"""Expands the builtin library's templates into plain OpenCL C, with a definition for every overload.

A template is OpenCL C with two additions, which docs/compiler.md describes:

    #pragma each T in integers, n in widths     repeats what follows, up to `#pragma end`, with $T and $n filled in
    ELEMENTWISE float sin(float x)              defines a scalar function, and has its vector forms written
"""

import re
from collections.abc import Iterator
from itertools import product
from string import Template

_BITS = {"char": 8, "short": 16, "int": 32, "long": 64}
_VECTORS = ["2", "3", "4", "8", "16"]
_SETS = {
    "signed": [*_BITS],
    "unsigned": [f"u{name}" for name in _BITS],
    "floats": ["float", "double"],
    "scalar": [""],
    "vectors": _VECTORS,
    "widths": ["", *_VECTORS],
    "spaces": ["private", "local", "global"],
    "roundings": ["", "_rte", "_rtz", "_rtp", "_rtn"],
}
_SETS["integers"] = _SETS["signed"] + _SETS["unsigned"]
_SETS["types"] = _SETS["integers"] + _SETS["floats"]

_BLOCK = re.compile(r"^#pragma each (.*)\n((?s:.*?))^#pragma end$", re.MULTILINE)
_DEFINITION = re.compile(r"^(BUILTIN|ELEMENTWISE) (\w+) (\w+)\(([^)]*)\)", re.MULTILINE)


def expand(templates: dict[str, str]) -> str:
    """One translation unit. Every overload is declared first, or a call could settle for the wrong one."""
    bodies = "\n".join(_repeat_blocks(name, text) for name, text in templates.items())
    definitions = _DEFINITION.findall(bodies)
    vectors = [form for kind, *signature in definitions if kind == "ELEMENTWISE" for form in _vector_forms(*signature)]
    heads = [f"{result} {name}({parameters})" for _, result, name, parameters in definitions]
    heads += [head for head, _ in vectors]
    return "\n".join(
        [
            "#include <lanewise_library.h>",
            *(f"BUILTIN {head};" for head in heads),
            bodies,
            '#line 1 "vector forms"',
            *(f"BUILTIN {head} {{ {body} }}" for head, body in vectors),
        ]
    )


def _repeat_blocks(name: str, text: str) -> str:
    def repeat(block: re.Match[str]) -> str:
        first_line = text.count("\n", 0, block.start(2)) + 1
        body = Template(f"#line {first_line}\n{block[2]}")
        return "".join(body.substitute(values) for values in _bindings(block[1]))

    return f'#line 1 "{name}"\n' + _BLOCK.sub(repeat, text)


def _bindings(clauses: str) -> Iterator[dict[str, str]]:
    choices = []
    for clause in clauses.split(","):
        variable, _, *words = clause.split()
        choices.append([_facts(variable, value) for word in words for value in _SETS.get(word, [word])])
    for combination in product(*choices):
        yield {name: value for facts in combination for name, value in facts.items()}


def _facts(variable: str, value: str) -> dict[str, str]:
    """For a type T: $T, and the integers of its size $T_signed and $T_unsigned, $T_bits, and $T_NAME for limits."""
    if value not in _SETS["types"]:
        return {variable: value}
    signed = {"float": "int", "double": "long"}.get(value, value.removeprefix("u"))
    limits = {"short": "SHRT", "ushort": "USHRT", "float": "FLT", "double": "DBL"}.get(value, value.upper())
    return {
        variable: value,
        f"{variable}_signed": signed,
        f"{variable}_unsigned": f"u{signed}",
        f"{variable}_bits": str(_BITS[signed]),
        f"{variable}_min": "0" if value in _SETS["unsigned"] else f"{limits}_MIN",
        f"{variable}_max": f"{limits}_MAX",
    }


def _vector_forms(result: str, name: str, parameters: str) -> Iterator[tuple[str, str]]:
    """Each width calls the next smaller twice, which keeps the library small. A pointer is a second result."""
    declared = re.findall(r"(\w+) (\*?)(\w+)(?:,|$)", parameters)
    output = next(((kind, variable) for kind, star, variable in declared if star), None)

    def named(width: str) -> str:
        return re.sub(r"^(convert_[a-z]+)", rf"\g<1>{width}", name)

    def head(width: str, space: str) -> str:
        listed = (f"{space if star else ''} {kind}{width} {star}{variable}" for kind, star, variable in declared)
        return f"{result}{width} {named(width)}({', '.join(listed)})"

    for width in _VECTORS:
        half = {"2": "", "4": "2", "8": "4", "16": "8"}.get(width, "")
        parts = ["x", "y", "z"] if width == "3" else ["lo", "hi"]
        calls = (
            f"{named(half)}({', '.join(f'&_{part}' if star else f'{v}.{part}' for _, star, v in declared)})"
            for part in parts
        )
        value = f"({result}{width})({', '.join(calls)})"
        if output:
            kind, variable = output
            pieces = ", ".join(f"_{part}" for part in parts)
            body = f"{kind}{half} {pieces}; {result}{width} _r = {value}; *{variable} = ({kind}{width})({pieces});"
            yield head(width, "private"), f"{body} return _r;"
        else:
            yield head(width, ""), f"return {value};"

    if output:
        kind, variable = output
        arguments = ", ".join("&_p" if star else v for _, star, v in declared)
        for width, space in product(_SETS["widths"], ["local", "global"]):
            body = f"{kind}{width} _p; {result}{width} _r = {name}({arguments}); *{variable} = _p; return _r;"
            yield head(width, space), body
