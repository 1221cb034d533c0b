"""Puts into words the accesses that were outside their memory."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from lanewise.emulator.dispatch import Dispatch, Worker
from lanewise.emulator.handlers import AccessFacts
from lanewise.memory.space import NEAR_NULL, PRIVATE_WINDOW, WINDOWS, Mapping, private_offset
from lanewise.semantics.disassembler import spell
from lanewise.semantics.effects import Space
from lanewise.model.words import signed
from lanewise.model.result import Finding


def place_of(dispatch: Dispatch, index: int) -> tuple[str | None, int | None, str, str]:
    """An instruction's file, line, source text and own text."""
    code, operation = dispatch.executable.code, dispatch.executable.operations[index]
    text = f"{operation.address:#x}: {'unknown' if operation.text == operation.trap else spell(operation)}"
    return *code.place(code.line_at(operation.address)), text


def wild_access(dispatch: Dispatch, index: int, miss: np.void) -> Finding:
    access = dispatch.executable.facts[index].accesses[int(miss["access"])]
    item = dispatch.global_id(int(miss["group"]), int(miss["item"]))
    kind, where = _locate(dispatch, access, int(miss["address"]))
    verb = "atomically updates" if access.atomic else "writes" if access.data_words else "reads"
    what = f"work-item {item} {verb} {access.size} byte{'s' * (access.size > 1)} {where}."
    return Finding(
        kind, f"kernel {dispatch.kernel.name}: {what}", *place_of(dispatch, index), max(1, int(miss["count"]))
    )


def near_misses(dispatch: Dispatch, workers: Sequence[Worker]) -> list[Finding]:
    """One for the reads and one for the writes of a line, however it was unrolled and whichever threads ran it."""
    tables = [worker.steps["near_misses"] for worker in workers]
    misses = [(int(index), table[index]) for table in tables for index in table["count"].nonzero()[0]]
    folded: dict[object, Finding] = {}
    for index, miss in sorted(misses, key=lambda found: (found[1]["group"], found[0])):
        finding = wild_access(dispatch, index, miss)
        key = finding.file, finding.line, dispatch.instructions[index].timing
        first = folded.get(key)
        folded[key] = replace(first, count=first.count + finding.count) if first else finding
    return list(folded.values())


def _locate(dispatch: Dispatch, access: AccessFacts, address: int) -> tuple[str, str]:
    """The kind of finding, and where the access went."""
    if access.space is Space.LOCAL:
        return "out-of-bounds", f"at offset {signed(address)} of local memory, which has {dispatch.local_bytes} bytes"
    if address >> 32 in (PRIVATE_WINDOW, PRIVATE_WINDOW + 1):
        offset, size = private_offset(address, dispatch.lanes), dispatch.addresses.private_bytes
        return "out-of-bounds", f"at offset {offset} of its private memory, which has {size} bytes"
    return locate_in_buffers(dispatch, address, access.size)


def buffer_name(dispatch: Dispatch, buffer: Mapping) -> str:
    names = (name for at, name in dispatch.parameter_names.items() if name and at >> 32 == buffer.address >> 32)
    return next((f"buffer '{name}'" for name in names), buffer.name)


def locate_in_buffers(dispatch: Dispatch, address: int, size: int) -> tuple[str, str]:
    if min(address, -address % (WINDOWS << 32)) < NEAR_NULL:
        return "out-of-bounds", f"at address {address:#x}, through a null pointer"
    buffer = dispatch.memory.nearest(address)
    if buffer is None:
        return "out-of-bounds", f"at address {address:#x}, which is in no buffer"
    offset = address - buffer.address
    name = buffer_name(dispatch, buffer)
    if 0 <= offset <= buffer.array.nbytes - size:
        return "access-violation", f"at offset {offset} of {name}, which is read-only"
    return "out-of-bounds", f"at offset {offset} of {name}, which has {buffer.array.nbytes} bytes"
