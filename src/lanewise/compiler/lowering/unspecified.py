"""Where a GPU gives just some value, LLVM would conclude that the code never runs, and delete what leads to it."""

import re
from itertools import count

from lanewise.compiler.ir import NAME, element_of, split
from lanewise.compiler.lowering.division import DIVISION
from lanewise.gpus.target import Target

FRONT_END_FLAGS = ("-fno-strict-float-cast-overflow",)  # A cast out of range would give poison.
LIBRARY_FLAGS = (*FRONT_END_FLAGS, "-no-enable-noundef-analysis")

_CALL = re.compile(r'^  [^"\n]*\bcall .*', re.MULTILINE)
_VECTOR_ARGUMENT = re.compile(rf"(?:(?<=\()|(?<=, ))(<\d+ x \w+>) (%{NAME})(?=[,)])")


def made_harmless(module: str, target: Target) -> str:
    """Before our optimiser runs: a variable that is passed on before it is set, and a divisor of 0."""
    numbers = count()

    def guarded(division: re.Match[str]) -> str:
        result, operation, kind = division.group("result", "operation", "kind")
        dividend, divisor, *metadata = split(division["rest"])
        if not re.search(r"^%|^0$|zeroinitializer|i\d+ 0\b", divisor):
            return division[0]
        name, one = f"%lanewise.nonzero{next(numbers)}", f"splat ({element_of(kind)[1]} 1)" if "<" in kind else "1"
        place = "".join(f", {each}" for each in metadata if each.startswith("!dbg"))
        return (
            f"  {name} = call {kind} @llvm.umax({kind} {divisor}, {kind} {one}){place}\n"
            f"  {result} = {operation} {kind} {dividend}, {name}{place}"
        )

    def with_frozen_vectors(call: re.Match[str]) -> str:
        steps = []

        def frozen(argument: re.Match[str]) -> str:
            name = f"%lanewise.frozen{next(numbers)}"
            steps.append(f"  {name} = freeze {argument[0]}\n")
            return f"{argument[1]} {name}"

        line = _VECTOR_ARGUMENT.sub(frozen, call[0])
        return "".join(steps) + line

    helper = rf"define (?![^@\n]*{target.kernel_convention} )"
    call_or_helper = re.compile(rf'^(?:  [^"\n]*\bcall |declare |{helper}).*', re.MULTILINE)
    module = call_or_helper.sub(lambda line: line[0].replace(" noundef ", " "), module)
    if " local_unnamed_addr" in module:  # An optimiser has seen it, and left poison in the elements that are not set.
        module = _CALL.sub(with_frozen_vectors, module)
    return DIVISION.sub(guarded, module)
