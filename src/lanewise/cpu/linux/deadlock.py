"""Says what each thread is doing, and who waits for whom."""

import os
from collections.abc import Sequence
from contextlib import suppress

from lanewise.cpu.engine import symbols
from lanewise.cpu.engine.memory import BadAddress
from lanewise.cpu.linux.files import File
from lanewise.cpu.linux.pipes import PipeEnd
from lanewise.cpu.linux.tasks import Tasks, Thread

_THREADS_SHOWN = 32
_OWNER_OFFSET, _CONTENDED = 8, 2  # in a mutex of glibc's


def describe(threads: Sequence[Thread]) -> list[str]:
    lines = [f"  {thread} {_activity(thread)}" for thread in threads[:_THREADS_SHOWN]]
    return lines + [f"  and {len(threads) - _THREADS_SHOWN:,} more threads"] * (len(threads) > _THREADS_SHOWN)


def _activity(thread: Thread) -> str:
    if thread.wait:
        what = thread.wait.what
        return f"waits for {what if isinstance(what, str) else what()}"
    return f"is at {thread.context.pc:#x} ({symbols.locate(thread.image.space, thread.context.pc)})"


def describe_futex(thread: Thread, address: int) -> str:
    others = thread.process.threads
    if joined := next((other for other in others if other.cleared_at_exit == address), None):
        return f"thread {joined.id} to end"
    variable = symbols.locate(thread.image.space, address).symbol
    name = f"{address:#x} ({variable})" if variable else f"{address:#x}"
    with suppress(BadAddress):
        value, owner = thread.load_value("int", address), thread.load_value("int", address + _OWNER_OFFSET)
        if value == _CONTENDED and thread.process.id <= owner <= thread.linux.last_id:
            holder = "it holds itself" if owner == thread.id else f"thread {owner} holds"
            is_alive = any(other.id == owner for other in others)
            return f"the mutex at {name}, which {holder if is_alive else f'thread {owner} held when it ended'}"
    return f"a wake-up at {name}"


def describe_file(linux: Tasks, file: File) -> str:
    name = os.fsdecode(file.name)
    if not isinstance(file, PipeEnd):
        return name

    def is_other_end(other: File) -> bool:
        return isinstance(other, PipeEnd) and other is not file and other.changes[0] in file.changes

    processes = linux.processes.values()
    holders = [str(each) for each in processes if any(map(is_other_end, each.descriptors.files.values()))]
    return f"{name}, whose other end is open in {' and '.join(holders)}" if holders else name
