"""Reads an AMDGPU code object. The format is in LLVM's "User Guide for AMDGPU Backend"."""

from io import BytesIO
from posixpath import join, normpath
from struct import unpack_from
from typing import Annotated, Any

from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection
from msgspec import Meta, Struct, field, json, msgpack

from lanewise.model.codeobject import (
    BASE_TYPES_SECTION,
    SOURCES_SECTION,
    CodeObject,
    Function,
    KernelCode,
    Parameter,
    SourceLine,
)
from lanewise.model.errors import InputError

MAX_IMAGE_BYTES = 256 << 20
_DESCRIPTOR_BYTES = 64
_SOUTHERN_ISLANDS = {0x20, 0x21, 0x3A}  # EF_AMDGPU_MACH_AMDGCN_GFX600, 601 and 602
_OSABI_HSA = 64
_VERSIONS = range(3, 7)  # Code object versions with descriptors and MessagePack metadata.
_NT_AMDGPU_METADATA = 32
_R_AMDGPU_ABS64, _R_AMDGPU_RELATIVE64 = 3, 13
_R_X86_64_RELATIVE = 8
_SHF_ALLOC, _SHF_EXECINSTR, _SHF_COMPRESSED = 2, 4, 0x800
_USES_DYNAMIC_STACK = 1 << 11
_REBUILD = "Build it with `lanewise cc`."

_Count = Annotated[int, Meta(ge=0, lt=1 << 32)]


class _ArgumentRecord(Struct, rename=".{}".format):
    value_kind: str
    offset: _Count
    size: _Count
    name: str = ""
    type_name: str = ""
    address_space: str = ""
    pointee_align: _Count = 0
    access: str = ""
    is_const: bool = False
    is_restrict: bool = False
    is_volatile: bool = False


class _KernelRecord(Struct, rename=".{}".format):
    name: str
    symbol: str
    kernarg_segment_size: _Count
    sgpr_count: _Count
    vgpr_count: _Count
    max_flat_workgroup_size: _Count = 1024
    args: tuple[_ArgumentRecord, ...] = ()
    reqd_workgroup_size: tuple[_Count, _Count, _Count] | None = None
    uniform_work_group_size: int = 0
    workgroup_size_hint: tuple[_Count, ...] = ()
    vec_type_hint: str = ""

    @property
    def attributes(self) -> tuple[str, ...]:
        given = {
            "reqd_work_group_size": ",".join(map(str, self.reqd_workgroup_size or ())),
            "work_group_size_hint": ",".join(map(str, self.workgroup_size_hint)),
            "vec_type_hint": self.vec_type_hint,
        }
        return tuple(f"{name}({value})" for name, value in given.items() if value)


class _Metadata(Struct):
    kernels: tuple[_KernelRecord, ...] = field(default=(), name="amdhsa.kernels")
    printf_formats: tuple[str, ...] = field(default=(), name="amdhsa.printf")


def read_code_object(binary: bytes, name: str) -> CodeObject:
    _check_header(binary, name)
    try:
        return _read(ELFFile(BytesIO(binary)), name)
    except InputError:
        raise
    except Exception as error:  # pyelftools lets through whatever a damaged field happens to cause.
        raise InputError(f"{name}: is a damaged code object ({error or type(error).__name__}). {_REBUILD}") from None


def read_cpu_code(binary: bytes, name: str) -> tuple[CodeObject, int]:
    """What Lanewise has just built for the CPU device, and the bytes of its thread-local variables."""
    elf: Any = ELFFile(BytesIO(binary))
    return _read(elf, name), sum(segment["p_memsz"] for segment in elf.iter_segments("PT_TLS"))


def symbol_addresses(binary: bytes) -> dict[str, int]:
    """Of a code object that Lanewise has just built."""
    elf: Any = ELFFile(BytesIO(binary))
    return {symbol.name: symbol["st_value"] for symbol in elf.get_section_by_name(".symtab").iter_symbols()}


def _check_header(binary: bytes, name: str) -> None:
    if not binary.startswith(b"\x7fELF") or len(binary) < 64:
        raise InputError(f"{name}: is not a code object: it has no ELF header. {_REBUILD}")
    system, abi_version, kind, machine, processor = unpack_from("<7xBB7xHH28xB", binary)
    if machine != 224 or binary[4:6] != b"\2\1":
        problem = "is an ELF file, but not for an AMD GCN GPU"
    elif processor not in _SOUTHERN_ISLANDS:
        problem = f"is for another GPU (EF_AMDGPU_MACH {processor:#x}), not Southern Islands (gfx600 to gfx602)"
    elif system != _OSABI_HSA or abi_version + 2 not in _VERSIONS:
        problem = f"is not an HSA code object of version {_VERSIONS[0]} to {_VERSIONS[-1]}"
    elif kind != 3:
        raise InputError(f"{name}: is not linked. Link it with `ld.lld -shared`, or build it with `lanewise cc`.")
    else:
        return
    raise InputError(f"{name}: {problem}. {_REBUILD}")


