"""Finds the loads and stores in the text of an `asm` statement."""

import re

from lanewise.gpus.target import AssemblyAccess

_SIZES = {"byte": 1, "ubyte": 1, "u8": 1, "short": 2, "ushort": 2, "u16": 2, "dword": 4}
_SIZES |= {f"dwordx{words}": 4 * words for words in (2, 3, 4)} | {
    f"b{bits}": bits // 8 for bits in (8, 16, 32, 64, 96, 128)
}
_ACCESS = re.compile(
    rf"(?P<unit>global|flat|ds)_(?P<verb>load|read|store|write)_(?P<size>{'|'.join(_SIZES)})\s+"
    r"\$\{?(?P<first>\d+)\}?[\s,]+\$\{?(?P<second>\d+)\}?(?:[\s,]+off\b)?"
    r"(?:[\s,]+(?:offset:(?P<offset>-?(?:0x[0-9a-f]+|[1-9]\d*|0))|(?P<coherent>glc|sc0|sc1)|slc|dlc|nt))*"
)
_ONLY_WAITS = re.compile(r"s_wait|s_nop|s_clause|buffer_(wb|inv|gl\d_inv)")
_USES_MEMORY = re.compile(
    r"(global|flat|scratch|t?buffer|image|s_load|s_store|s_buffer|s_atomic)_|ds_(?!b?permute|swizzle)"
)


def accesses_in(text: str) -> list[AssemblyAccess] | None:
    lines = (re.split(";|//", line)[0].strip() for line in text.lower().split("\n"))
    statements = [line for line in lines if line and not _ONLY_WAITS.match(line)]
    if not any(map(_USES_MEMORY.match, statements)):
        return []
    found = [match for each in statements if (match := _ACCESS.fullmatch(each))]
    return [*map(_access, found)] if len(found) == len(statements) else None


def _access(found: re.Match[str]) -> AssemblyAccess:
    stores, first, second = found["verb"] in ("store", "write"), int(found["first"]), int(found["second"])
    address, data = (first, second) if stores else (second, first)
    offset, size = int(found["offset"] or "0", 0), _SIZES[found["size"]]
    return AssemblyAccess(stores, address, offset, data, size, found["unit"] == "ds", bool(found["coherent"]))
