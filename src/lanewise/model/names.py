"""C++ names as their authors wrote them."""

import ctypes
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

_PIECE = re.compile(r"\(anonymous namespace\)::|\boperator(?:\(\)|\[\]|[-<>=!+*/%^&|~,]+| [\w :*&]+)|->|[\w:]+?\b|.")
# A lambda's name starts with the function that it is in, whose parameters can fill lines. They may nest once.
_SIGNATURE_OF_A_SCOPE = re.compile(r"\((?:[^()]|\([^()]*\))*\)(?: const)?(?=::)")
# Before GCC 13 the demangler lacks these types, so others that no GPU has take their places.
_STAND_INS = {"DF16_": ("Dd", "decimal64", "_Float16"), "DF16b": ("De", "decimal128", "__bf16")}


@lru_cache(maxsize=4096)
def demangled(symbol: str) -> str:
    """Anything that is no mangled name stays as it is."""
    if not symbol.startswith("_Z"):
        return symbol
    library = ctypes.CDLL("libstdc++.so.6")  # NumPy needs it too.
    demangle = library["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    mangled = symbol.partition(".")[0]
    stand_ins = {code: each for code, each in _STAND_INS.items() if code in mangled}
    for code, (other, _, _) in stand_ins.items():
        mangled = mangled.replace(code, other)
    if not (text := demangle(mangled.encode(), None, None, None)):
        return symbol
    name = ctypes.string_at(text).decode(errors="replace")
    library.free(ctypes.c_void_p(text))
    for _, spelling, wanted in stand_ins.values():
        name = name.replace(spelling, wanted)
    return name


@lru_cache(maxsize=4096)
def short_name(symbol: str) -> str:
    """With its scopes and template arguments, but without its result and its parameters."""
    if (whole := demangled(symbol)) == symbol:
        return symbol
    pieces = [piece for piece in _PIECE.findall(whole) if piece != "(anonymous namespace)::"]
    depth, start, name = 0, 0, pieces
    for at, piece in enumerate(pieces):
        if depth == 0 and piece == "(":
            name = pieces[start:at]
        elif depth == 0 and piece == " " and name is pieces and not pieces[at - 1].startswith("operator"):
            start = at + 1
        depth += (piece in "(<[{") - (piece in ")>]}")
    return _SIGNATURE_OF_A_SCOPE.sub("", "".join(name))


def distinct_names(symbols: Iterable[str]) -> dict[str, str]:
    """Only overloads need their parameters."""
    names = {symbol: short_name(symbol) for symbol in symbols}
    uses = Counter(names.values())
    return {each: name if uses[name] == 1 else demangled(each).removeprefix("void ") for each, name in names.items()}