def _read(elf: Any, name: str) -> CodeObject:
    sections = list(elf.iter_sections())
    for section in sections:
        if section["sh_type"] != "SHT_NOBITS" and section["sh_offset"] + section["sh_size"] > elf.stream_len:
            raise ValueError(f"section {section.name} is cut short")
        if section["sh_flags"] & _SHF_COMPRESSED and section.data_size > MAX_IMAGE_BYTES:
            raise ValueError(f"section {section.name} is too large")
    image = _lay_out(elf, name)
    symbols = [s for table in sections if isinstance(table, SymbolTableSection) for s in table.iter_symbols()]
    metadata = _metadata(elf)
    kernels = _kernels(elf, image, symbols, metadata)
    functions = _functions(sections, symbols, kernels)
    if any(function.address + function.size > len(image) for function in functions):
        raise ValueError("its code lies outside its segments")
    if not {kernel.entry for kernel in kernels.values()} <= {function.address for function in functions}:
        raise ValueError("a kernel descriptor does not point at code")
    rows = _line_rows(elf)
    return CodeObject(
        image=image,
        relocations=_relocations(elf, sections, len(image), name),
        functions=functions,
        kernels=kernels,
        line_addresses=tuple(address for address, _ in rows),
        lines=tuple(line for _, line in rows),
        sources=_own_section(elf, SOURCES_SECTION, dict[str, str]),
        printf_formats=tuple(text for note in metadata for text in note.printf_formats),
    )


def _lay_out(elf: Any, name: str) -> bytes:
    segments = list(elf.iter_segments("PT_LOAD"))
    size = max((segment["p_vaddr"] + segment["p_memsz"] for segment in segments), default=0)
    if size > MAX_IMAGE_BYTES:
        raise InputError(f"{name}: its code and constants exceed the limit of {MAX_IMAGE_BYTES >> 20} MiB.")
    image = bytearray(size)
    for segment in segments:
        start, length = segment["p_vaddr"], segment["p_filesz"]
        if length > segment["p_memsz"] or segment["p_offset"] + length > elf.stream_len:
            raise ValueError("a segment is cut short")
        image[start : start + length] = segment.data()
    return bytes(image)


def _relocations(elf: Any, sections: list[Any], image_size: int, name: str) -> tuple[tuple[int, int], ...]:
    found, relative = [], _R_X86_64_RELATIVE if elf["e_machine"] == "EM_X86_64" else _R_AMDGPU_RELATIVE64
    for section in sections:
        if not (isinstance(section, RelocationSection) and section["sh_flags"] & _SHF_ALLOC):
            continue
        for relocation in section.iter_relocations():
            address = relocation["r_addend"]
            if relocation["r_info_type"] == _R_AMDGPU_ABS64:
                symbol = elf.get_section(section["sh_link"]).get_symbol(relocation["r_info_sym"])
                if symbol["st_shndx"] == "SHN_UNDEF":
                    raise InputError(f"{name}: uses {symbol.name}, which it does not define. {_REBUILD}")
                address += symbol["st_value"]
            elif relocation["r_info_type"] != relative:
                raise InputError(f"{name}: has an unsupported relocation, type {relocation['r_info_type']}. {_REBUILD}")
            if relocation["r_offset"] + 8 > image_size:
                raise ValueError("a relocation lies outside its segments")
            found.append((relocation["r_offset"], address))
    return tuple(found)


def _functions(sections: list[Any], symbols: list[Any], kernels: dict[str, KernelCode]) -> tuple[Function, ...]:
    """Covers all code. Assembly often has no sizes or no symbols: a function then reaches to the next one."""
    typed = {symbol["st_value"]: symbol for symbol in symbols if symbol["st_info"]["type"] == "STT_FUNC"}
    names = {address: symbol.name for address, symbol in typed.items()}
    names |= {kernel.entry: kernel.name for kernel in kernels.values()}
    functions = []
    for section in sections:
        if section["sh_flags"] & _SHF_EXECINSTR and section["sh_size"]:
            first, end = section["sh_addr"], section["sh_addr"] + section["sh_size"]
            starts = sorted({first, *(address for address in names if first <= address < end)})
            for start, following in zip(starts, [*starts[1:], end], strict=True):
                room = following - start
                size = min(typed[start]["st_size"] or room, room) if start in typed else room
                functions.append(Function(names.get(start, section.name), start, size))
    return tuple(sorted(functions, key=lambda function: function.address))


