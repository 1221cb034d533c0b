"""Builds the OpenCL C builtin library into one bitcode file."""

from functools import cache as once

from lanewise.compiler import fingerprint
from lanewise.compiler.lowering import unspecified
from lanewise.compiler.overloads import expand
from lanewise.compiler.toolchain import Workshop, workshop
from lanewise.gpus.target import Target
from lanewise.model import cache
from lanewise.model.progress import preparing


@once
def builtin_library(target: Target, pattern: str = "*") -> bytes:
    """What the library's files that match the pattern define."""
    key = cache.key("builtin library", pattern, fingerprint.of_library(target))
    return cache.kept(key, lambda: _build(target, templates(target, pattern)))


def templates(target: Target, pattern: str) -> dict[str, str]:
    paths = {path.name: path for folder in reversed(target.library_folders) for path in folder.glob(f"{pattern}.cl")}
    return {name: paths[name].read_text(encoding="utf-8") for name in sorted(paths)}


def _build(target: Target, files: dict[str, str]) -> bytes:
    """Without line information, so that an inlined builtin takes the line of its call."""
    preparing("the OpenCL builtin library")
    with workshop("the builtin library") as shop:
        unoptimised = shop.clang(
            *target.machine_flags,
            *target.language_flags,
            *("-cl-std=CL3.0", "-ffp-contract=off", "-fno-builtin", "-Werror", "-fvisibility=default"),
            *("-emit-llvm-bc", "-discard-value-names", "-disable-llvm-verifier", "-disable-llvm-passes"),
            *("-O1", "-relaxed-aliasing", "-disable-lifetime-markers", *unspecified.LIBRARY_FLAGS),
            shop.file("library.cl", expand(files).encode()),
            failure="does not compile.",
        )
        # One pass is worth running ahead: it keeps builtins out of scratch memory in an unoptimised program. The
        # others would spend many seconds on overloads that nobody calls.
        return after_passes(shop, unoptimised, "sroa")


def after_passes(shop: Workshop, bitcode: bytes, passes: str) -> bytes:
    """The wheel has no `opt`, but lld serves."""
    flags = "-shared", "--lto-emit-llvm", f"--lto-newpm-passes={passes}", "--disable-verify"
    return shop.run("ld.lld", *flags, shop.file("library.bc", bitcode), failure="does not link.")
