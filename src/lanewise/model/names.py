"""C++ names as their authors wrote them."""

import ctypes
from functools import lru_cache


@lru_cache(maxsize=4096)
def demangled(symbol: str) -> str:
    """Anything that is no mangled name stays as it is."""
    if not symbol.startswith("_Z"):
        return symbol
    library = ctypes.CDLL("libstdc++.so.6")  # NumPy needs it too.
    demangle = library["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    if not (text := demangle(symbol.partition(".")[0].encode(), None, None, None)):
        return symbol
    name = ctypes.string_at(text).decode(errors="replace")
    library.free(ctypes.c_void_p(text))
    return name
