"""Finds C++ kernels by the names that their users know."""

import re
from collections.abc import Iterable

from lanewise.model.names import demangled, short_name

_ANONYMOUS = "(anonymous namespace)::"


def symbols_named(name: str, symbols: Iterable[str]) -> list[str]:
    """Those that fit best. A name may leave out the parameters, the namespaces and the template's arguments."""
    wanted, forms = _bare(name), {symbol: _forms(symbol) for symbol in symbols if symbol.startswith("_Z")}
    best = min((each.index(wanted) for each in forms.values() if wanted in each), default=None)
    return [symbol for symbol, each in forms.items() if best is not None and each[best] == wanted]


def _forms(symbol: str) -> list[str]:
    whole, named = _bare(demangled(symbol)), _bare(short_name(symbol))
    plain = _without_arguments(named)
    scope = len(plain) - len(plain.rpartition("::")[2])
    return [whole, named, plain, whole[scope:], named[scope:], plain[scope:]]


def _bare(name: str) -> str:
    """Without what two people would spell differently: spaces, and the suffixes of numbers."""
    name = name.strip().removeprefix("void ").replace(_ANONYMOUS, "")
    return re.sub(r"\s+|(?<=\d)[uUlL]+(?=\s*[,>])", "", name)


def _without_arguments(text: str) -> str:
    depth = 0
    for at in reversed(range(len(text))) if text.endswith(">") else ():
        depth += (text[at] == ">") - (text[at] == "<")
        if not depth:
            return text[:at]
    return text
