"""The stages of a build: source or bitcode to IR, IR and library to an object file, and that to a code object."""

import os
import re
from pathlib import Path
from posixpath import normpath
from typing import Literal, NamedTuple

from msgspec.structs import replace

from lanewise.compiler import backend, includes, ir, printf, spir
from lanewise.compiler.builtins import builtin_library
from lanewise.compiler.checking.plan import Plan, Variant
from lanewise.compiler.job import Job
from lanewise.compiler.lowering import unspecified
from lanewise.compiler.marks.plan import PREFIX, SETTINGS_SYMBOL, Marks, Purpose
from lanewise.compiler.options import BuildOptions, parse_options
from lanewise.compiler.target import HEADER, LIBRARY
from lanewise.compiler.toolchain import Workshop, workshop
from lanewise.gpus.amd.si.target import TAHITI
from lanewise.model.codeobject import SOURCES_SECTION
from lanewise.model.errors import BuildError, InputError

Product = Literal["code object", "assembly", "bitcode", "textual IR"]

_UNTOUCHED = ("-x", "ir", "-disable-llvm-passes")
# Both lie deep in empty folders, so that `#include "../x.h"` finds nothing of ours, and no stranger's file in /tmp.
_MAX_CLIMB = 16
_SOURCE = f"own/{'_/' * _MAX_CLIMB}lanewise-source"
_EMBEDDED = f"given/{'_/' * _MAX_CLIMB}embedded"
_LOWERED_BUILTINS = {
    "__printf_alloc": "another runtime's printf(...)",
    "__translate_sampler_initializer": "a sampler constant (sampler_t)",
}
_UNDEFINED = re.compile(r"undefined (?:\w+ )?symbol: (.*)\n>>> referenced by (.*)")


class Output(NamedTuple):
    content: bytes
    log: str
    watched: includes.Watched
    module: bytes  # what the front end made
    plan: Plan | None = None
    marks: Marks | None = None
    notice: str = ""


def translate(job: Job, product: Product) -> Output:
    options, module = parse_options(job.options, job.working_folder), ""
    if job.language in ("assembly", "code object") and product != "code object":
        raise InputError(f"{job.name}: {job.language} cannot be turned into {product}. See `lanewise disasm`.")
    with workshop(job.name) as shop:
        watched: includes.Watched = {}
        if job.checking:
            return _for_checking(shop, job, options, job.checking)
        if job.sampled_for:
            return _for_sampling(shop, job, options, job.sampled_for)
        if job.language == "code object":
            content = job.content
        elif job.language == "assembly":
            content = _link(shop, job, _assemble(shop, job))
        elif job.language == "LLVM IR":
            content = _finish(shop, job, options, _read_ir(shop, job), product)
        else:
            module, sources, watched = _front_end(shop, job, options)
            module = module if product == "assembly" else ir.with_sources(module, sources)
            content = _finish(shop, job, options, module, product)
        return Output(content, shop.log, watched, module.encode(), notice=shop.notice)


def compile_module(job: Job, headers: dict[str, str]) -> tuple[str, dict[str, str], str]:
    """Unoptimised IR, its sources and the log. The headers are given by name, and are found before any -I folder's."""
    options = parse_options(job.options, job.working_folder)
    with workshop(job.name) as shop:
        for name, text in headers.items():
            parts = normpath(name).split("/")
            if parts[0] == "" or parts[-1] in (".", "..") or parts.count("..") > _MAX_CLIMB:
                raise BuildError(
                    f"{job.name}: the header name {name!r} must be a relative path to a file, "
                    f"at most {_MAX_CLIMB} folders up."
                )
            shop.file(f"{_EMBEDDED}/{name}", text.encode(), shown_as=name)
        options.include_folders.insert(0, str(shop.folder / _EMBEDDED))
        module, sources, _ = _front_end(shop, job, options)
        return module, sources, shop.log


def link_modules(jobs: list[Job]) -> tuple[str, str]:
    """The IR of all of them as one module, and the log."""
    with workshop(jobs[0].name) as shop:
        others = []
        for number, job in enumerate(jobs[1:]):
            bitcode = _finish(shop, job, BuildOptions(), _read_ir(shop, job), "bitcode")
            others += ["-mlink-bitcode-file", shop.file(f"part{number}", bitcode)]
        first = shop.file("module", _read_ir(shop, jobs[0]).encode())
        module = shop.clang(*TAHITI.machine_flags, *_UNTOUCHED, "-emit-llvm", *others, first, failure="does not link.")
        return module.decode(errors="replace"), shop.log


def portable_module(shop: Workshop, job: Job) -> str:
    """The job's IR as another back end needs it: no marks, no variables, printf as stores, and only kernels visible."""
    module = ir.without_variables(_with_sampling_off(_read_ir(shop, job)))
    return unspecified.made_harmless(ir.internalize(printf.lower(module)))


