"""Reads an AMDGPU code object. The format is in LLVM's "User Guide for AMDGPU Backend"."""

import re
from struct import unpack_from
from typing import Annotated, Any

from msgspec import Meta, Struct, field, msgpack
from msgspec.structs import replace

from lanewise.gpus import known_processors
from lanewise.gpus.amd.preloading import preloaded_words
from lanewise.model.codeobject import BASE_TYPES_SECTION, CodeObject, KernelCode, Parameter
from lanewise.model.elf import REBUILD, Elf
from lanewise.model.errors import InputError

_DESCRIPTOR_BYTES = 64
_PRELOADING_BYTES = 256  # for firmware that cannot preload arguments. Older compilers put a trap there.
_CONSTRUCTING = "amdgcn.device.init.kd"  # It calls the constructors, even where clang has made them kernels themselves.
_OSABI_HSA = 64
_VERSIONS = range(3, 7)  # Code object versions with descriptors and MessagePack metadata.
_NT_AMDGPU_METADATA = 32
_R_AMDGPU_ABS64, _R_AMDGPU_RELATIVE64 = 3, 13
_IS_WAVE32, _USES_DYNAMIC_STACK = 1 << 10, 1 << 11
_CDNA3 = (0x4C, 0x5F)  # as EF_AMDGPU_MACH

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
    kind: str = "normal"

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


def read_code_object(binary: bytes, name: str, machines: tuple[int, ...]) -> CodeObject:
    """`machines` are the values of EF_AMDGPU_MACH that the family runs."""
    _check_header(binary, name, machines)
    try:
        elf = Elf(binary, name)
        metadata = _metadata(elf.file)
        code = elf.code(_kernels(elf, metadata), _R_AMDGPU_RELATIVE64, _R_AMDGPU_ABS64)
        if undefined := {name for _, name, _ in code.references} - {each.name for each in code.variables}:
            raise ValueError(f"it uses the variable {min(undefined)}, which it does not define")
        formats = tuple(text for note in metadata for text in note.printf_formats)
        return replace(code, printf_formats=formats, has_heap=not elf.is_ours and _may_allocate(code, binary))
    except InputError:
        raise
    except Exception as error:  # pyelftools lets through whatever a damaged field happens to cause.
        raise InputError(f"{name}: is a damaged code object ({error or type(error).__name__}). {REBUILD}") from None


def _may_allocate(code: CodeObject, binary: bytes) -> bool:
    """Before version 5, no argument shows that."""
    sign = "hidden_heap_v1" if binary[8] + 2 >= 5 else "hidden_hostcall_buffer"
    return any(each.kind == sign for kernel in code.kernels.values() for each in kernel.hidden_parameters)


def _check_header(binary: bytes, name: str, machines: tuple[int, ...]) -> None:
    if not binary.startswith(b"\x7fELF") or len(binary) < 64:
        raise InputError(f"{name}: is not a code object: it has no ELF header. {REBUILD}")
    system, abi_version, kind, machine, processor = unpack_from("<7xBB7xHH28xB", binary)
    if machine != 224 or binary[4:6] != b"\2\1":
        problem = "is an ELF file, but not for an AMD GCN GPU"
    elif processor not in machines:
        named = re.search(rb"amdhsa\.target..?amdgcn-amd-amdhsa--([\w-]{1,20})", binary, re.DOTALL)
        known = known_processors()
        other = f": its metadata names {named[1].decode()}" if named else ""
        problem = f"is for another GPU (EF_AMDGPU_MACH {processor:#x}){other}. Lanewise runs code for {known}"
    elif system != _OSABI_HSA or abi_version + 2 not in _VERSIONS:
        problem = f"is not an HSA code object of version {_VERSIONS[0]} to {_VERSIONS[-1]}"
    elif kind != 3:
        raise InputError(f"{name}: is not linked. Link it with `ld.lld -shared`, or build it with `lanewise cc`.")
    else:
        return
    raise InputError(f"{name}: {problem}. {REBUILD}")


def _metadata(elf: Any) -> list[_Metadata]:
    return [
        msgpack.decode(note["n_descdata"], type=_Metadata)
        for section in elf.iter_sections("SHT_NOTE")
        for note in section.iter_notes()
        if note["n_name"] == "AMDGPU" and note["n_type"] == _NT_AMDGPU_METADATA
    ]


def _kernels(elf: Elf, metadata: list[_Metadata]) -> dict[str, KernelCode]:
    descriptors = {symbol.name: symbol["st_value"] for symbol in elf.symbols if symbol.name.endswith(".kd")}
    records = {record.symbol: record for note in metadata for record in note.kernels}
    if missing := records.keys() - descriptors.keys():
        raise ValueError(f"its metadata names the descriptor {min(missing)}, which is not there")
    if _CONSTRUCTING in records and sum(record.kind == "init" for record in records.values()) > 1:
        records[_CONSTRUCTING] = replace(records[_CONSTRUCTING], kind="normal")
    base_types = elf.own_section(BASE_TYPES_SECTION, dict[str, list[str]])
    kernels = (
        _kernel(elf, descriptors[symbol], symbol, records.get(symbol), base_types) for symbol in records | descriptors
    )
    return {kernel.name: kernel for kernel in kernels}


def _kernel(
    elf: Elf, address: int, symbol: str, record: _KernelRecord | None, base_types: dict[str, list[str]]
) -> KernelCode:
    descriptor = elf.image[address : address + _DESCRIPTOR_BYTES]
    local, private, argument_bytes, entry_offset, resources, properties = unpack_from("<III4xq24xI4xH6x", descriptor)
    preloaded = preloaded_words(descriptor)
    if record is None:  # The descriptor counts registers in granules.
        granule = 8 if properties & _IS_WAVE32 or elf.file["e_flags"] & 0xFF in _CDNA3 else 4
        vector, scalar = granule * ((resources & 63) + 1), 8 * ((resources >> 6 & 15) + 1)
        record = _KernelRecord(symbol.removesuffix(".kd"), symbol, argument_bytes, scalar, vector)
    if any(argument.offset + argument.size > record.kernarg_segment_size for argument in record.args):
        raise ValueError(f"an argument of {record.name} lies outside its argument segment")
    if preloaded and 4 * preloaded.stop > record.kernarg_segment_size + 3:
        raise ValueError(f"{record.name} preloads more than its argument segment")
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
        wavefront_size=32 if properties & _IS_WAVE32 else 64,
        prologue_bytes=_PRELOADING_BYTES if preloaded else 0,
        role="" if record.kind == "normal" else record.kind,
    )
