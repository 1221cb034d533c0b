"""From IR to machine code. LLVM optimises, we lower what its back end gets wrong, and the back end does the rest."""

from collections.abc import Sequence
from functools import cache as once
from functools import partial

from lanewise.compiler import fingerprint
from lanewise.compiler.builtins import after_passes
from lanewise.compiler.crashes import surviving_crashes
from lanewise.compiler.lowering import division, floats, folding, hoisting, unspecified
from lanewise.compiler.toolchain import Workshop, workshop
from lanewise.gpus.amd.si.target import TAHITI
from lanewise.model import cache

_FAILURE = "cannot be turned into Southern Islands code."
_SETTINGS = (
    *("-mllvm", "-amdgpu-simplify-libcall=0"),  # It knows builtins by name, and would call ones not linked.
    *("-mllvm", "-amdgpu-atomic-optimizer-strategy=None"),  # It would turn one atomic into a loop over lanes.
    *("-mllvm", "-amdgpu-bypass-slow-div=0"),  # Our division does that.
)


def generate(shop: Workshop, module: str, level: str, output: str, flags: Sequence[str], is_timed: bool) -> bytes:
    """`output` is clang's flag for the product, and `flags` are for the optimiser."""

    def build(level: str, vectorising: Sequence[str]) -> bytes:
        return _machine_code(shop, _optimised(shop, module, level, [*flags, *vectorising]), level, output, is_timed)

    return surviving_crashes(shop, level, build)


def _optimised(shop: Workshop, module: str, level: str, flags: Sequence[str]) -> str:
    path = shop.file("module", unspecified.made_harmless(module).encode())
    made = shop.clang(
        *TAHITI.machine_flags, *_SETTINGS, "-x", "ir", level, "-emit-llvm", *flags, path, failure=_FAILURE
    )
    module = division.with_own_division(made.decode(errors="replace"), optimises=level != "-O0")
    return floats.with_integer_choices(floats.with_plain_conversions(module))


def _machine_code(shop: Workshop, module: str, level: str, output: str, is_timed: bool) -> bytes:
    """Stopping the back end costs it some knowledge of aliases, so code that is timed stops it only if it must."""
    clang = partial(
        shop.clang, *TAHITI.machine_flags, *_SETTINGS, "-x", "ir", level, "-disable-llvm-passes", failure=_FAILURE
    )
    inputs = [shop.file("module", module.encode())]
    if division.ROUTINE in module:
        inputs += ["-mlink-builtin-bitcode", shop.file("division", _division_routines())]
    log, made = shop.log, clang(output, *inputs, *hoisting.SHOW, *folding.SHOW_PASS) if is_timed else b""
    if not made or any(hoisting.with_pinned_values(function) != function for function in shop.printed_ir):
        stopped = hoisting.module_of(clang("-S", *inputs, *hoisting.STOP).decode(errors="replace"))
        inputs = [shop.file("module", hoisting.with_pinned_values(stopped).encode()), *hoisting.RESUME]
        shop.log = log
        made = clang(output, *inputs, *folding.SHOW_PASS)
    if any(map(folding.ors_with_all_ones, shop.printed_machine_ir)):
        shop.log = log
        made = clang(output, *inputs, *folding.SKIP_PASS)
    return made


@once
def _division_routines() -> bytes:
    def build() -> bytes:
        with workshop("the division routines") as shop:
            source = str(TAHITI.library_folders[0] / "division.c")
            flags = ("-x", "c", "-O1", "-disable-llvm-passes", "-ffp-contract=off", "-fvisibility=default", "-Werror")
            plain = shop.clang(*TAHITI.machine_flags, *flags, "-emit-llvm-bc", source, failure="do not compile.")
            # With more passes a choice becomes an addition with carry, on which the back end may crash.
            return after_passes(shop, plain, "always-inline,function(sroa,early-cse,instsimplify,simplifycfg,dce)")

    return cache.kept(cache.key("division", fingerprint.of_compiler()), build)