def _front_end(shop: Workshop, job: Job, options: BuildOptions) -> tuple[str, dict[str, str], includes.Watched]:
    """Unoptimised IR, the text of each file that went into it, and the files to watch."""
    if options.lacking and "-w" not in options.flags:
        shop.log += f"{job.name}: warning: {options.lacking}\n"
    source = shop.file(_SOURCE, f"#line 1 {ir.c_string(job.name.encode())}\n".encode() + job.content)
    listing = Path(shop.file("headers", b""))
    folders = [job.folder] if job.folder else []
    module = shop.clang(
        *TAHITI.machine_flags,
        *TAHITI.language_flags,
        *("-finclude-default-header", "-fdeclare-opencl-builtins", "-D__LANEWISE__", f"-isystem{HEADER.parent}"),
        *("-emit-llvm", "-disable-llvm-passes", "-discard-value-names", "-cl-kernel-arg-info", "-ffp-contract=on"),
        *("-debug-info-kind=limited", "-dwarf-version=4", "-fdebug-compilation-dir=."),
        f"-fdebug-prefix-map={LIBRARY}=lanewise",
        "-fgnu89-inline",  # By C99's rule, a plain `inline` function is undefined wherever it is not inlined.
        "-Wno-error=incompatible-pointer-types",
        *unspecified.FRONT_END_FLAGS,
        *("-header-include-file", str(listing)),
        *(f"-iquote{folder}" for folder in folders),
        *options.front_end_flags,
        source,
        failure="does not compile.",
    ).decode()
    # The listing escapes backslashes and quotes.
    headers = [re.sub(r"\\(.)", r"\1", os.fsdecode(line)) for line in listing.read_bytes().splitlines()]
    sources = {normpath(job.name): job.content.decode()}
    for header in headers:
        text = (includes.read_header(header) or b"").decode("utf-8-sig", errors="replace")
        sources[normpath(_without_workshop(shop, os.fsencode(header).decode(errors="replace")))] = text
    watched = includes.watch(headers, folders + options.include_folders, [job.options, *sources.values()])
    return _without_workshop(shop, module), sources, watched


def _without_workshop(shop: Workshop, text: str) -> str:
    return text.replace(str(shop.folder / _SOURCE), "source").replace(f"{shop.folder / _EMBEDDED}/", "embedded/")


def _read_ir(shop: Workshop, job: Job) -> str:
    """The job's module as text for amdgcn. Another process reads it, because damaged bitcode can crash LLVM."""
    # Clang overwrites the module's triple with its own. Having no back end for SPIR, it leaves the data layout alone.
    module = shop.clang(
        *("-triple", "spir64", *_UNTOUCHED, "-emit-llvm", "-w", shop.file("input", job.content)),
        failure="is damaged, or is not IR that LLVM 22 can read.",
    ).decode(errors="replace")
    layout = "".join(re.findall(r'^target datalayout = "(.*)"$', module, re.MULTILINE))
    header = f'target triple = "{TAHITI.triple}"\ntarget datalayout = "{TAHITI.data_layout}"\n'
    module = header + re.sub(r"^(target \w+ =|; ModuleID =) .*\n", "", module, flags=re.MULTILINE)
    if layout.startswith(("e-i64:64-v16:16-v24", "e-p:32:32-i64:64-v16:16-v24")) and "-A5" not in layout:
        return spir.to_amdgcn(module, job.name, pointer_bits=32 if "p:32:32" in layout else 64)
    if "-p5:32:32" not in layout or "-A5" not in layout:
        raise BuildError(f"{job.name}: is not IR for amdgcn, spir or spir64. Build it for one of those.")
    if others := set(re.findall(r'"target-cpu"="([^"]*)"', module)) - {*TAHITI.processor_family}:
        raise BuildError(f"{job.name}: is IR for {min(others)}, not for Southern Islands. Build it with -mcpu=tahiti.")
    return module


def _for_checking(shop: Workshop, job: Job, options: BuildOptions, variant: Variant) -> Output:
    from lanewise.compiler.checking.inlining import hide_builtins, inline_the_rest
    from lanewise.compiler.checking.module import instrument
    from lanewise.gpus.amd.elf import symbol_addresses

    def step(module: str, *flags: str) -> str:
        path = shop.file("module", module.encode())
        made = shop.clang(*TAHITI.machine_flags, "-emit-llvm", *flags, path, failure="cannot be built for checking.")
        return made.decode(errors="replace")

    unlinked = hide_builtins(_with_sampling_off(_read_ir(shop, job)), variant.kernel)
    linked = step(unlinked, *_UNTOUCHED, *_library_flags(shop, job))
    module, plan = instrument(step(inline_the_rest(linked, unlinked), "-x", "ir", "-O0"), variant)
    content = _finish(shop, job, replace(options, level="-O0" if variant.debug else "-O1"), module, "code object")
    addresses = symbol_addresses(content)
    for variable in plan.variables:
        variable.image_offset = addresses[variable.symbol] if variable.symbol else 0
    return Output(content, shop.log, {}, b"", plan)


