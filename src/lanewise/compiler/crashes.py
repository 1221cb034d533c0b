"""When LLVM crashes on a program, it is asked for less."""

from collections.abc import Callable, Sequence

from lanewise.compiler.toolchain import CrashError, Workshop

_VECTORISING = ("-vectorize-loops", "-vectorize-slp")
_SAFER = {"-O1": "with -O1 and without vectorising", "-O0": "without optimising"}


def surviving_crashes(shop: Workshop, level: str, build: Callable[[str, Sequence[str]], bytes]) -> bytes:
    """`build` is given an -O level and clang's flags for vectorising."""
    log, safer = shop.log, list(_SAFER) if level != "-O0" else []
    vectorising: Sequence[str] = _VECTORISING
    while True:
        try:
            return build(level, vectorising)
        except CrashError:
            if not safer:
                raise
        level, vectorising, shop.log = safer.pop(0), (), log
        shop.notice = f"LLVM crashed on {shop.name}, so it is built {_SAFER[level]}. Its code may be slower."
