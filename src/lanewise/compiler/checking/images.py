"""Turns the calls by which the builtin library tells of an undefined use of an image into marks."""

import re

from lanewise.compiler.checking import plan
from lanewise.compiler.checking.accesses import Accesses
from lanewise.compiler.checking.arithmetic import where_defined
from lanewise.compiler.ir import Value
from lanewise.memory.layout import address_in

IMAGE_HOOK = re.compile(r"__(outside_image|misused_image|sampled_image)_?(read|write)?_?(\w*)")
"""Empty functions of image.cl. Their first argument is the address of the pixels."""


def use_image(memory: Accesses, hook: re.Match[str], arguments: list[Value]) -> None:
    code, (which, action, cause), (pixels, *others) = memory.code, hook.groups(), arguments
    if which == "outside_image":
        code.mark_values([word for vector in others for word in code.words(vector)])
        code.mark(plan.MISTAKE, pixels, space=plan.GLOBAL, cause="outside", action=action)
    elif which == "misused_image":
        happens, facts = others
        with code.when(where_defined(code, memory.shadows, code.compare("ne", happens, 0), [happens])):
            code.mark_values(code.words(facts))
            code.mark(plan.MISTAKE, pixels, space=plan.GLOBAL, cause=f"image-{cause.replace('_', '-')}", action=action)
    else:
        _sample(memory, pixels, others[0])


def _sample(memory: Accesses, pixels: Value, is_normalized: Value) -> None:
    """All samplers of one image must agree on whether coordinates are normalized."""
    code = memory.code
    entry = code.binary("shl", code.binary("lshr", code.as_integers(pixels), 32), 1)
    place = code.binary("or", entry, address_in(plan.SAMPLED_WINDOW))
    own = code.binary("or", place, code.resize(is_normalized, "i64"))
    own, other = (code.cast("inttoptr", at, "ptr addrspace(1)") for at in (own, code.binary("xor", own, 1)))
    code.store(code.constant("i8", 1), own, 1)
    with code.when(code.any(code.load("i8", other, 1))):
        code.mark(plan.MISTAKE, pixels, space=plan.GLOBAL, cause="image-normalization", action="read")
