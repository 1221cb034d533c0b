"""What hooks are given. These fields are public, so they are only ever added to."""

from msgspec import Struct

from lanewise.model.launch import Size


class Launch(Struct, frozen=True):
    kernel: str
    global_size: Size
    local_size: Size
    global_offset: Size


class WorkGroup(Struct, frozen=True):
    id: Size
    size: Size


class Instruction(Struct, frozen=True):
    """One execution by one wavefront."""

    work_group: WorkGroup
    wavefront: int  # within the work-group
    lanes: tuple[int, ...]  # the active ones
    address: int
    mnemonic: str
    text: str
    file: str | None
    line: int | None
    source: str


class Access(Struct, frozen=True):
    """What one instruction does to one buffer. The tuples have an element for each lane that takes part."""

    instruction: Instruction
    kind: str  # read, write or atomic
    space: str  # global, constant, local or private
    buffer: str  # the parameter's or the variable's name; empty where that is not known
    size: int  # in bytes, for each lane
    lanes: tuple[int, ...]
    work_items: tuple[Size, ...]  # global ids
    addresses: tuple[int, ...]
    offsets: tuple[int, ...]  # in bytes from the buffer's start
