"""What --inst-counts and --global-mem print."""

from collections.abc import Mapping
from typing import TextIO

from lanewise.model.launch import Buffer
from lanewise.model.result import Result

_ROW_BYTES = 4
_CHUNK_BYTES = 1 << 16


def instruction_counts(result: Result) -> str:
    rows = [f"{count:16} - {opcode}\n" for opcode, count in result.opcodes.items()]
    return f"Instructions executed for kernel '{result.kernel}':\n{''.join(rows)}\n"


def write_global_memory(stream: TextIO, buffers: Mapping[int, Buffer]) -> None:
    stream.write("\nGlobal Memory:\n")
    for address, buffer in buffers.items():
        for start in range(0, len(buffer.data), _CHUNK_BYTES):
            chunk = buffer.data[start : start + _CHUNK_BYTES].tobytes()
            rows = (
                f"\n{address + start + at:16X}: {chunk[at : at + _ROW_BYTES].hex(' ').upper()}"
                for at in range(0, len(chunk), _ROW_BYTES)
            )
            stream.write("".join(rows))
    stream.write("\n")
