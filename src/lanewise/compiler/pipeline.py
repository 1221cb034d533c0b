"""The stages of a build: source or bitcode to IR, IR and library to an object file, and that to a code object."""

import os
import re
from pathlib import Path
from posixpath import normpath
from typing import Literal, NamedTuple

from lanewise.compiler import includes, ir, spir
from lanewise.compiler.builtins import builtin_library
from lanewise.compiler.job import BITCODE_MAGIC, Job
from lanewise.compiler.options import BuildOptions, parse_options
from lanewise.compiler.target import TAHITI
from lanewise.compiler.toolchain import Workshop, workshop
from lanewise.errors import BuildError, InputError

Product = Literal["code object", "assembly", "bitcode", "textual IR"]

_UNTOUCHED = ("-x", "ir", "-disable-llvm-passes")


class Output(NamedTuple):
    content: bytes
    log: str
    watched: includes.Watched


def translate(job: Job, product: Product) -> Output:
    options = parse_options(job.options)
    if job.language in ("assembly", "code object") and product != "code object":
        raise InputError(f"{job.name}: {job.language} cannot be turned into {product}. See `lanewise disasm`.")
    with workshop(job.name) as shop:
        watched: includes.Watched = {}
        if job.language == "code object":
            content = job.content
        elif job.language == "assembly":
            content = _link(shop, _assemble(shop, job))
        elif job.language == "LLVM IR":
            content = _finish(shop, job, options, _read_ir(shop, job), product)
        else:
            module, sources, watched = _front_end(shop, job, options)
            module = module if product == "assembly" else ir.with_sources(module, sources)
            content = _finish(shop, job, options, module, product)
        return Output(content, shop.log, watched)


def _front_end(shop: Workshop, job: Job, options: BuildOptions) -> tuple[str, dict[str, str], includes.Watched]:
    """Unoptimised IR, the text of each file that went into it, and the files to watch."""
    source = shop.file("source", f"#line 1 {ir.c_string(job.name.encode())}\n".encode() + job.content)
    listing = Path(shop.file("headers", b""))
    folders = [job.folder] if job.folder else []
    module = shop.clang(
        *TAHITI.machine_flags,
        *TAHITI.language_flags,
        *("-finclude-default-header", "-fdeclare-opencl-builtins"),
        *("-emit-llvm", "-disable-llvm-passes", "-discard-value-names", "-cl-kernel-arg-info", "-ffp-contract=on"),
        *("-debug-info-kind=line-tables-only", "-dwarf-version=5", "-fdebug-compilation-dir=."),
        "-fgnu89-inline",  # By C99's rule, a plain `inline` function is undefined wherever it is not inlined.
        "-Wno-error=incompatible-pointer-types",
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
        sources[normpath(os.fsencode(header).decode(errors="replace"))] = text
    watched = includes.watch(headers, folders + options.include_folders, list(sources.values()))
    return module.replace(f"{shop.folder}/", ""), sources, watched


def _read_ir(shop: Workshop, job: Job) -> str:
    """The job's module as text for amdgcn. A tool of its own reads it, because damaged bitcode can crash LLVM."""
    path = shop.file("input", job.content)
    failure = "is damaged, or is not IR that LLVM 22 can read."
    # Clang puts its own triple in the place of the module's, so it must be told the module's.
    triple = _triple(job.content)
    if triple is None:
        raise BuildError(f"{job.name}: is not IR for amdgcn, spir or spir64. Build it for one of those.")
    module = shop.clang("-triple", triple, *_UNTOUCHED, "-emit-llvm", "-w", path, failure=failure)
    text = module.decode(errors="replace").replace(f"{shop.folder}/", "")
    return text if triple == TAHITI.triple else spir.to_amdgcn(text, job.name)


def _triple(content: bytes) -> str | None:
    raise NotImplementedError(BITCODE_MAGIC)


def _finish(shop: Workshop, job: Job, options: BuildOptions, module: str, product: Product) -> bytes:
    if product == "textual IR":
        return module.encode()
    if product == "bitcode":
        path = shop.file("module", module.encode())
        return shop.clang(*TAHITI.machine_flags, *_UNTOUCHED, "-emit-llvm-bc", path, failure="is not valid IR.")
    if job.wide_groups and not ir.has_folded_group_size(module):
        module = ir.widen_groups(module)
    module = ir.with_library_setting(module, "__correctly_rounded_sqrt", options.rounds_correctly)
    made = shop.clang(
        *TAHITI.machine_flags,
        *("-x", "ir", options.level, "-S" if product == "assembly" else "-emit-obj"),
        *("-vectorize-loops", "-vectorize-slp", "-mllvm", "-amdgpu-simplify-libcall=0"),
        *("-mlink-builtin-bitcode", shop.file("builtins", job.builtins or builtin_library(TAHITI))),
        *(flag for flag in options.flags if flag == "-w"),
        shop.file("module", ir.with_base_types(ir.internalize(module)).encode()),
        failure="cannot be turned into Southern Islands code.",
    )
    return made if product == "assembly" else _link(shop, made)


def _assemble(shop: Workshop, job: Job) -> bytes:
    # With line information of its own, such as `cc -S` writes, the file keeps that. Otherwise its own lines serve.
    own_lines = not re.search(rb"^\s*\.(loc|file\s+\d)", job.content, re.MULTILINE)
    path = shop.file("source", job.content + b"\n")
    return shop.run(
        *("clang", "-cc1as", "-triple", TAHITI.triple, "-target-cpu", TAHITI.processor, "-filetype", "obj"),
        *("-mrelocation-model", "pic", "-dwarf-version=5", "-fdebug-compilation-dir=."),
        *(["-debug-info-kind=constructor", "-main-file-name", job.name] if own_lines else []),
        path,
        failure="does not assemble.",
    )


def _link(shop: Workshop, object_file: bytes) -> bytes:
    path = shop.file("object", object_file)
    return shop.run("ld.lld", "-shared", "--no-undefined", "--threads=1", path, failure="does not link.")