def _metadata(elf: Any) -> list[_Metadata]:
    return [
        msgpack.decode(note["n_descdata"], type=_Metadata)
        for section in elf.iter_sections("SHT_NOTE")
        for note in section.iter_notes()
        if note["n_name"] == "AMDGPU" and note["n_type"] == _NT_AMDGPU_METADATA
    ]


def _kernels(elf: Any, image: bytes, symbols: list[Any], metadata: list[_Metadata]) -> dict[str, KernelCode]:
    descriptors = {symbol.name: symbol["st_value"] for symbol in symbols if symbol.name.endswith(".kd")}
    records = {record.symbol: record for note in metadata for record in note.kernels}
    if missing := records.keys() - descriptors.keys():
        raise ValueError(f"its metadata names the descriptor {min(missing)}, which is not there")
    base_types = _own_section(elf, BASE_TYPES_SECTION, dict[str, list[str]])
    kernels = (
        _kernel(image, descriptors[symbol], symbol, records.get(symbol), base_types) for symbol in records | descriptors
    )
    return {kernel.name: kernel for kernel in kernels}


def _kernel(
    image: bytes, address: int, symbol: str, record: _KernelRecord | None, base_types: dict[str, list[str]]
) -> KernelCode:
    descriptor = image[address : address + _DESCRIPTOR_BYTES]
    local, private, argument_bytes, entry_offset, resources, properties = unpack_from("<III4xq24xI4xH6x", descriptor)
    if record is None:  # The descriptor counts registers in granules.
        vector, scalar = 4 * ((resources & 63) + 1), 8 * ((resources >> 6 & 15) + 1)
        record = _KernelRecord(symbol.removesuffix(".kd"), symbol, argument_bytes, scalar, vector)
    if any(argument.offset + argument.size > record.kernarg_segment_size for argument in record.args):
        raise ValueError(f"an argument of {record.name} lies outside its argument segment")
    resolved = dict(enumerate(base_types.get(record.name, ())))
    parameters = [
        Parameter(
            a.value_kind,
            a.offset,
            a.size,
            a.name,
            a.type_name,
            resolved.get(i, ""),
            a.address_space,
            a.pointee_align,
            a.access,
            tuple(name for name in ("const", "restrict", "volatile") if getattr(a, f"is_{name}")),
        )
        for i, a in enumerate(record.args)
    ]
    return KernelCode(
        name=record.name,
        entry=address + entry_offset,
        descriptor=descriptor,
        parameters=tuple(p for p in parameters if not p.kind.startswith("hidden_")),
        hidden_parameters=tuple(p for p in parameters if p.kind.startswith("hidden_")),
        argument_bytes=record.kernarg_segment_size,
        local_bytes=local,
        private_bytes=private,
        dynamic_stack=bool(properties & _USES_DYNAMIC_STACK),
        vector_registers=record.vgpr_count,
        scalar_registers=record.sgpr_count,
        max_group_size=record.max_flat_workgroup_size,
        required_group_size=record.reqd_workgroup_size if any(record.reqd_workgroup_size or ()) else None,
        uniform_groups=bool(record.uniform_work_group_size),
        attributes=record.attributes,
    )


def _own_section(elf: Any, name: str, kind: Any) -> Any:
    section = elf.get_section_by_name(name)
    return json.decode(section.data() if section else b"{}", type=kind)


def _line_rows(elf: Any) -> list[tuple[int, SourceLine | None]]:
    """Where the line changes. Code that the compiler could not place (line 0) stays with the line before it."""
    if not elf.get_section_by_name(".debug_info"):
        return []
    rows: dict[int, SourceLine | None] = {}
    dwarf = elf.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
    for unit in dwarf.iter_CUs():
        if program := dwarf.line_program_for_CU(unit):
            states = [entry.state for entry in program.get_entries() if entry.state]
            files = file_names(program)
            for state in states:
                if state.end_sequence:
                    rows.setdefault(state.address, None)
                elif state.line > 0:
                    rows[state.address] = SourceLine(files[state.file], state.line)
    changes: list[tuple[int, SourceLine | None]] = []
    for address in sorted(rows):
        if not changes or changes[-1][1] != rows[address]:
            changes.append((address, rows[address]))
    return changes


def file_names(program: Any) -> dict[int, str]:
    """As the compiler was given them: folder 0, where it ran, is left off."""
    first = 0 if program["version"] >= 5 else 1
    folders = dict(enumerate(program["include_directory"], first)) | {0: b""}
    return {
        number: normpath(join(folders[file.dir_index], file.name)).decode(errors="replace")
        for number, file in enumerate(program["file_entry"], first)
    }