def _for_sampling(shop: Workshop, job: Job, options: BuildOptions, purpose: Purpose) -> Output:
    from lanewise.compiler.marks.rewriting import with_marks
    from lanewise.gpus.amd.elf import symbol_addresses

    module, marks = with_marks(_read_ir(shop, job), purpose)
    content = _finish(shop, job, options, module, "code object")
    marks = replace(marks, settings_offset=symbol_addresses(content)[SETTINGS_SYMBOL])
    return Output(content, shop.log, {}, b"", marks=marks, notice=shop.notice)


def _with_sampling_off(module: str) -> str:
    if f"@{PREFIX}" not in module:
        return module
    from lanewise.compiler.marks.rewriting import without_marks

    return without_marks(module)


def _finish(shop: Workshop, job: Job, options: BuildOptions, module: str, product: Product) -> bytes:
    if product == "textual IR":
        return module.encode()
    if product == "bitcode":
        path = shop.file("module", module.encode())
        return shop.clang(*TAHITI.machine_flags, *_UNTOUCHED, "-emit-llvm-bc", path, failure="is not valid IR.")
    module = _with_sampling_off(module)
    if job.wide_groups and not ir.has_folded_group_size(module):
        module = ir.widen_groups(module)
    if not (job.checking and job.checking.debug):
        module = ir.without_variables(module)
    module = ir.with_library_setting(module, "__correctly_rounded_sqrt", options.rounds_correctly)
    module = ir.with_base_types(ir.internalize(printf.lower(module)))
    flags = [*_library_flags(shop, job), *(flag for flag in options.flags if flag == "-w")]
    if job.sampled_for:
        # Working out a marked loop's trip count may cost this much, so that it and its limit become one test.
        flags += ["-mllvm", "-scev-cheap-expansion-budget=32"]
    output = "-S" if product == "assembly" else "-emit-obj"
    made = backend.generate(shop, module, options.level, output, flags, is_timed=not job.checking)
    if product != "assembly":
        return _link(shop, job, made)
    # LLVM pads this count to match a low occupancy, past the 100 that its assembler takes. Both round up to 104.
    return re.sub(rb"(\.amdhsa_next_free_sgpr) 10[1-4]\b", rb"\1 100", made)


def _library_flags(shop: Workshop, job: Job) -> list[str]:
    """Work-item functions and printf are ours, because they read what our dispatcher writes. libclc's expect Mesa's."""
    libraries = [builtin_library(TAHITI, "workitem*"), job.builtins] if job.builtins else [builtin_library(TAHITI)]
    flags = []
    for number, library in enumerate(libraries):
        flags += ["-mlink-builtin-bitcode", shop.file(f"library{number}", library, shown_as="the builtin library")]
    return flags


def _assemble(shop: Workshop, job: Job) -> bytes:
    # A file with line information, such as `cc -S` writes, keeps that. Otherwise its own lines serve.
    own_lines = not re.search(rb"^[ \t]*\.(loc\s|file\s+\d)", job.content, re.MULTILINE)
    sources = ir.section_directives(SOURCES_SECTION, {normpath(job.name): job.content.decode()} if own_lines else {})
    path = shop.file("source", job.content + "\n".join(["", *sources, ""]).encode())
    return shop.run(
        *("clang", "-cc1as", "-triple", TAHITI.triple, "-target-cpu", TAHITI.processor, "-filetype", "obj"),
        *("-mrelocation-model", "pic", "-fdebug-compilation-dir=.", f"-fdebug-prefix-map={path}={job.name}"),
        *(["-debug-info-kind=constructor", "-dwarf-version=5"] if own_lines else ["-dwarf-version=4"]),
        *([f"-I{job.folder}"] if job.folder else []),
        path,
        failure="does not assemble.",
    )


def _link(shop: Workshop, job: Job, object_file: bytes) -> bytes:
    return link(shop, job, "-shared", "--no-undefined", "-Bsymbolic", shop.file("object", object_file))


def link(shop: Workshop, job: Job, *arguments: str) -> bytes:
    try:
        return shop.run("ld.lld", "--threads=1", *arguments, failure="does not link.")
    except BuildError as error:
        if problems := [_explain_undefined(job, *found) for found in _UNDEFINED.findall(error.log)]:
            raise BuildError(f"{job.name}: does not link.", "\n".join(problems)) from None
        raise


def _explain_undefined(job: Job, symbol: str, place: str) -> str:
    line = re.fullmatch(r".*:\d+ \((.*:\d+)\)|(.*:\d+)", place)
    where = (line[1] or line[2]) if line else job.name
    symbol = _LOWERED_BUILTINS.get(symbol, symbol)
    if "(" not in symbol and not symbol.startswith("_Z"):  # Only builtins are overloaded, and so have mangled names.
        return f"{where}: error: {symbol} is used but never defined. Define it."
    signature = re.sub(r" AS\d| vector\[(\d+)\]", lambda match: match[1] or "", symbol).replace("unsigned ", "u")
    library = "the chosen builtin library" if job.builtins else "Lanewise's builtin library"
    return f"{where}: error: {signature} is not in {library}. Do without it, or link a library that has it."
