"""Expands the builtin library's templates into plain OpenCL C, with a definition for every overload.

A template is OpenCL C with two additions, which docs/reference/builtins.md describes:

    #pragma each T in integers, n in widths     repeats what follows, up to `#pragma end`, with $T and $n filled in
    ELEMENTWISE float sin(float x)              defines a scalar function, and has its vector forms written
    LOOPED double sin(double x)                 the same for a long one, whose wide forms loop rather than repeat it
"""

import re
from collections.abc import Iterator
from itertools import product
from string import Template

_BITS = {"char": 8, "short": 16, "int": 32, "long": 64}
# width: the width of its parts, their names, and the swizzle that moves each part down by one
_VECTORS = {
    "2": ("", ["lo", "hi"], "yx"),
    "3": ("", ["x", "y", "z"], "yzx"),
    "4": ("2", ["lo", "hi"], "zwxy"),
    "8": ("4", ["lo", "hi"], "s45670123"),
    "16": ("8", ["lo", "hi"], "s89abcdef01234567"),
}
# Even a long function is spelt out up to float4 and double2, so that everyday kernels time as they would elsewhere.
_MAX_UNROLLED_BITS = 128
_SETS = {
    "signed": [*_BITS],
    "unsigned": [f"u{name}" for name in _BITS],
    "floats": ["float", "double"],
    "scalar": [""],
    "vectors": [*_VECTORS],
    "widths": ["", *_VECTORS],
    "spaces": ["private", "local", "global"],
    "roundings": ["", "_rte", "_rtz", "_rtp", "_rtn"],
}
_SETS["integers"] = _SETS["signed"] + _SETS["unsigned"]
_SETS["types"] = _SETS["integers"] + _SETS["floats"]

_BLOCK = re.compile(r"^#pragma each (.*)\n((?s:.*?))^#pragma end$", re.MULTILINE)
_DEFINITION = re.compile(r"^(BUILTIN|ELEMENTWISE|LOOPED|SHARED) (\w+) (\w+)\(([^)]*)\)", re.MULTILINE)


def expand(templates: dict[str, str]) -> str:
    """One translation unit. Every overload is declared first, or a call could settle for the wrong one."""
    bodies = "\n".join(_repeat_blocks(name, text) for name, text in templates.items())
    definitions = _DEFINITION.findall(bodies)
    vectors = [
        form
        for kind, result, name, parameters in definitions
        if kind in ("ELEMENTWISE", "LOOPED")
        for form in _vector_forms(result, name, parameters, looped=kind == "LOOPED")
    ]
    return "\n".join(
        [
            "#include <lanewise_library.h>",
            *(f"{kind} {result} {name}({parameters});" for kind, result, name, parameters in definitions),
            *(f"BUILTIN {head};" for head, _ in vectors),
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


def _signed(kind: str) -> str:
    return {"float": "int", "double": "long"}.get(kind, kind.removeprefix("u"))


def _facts(variable: str, value: str) -> dict[str, str]:
    """For a type T: $T, and the integers of its size $T_signed and $T_unsigned, $T_bits, and its limits."""
    if value not in _SETS["types"]:
        return {variable: value}
    signed = _signed(value)
    limits = {"short": "SHRT", "ushort": "USHRT", "float": "FLT", "double": "DBL"}.get(value, value.upper())
    return {
        variable: value,
        f"{variable}_signed": signed,
        f"{variable}_unsigned": f"u{signed}",
        f"{variable}_bits": str(_BITS[signed]),
        f"{variable}_limits": limits,
        f"{variable}_min": "0" if value in _SETS["unsigned"] else f"{limits}_MIN",
        f"{variable}_max": f"{limits}_MAX",
    }


def _vector_forms(result: str, name: str, parameters: str, looped: bool) -> Iterator[tuple[str, str]]:
    """Each width calls the next smaller, which keeps the library small. A pointer is a second result."""
    declared = re.findall(r"(\w+) (\*?)(\w+)(?:,|$)", parameters)
    inputs = [variable for _, star, variable in declared if not star]
    output = next(((kind, variable) for kind, star, variable in declared if star), None)

    def named(width: str) -> str:
        return re.sub(r"^(convert_[a-z]+)", rf"\g<1>{width}", name)

    def head(width: str, space: str) -> str:
        listed = (f"{space if star else ''} {kind}{width} {star}{variable}" for kind, star, variable in declared)
        return f"{result}{width} {named(width)}({', '.join(listed)})"

    def call(width: str, part: str, pointer: str) -> str:
        return f"{named(width)}({', '.join(pointer if star else v + part for _, star, v in declared)})"

    for width, (half, parts, rotated) in _VECTORS.items():
        loops = looped and int(width) * _BITS[_signed(result)] > _MAX_UNROLLED_BITS
        if not loops and not output:  # most of the library, and quicker to compile this way
            pieces = ", ".join(call(half, f".{part}", "") for part in parts)
            yield head(width, ""), f"return ({result}{width})({pieces});"
            continue
        body = f"{result}{width} _r = 0;"
        if output:
            body += f"{output[0]}{width} _p = 0; {output[0]}{half} _part;"
        steps = [
            f"_r.{part} = {call(half, f'.{part}', '&_part')};" + (f"_p.{part} = _part;" if output else "")
            for part in parts
        ]
        if loops:
            # The vectors rotate past one part, because registers cannot be indexed cheaply.
            vectors = [*inputs, "_r", *(["_p"] if output else [])]
            rotations = "".join(f"{vector} = {vector}.{rotated};" for vector in vectors)
            steps = [f"ROLLED for (int _i = 0; _i < {len(parts)}; _i++) {{ {steps[0]} {rotations} }}"]
        yield head(width, "private"), body + "".join(steps) + (f"*{output[1]} = _p;" if output else "") + "return _r;"

    if output:
        kind, variable = output
        for width, space in product(_SETS["widths"], ["local", "global"]):
            body = f"{kind}{width} _p; {result}{width} _r = {call(width, '', '&_p')}; *{variable} = _p; return _r;"
            yield head(width, space), body
