"""Respells the floating-point constants of LLVM 23 so that LLVM 22 can read them.

The newer one writes `+inf`, `-nan(0x3FFFFF)`, `f0x3F800001`, and decimals that must be rounded to their type.
"""

import re
import struct

_FRACTION_BITS = {"half": 10, "bfloat": 7, "float": 23, "double": 52}
_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}
_TOKEN = re.compile(
    r'"[^"\n]*"|;.*|(?<![-+\w$.%@!#])'
    r"(?:(?P<type>half|bfloat|float|double)"
    r"|(?P<literal>f0x[0-9A-F]+|[-+](?:inf|qnan|s?nan\(0x[0-9A-F]+\))|-?\d+\.\d+(?:e[-+]\d+)?))(?![\w$.])"
)


def respelt(ir: str) -> str:
    """A constant has the floating-point type that was named last."""
    kind = "float"

    def replacement(token: re.Match[str]) -> str:
        nonlocal kind
        kind = token["type"] or kind
        return f"bitcast (i{_BITS[kind]} {_bits(token[0], kind)} to {kind})" if token["literal"] else token[0]

    return _TOKEN.sub(replacement, ir)


def _bits(literal: str, kind: str) -> int:
    if literal.startswith("f0x"):
        return int(literal[1:], 16)
    sign, fraction = 1 << _BITS[kind] - 1, _FRACTION_BITS[kind]
    name, _, payload = literal[1:].rstrip(")").partition("(")
    if name in ("inf", "qnan", "nan", "snan"):
        quiet = (name in ("qnan", "nan")) << fraction - 1
        return sign * (literal[0] == "-") | sign - (1 << fraction) | quiet | int(payload or "0", 16)
    if kind == "bfloat":  # The decimal is far closer to its value than to any tie.
        return _bits(literal, "float") + 0x8000 >> 16
    return int.from_bytes(struct.pack({"half": ">e", "float": ">f", "double": ">d"}[kind], float(literal)))
