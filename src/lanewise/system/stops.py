"""Puts into words why a launch ended early."""

from lanewise.emulator.dispatch import Dispatch
from lanewise.emulator.handlers import AccessFacts
from lanewise.emulator.memory import PRIVATE_ADDRESS, PRIVATE_WINDOW, WINDOWS
from lanewise.emulator.running import Halted
from lanewise.emulator.state import Status
from lanewise.isa.disassembler import spell
from lanewise.isa.effects import Space
from lanewise.limits import Limits
from lanewise.result import Finding, Stop

_NEAR_NULL = 1 << 34


def describe(halted: Halted, limits: Limits) -> tuple[Stop, list[Finding]]:
    dispatch, wavefront = halted.worker.dispatch, halted.worker.wavefronts[halted.wavefront]
    executable, group = dispatch.executable, int(wavefront["group"])
    own_instruction = halted.instruction is None or halted.reason == "fault"
    index = halted.worker.index_of(halted.wavefront) if own_instruction else halted.instruction
    assert index is not None
    operation = executable.operations[index]
    number = halted.wavefront % dispatch.wavefronts_per_group
    place = f"wavefront {number} of work-group {dispatch.group_id(group)}"

    kind = None
    if halted.reason != "fault":
        message = f"{_reason(halted, limits)}, with {place} here." + "".join(f"\n  {line}" for line in halted.waiting)
    elif wavefront["status"] == Status.WILD_ACCESS:
        access = executable.facts[index].accesses[int(wavefront["fault_access"])]
        item = dispatch.global_id(group, number * dispatch.lanes + int(wavefront["fault_lane"]) % dispatch.lanes)
        kind, where = _locate(dispatch, access, int(wavefront["fault_address"]))
        verb = "atomically updates" if access.atomic else "writes" if access.data_words else "reads"
        message = f"work-item {item} {verb} {access.size} byte{'s' * (access.size > 1)} {where}."
    elif wavefront["status"] == Status.WILD_JUMP:
        message = f"{place} jumps to an address where there is no instruction."
    else:
        message = f"{place} cannot go on: {operation.trap}."

    message = f"kernel {dispatch.kernel.name}: {message}"
    line = executable.code.line_at(operation.address)
    file, row, source = (line.file, line.line, executable.code.text_of(line)) if line else (None, None, "")
    known = operation.mnemonic != "unknown" or operation.text != operation.trap
    stop = Stop(message, file, row, source, f"{operation.address:#x}: {spell(operation) if known else 'unknown'}")
    return stop, [Finding(kind, message, file, row)] if kind else []


def _reason(halted: Halted, limits: Limits) -> str:
    return {
        "deadlock": "deadlocked",
        "interrupted": "interrupted",
        "max-instructions": f"reached the limit of {limits.instructions} instructions",
        "max-cycles": f"reached the limit of {limits.cycles} cycles",
        "max-seconds": f"reached the limit of {limits.seconds} seconds",
    }[halted.reason]


def _signed(word: int) -> int:
    return (word + 2**31) % 2**32 - 2**31


def _locate(dispatch: Dispatch, access: AccessFacts, address: int) -> tuple[str, str]:
    """The kind of finding, and where the access went."""
    if access.space is Space.LOCAL:
        return "out-of-bounds", f"at offset {_signed(address)} of local memory, which has {dispatch.local_bytes} bytes"
    if address >> 32 in (PRIVATE_WINDOW, PRIVATE_WINDOW + 1):
        # The lanes' private words are interleaved.
        row, within = divmod(_signed(address - PRIVATE_ADDRESS), 4 * dispatch.lanes)
        size = dispatch.addresses.private_bytes
        return "out-of-bounds", f"at offset {4 * row + within % 4} of its private memory, which has {size} bytes"
    if min(address, -address % (WINDOWS << 32)) < _NEAR_NULL:
        return "out-of-bounds", f"at address {address:#x}, through a null pointer"
    buffer = dispatch.memory.nearest(address)
    if buffer is None:
        return "out-of-bounds", f"at address {address:#x}, which is in no buffer"
    offset = address - buffer.address
    names = (name for at, name in dispatch.parameter_names.items() if at >> 32 == buffer.address >> 32)
    name = next((f"buffer '{name}'" for name in names), buffer.name)
    if 0 <= offset <= buffer.array.nbytes - access.size:
        return "access-violation", f"at offset {offset} of {name}, which is read-only"
    return "out-of-bounds", f"at offset {offset} of {name}, which has {buffer.array.nbytes} bytes"
