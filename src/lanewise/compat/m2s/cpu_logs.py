"""The logs of the CPUs' debug flags. A line starts with its thread, and is in the order of emulation."""

import errno
from collections import Counter
from collections.abc import Callable, Iterator

from lanewise.compat.m2s.flags import CPUS
from lanewise.cpu.engine.symbols import locate
from lanewise.cpu.engine.trace import END
from lanewise.cpu.linux.kernel import Linux
from lanewise.cpu.linux.tasks import Thread
from lanewise.cpu.x86.uops import Block, Flow

Write = Callable[[str], object]
_DEEPEST_INDENT = 40


def log_instructions(linux: Linux, write: Write) -> None:
    def see(thread: Thread) -> None:
        for block, _ in _blocks(thread):
            write("".join(f"{thread.id} {each.address:#x} {each.text}\n" for each in block.instructions))

    _watch(linux, see)


def log_calls(linux: Linux, write: Write) -> None:
    depths: Counter[int] = Counter()

    def see(thread: Thread) -> None:
        for block, following in _blocks(thread):
            if (flow := block.instructions[-1].flow) in (Flow.CALL, Flow.INDIRECT_CALL, Flow.RETURN):
                depth = depths[thread.id] = max(depths[thread.id] + (-1 if flow == Flow.RETURN else 1), 0)
                indent = " " * min(depth - (flow != Flow.RETURN), _DEEPEST_INDENT)
                what, place = "return to" if flow == Flow.RETURN else "call", locate(thread.image.space, following)
                write(f"{thread.id} {indent}{what} {following:#x} {place}\n")

    _watch(linux, see)


def log_system_calls(linux: Linux, write: Write) -> None:
    def see(thread: Thread, result: int | None) -> None:
        if result is None:
            text = f"({', '.join(map(hex, thread.context.read(thread.abi.arguments)))})"
        else:
            text = f" = -{errno.errorcode[-result]}" if -result in errno.errorcode else f" = {result:#x}"
        write(f"{thread.id} {thread.call_name}{text}\n")

    linux.on_call.append(see)


def log_programs(linux: Linux, write: Write) -> None:
    for thread in linux.threads.values():
        write(f"{thread.id} {thread.name} starts at {thread.context.pc:#x}, with its stack at {thread.context.sp:#x}\n")
        write("".join(f"{thread.id} {line}\n" for line in thread.image.describe_mappings().splitlines()))


LOGS = {
    "--x86-debug-isa": log_instructions,
    "--x86-debug-call": log_calls,
    **{f"--{cpu}-debug-syscall": log_system_calls for cpu in CPUS},
    **{f"--{cpu}-debug-loader": log_programs for cpu in CPUS},
}


def _watch(linux: Linux, see: Callable[[Thread], None]) -> None:
    linux.traced = True
    linux.on_batch.append(see)


def _blocks(thread: Thread) -> Iterator[tuple[Block, int]]:
    """Those of its latest batch, each with the address that ran next."""
    trace, blocks, at = thread.context.trace, thread.image.processor.code.blocks, 0
    while trace[at] != END:
        block = blocks[trace[at]]
        at += 1 + block.accesses
        yield block, trace[at + 1] if trace[at] == END else blocks[trace[at]].address
