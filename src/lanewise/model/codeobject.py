"""What a code object holds, as plain data."""

from bisect import bisect_right
from functools import lru_cache

from msgspec import Struct

# Sections that Lanewise adds to what it builds. Each holds JSON, and its name ends with the version of its format.
SOURCES_SECTION = ".lanewise.sources.1"  # {file: text}
BASE_TYPES_SECTION = ".lanewise.types.1"  # {kernel: [each parameter's type, with typedefs resolved]}

PRINTF_RECORDS = "lanewise.printf.1"
"""Stands in the metadata where LLVM lists printf formats, and says that calls are recorded in Lanewise's way."""


class Parameter(Struct, frozen=True):
    """One entry of a kernel's argument segment, in the words of LLVM's code object metadata."""

    kind: str  # by_value, global_buffer, dynamic_shared_pointer, image, sampler, hidden_...
    offset: int
    size: int
    name: str = ""
    type_name: str = ""  # as the source spells it: "real*"
    base_type_name: str = ""  # with typedefs resolved, where that is known: "float*"
    address_space: str = ""  # global, constant or local, for a pointer
    pointee_align: int = 0
    access: str = ""  # read_only, write_only or read_write, for an image
    qualifiers: tuple[str, ...] = ()  # const, restrict and volatile, for a pointer

    @property
    def resolved_type(self) -> str:
        return self.base_type_name or self.type_name


class KernelCode(Struct, frozen=True):
    name: str
    entry: int
    descriptor: bytes  # how it starts, in a form that only its family reads
    parameters: tuple[Parameter, ...]  # those that the user passes
    hidden_parameters: tuple[Parameter, ...]
    argument_bytes: int
    local_bytes: int  # for each work-group, without `local` arguments
    private_bytes: int  # for each work-item
    dynamic_stack: bool
    vector_registers: int
    scalar_registers: int
    max_group_size: int
    required_group_size: tuple[int, int, int] | None
    uniform_groups: bool  # built on the promise that the local size divides the global size
    attributes: tuple[str, ...] = ()  # as in the source: "vec_type_hint(float4)"


class Function(Struct, frozen=True):
    """A stretch of machine code. Kernels are functions too."""

    name: str
    address: int
    size: int


class SourceLine(Struct, frozen=True, order=True):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class CodeObject(Struct, frozen=True):
    """Addresses are offsets into `image`."""

    image: bytes  # the loadable segments, laid out
    relocations: tuple[tuple[int, int], ...]  # (place, address): a 64-bit word that needs the load address added
    functions: tuple[Function, ...]  # in address order
    kernels: dict[str, KernelCode]
    line_addresses: tuple[int, ...]  # ascending; `lines[i]` holds from `line_addresses[i]` on
    lines: tuple[SourceLine | None, ...]
    sources: dict[str, str]  # the text of the files that `lines` names, where it is known
    printf_formats: tuple[str, ...] = ()

    def line_at(self, address: int) -> SourceLine | None:
        row = bisect_right(self.line_addresses, address)
        return self.lines[row - 1] if row else None

    def text_of(self, where: SourceLine) -> str:
        """The source text of a line, or nothing if it is unknown."""
        lines = _lines_of(self.sources.get(where.file, ""))
        return lines[where.line - 1].strip() if 0 < where.line <= len(lines) else ""

    def place(self, where: SourceLine | None) -> tuple[str | None, int | None, str]:
        """The file, line and source text, as results have them."""
        return (where.file, where.line, self.text_of(where)) if where else (None, None, "")


@lru_cache(maxsize=256)
def _lines_of(text: str) -> list[str]:
    """Every launch asks for many lines of the same few files."""
    return text.split("\n")
