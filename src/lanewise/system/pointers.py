"""Whether a kernel may store a buffer's address, or follow one that was stored. Few do, and the rest cost nothing."""

import re
from functools import lru_cache
from typing import NamedTuple

from lanewise.compiler import Kernel, Program
from lanewise.compiler.checking.plan import Variant
from lanewise.compiler.ir import DEFINITION, NAME

_POINTER = r"ptr(?: addrspace\([14]\)|(?! addrspace))"  # global, constant or generic
_VARIABLE = re.compile(rf"^ +(%{NAME}) = alloca {_POINTER},.*", re.MULTILINE)
_WHOLE_ACCESS = re.compile(
    rf"(?:load (?:volatile )?{_POINTER}|store (?:volatile )?{_POINTER} (?:%{NAME}|null)), ptr addrspace\(5\) (%{NAME})"
)
_NO_USE = re.compile(r"^ +(#dbg_|call void @llvm\.(lifetime|dbg)\.).*", re.MULTILINE)
_LOCAL_NAME = re.compile(rf"%{NAME}")
_STORING = re.compile(
    rf"\bptrtoint \(?(<\d+ x )?{_POINTER}|\bstore (volatile |atomic )*({_POINTER}|[<{{\[][^%\n]*ptr)|@printf\(.*, ptr "
)
_FOLLOWING = re.compile(rf"\binttoptr |\bload (volatile |atomic )*{_POINTER}|\bextract(value|element) [^\n]*?ptr")


class Habits(NamedTuple):
    stores: bool
    follows: bool


def stores_pointers(kernel: Kernel) -> bool:
    return _habits(kernel.program).stores


def is_seen_to_store_pointers(kernel: Kernel) -> bool:
    """Of the kernel alone, by its build for checking. Machine code does not show it."""
    built = stores_pointers(kernel) and kernel.program.for_checking(Variant(kernel.name, False, False, False))
    return isinstance(built, Program) and built.plan is not None and built.plan.stores_pointers


def follows_stored_pointers(kernel: Kernel) -> bool:
    return _habits(kernel.program).follows


@lru_cache(maxsize=64)
def _habits(program: Program) -> Habits:
    """A pointer leaves the sight of the IR's types only through an integer or through memory."""
    job = program.job_to_rebuild
    if job.language != "LLVM IR" or b"define " not in job.content or b"\0" in job.content:
        return Habits(True, True)
    bodies = [_without_variables(found["body"]) for found in DEFINITION.finditer(job.content.decode(errors="replace"))]
    is_opaque = any(" asm " in body for body in bodies)
    return Habits(is_opaque or any(map(_STORING.search, bodies)), is_opaque or any(map(_FOLLOWING.search, bodies)))


def _without_variables(body: str) -> str:
    """Drops the loads and stores of the pointer variables that are used in no other way."""
    others = _LOCAL_NAME.findall(_WHOLE_ACCESS.sub("", _VARIABLE.sub("", _NO_USE.sub("", body))))
    plain = set(_VARIABLE.findall(body)).difference(others)
    return _WHOLE_ACCESS.sub(lambda access: "" if access[1] in plain else access[0], body)
