"""The system calls, by topic. Each is declared once, for every ABI, with `table.call`."""

from lanewise.cpu.linux.calls import (  # noqa: F401
    clocks,
    descriptors,
    futex,
    identity,
    locking,
    memory,
    paths,
    polling,
    processes,
    signals,
    sockets,
    status,
    threads,
    transfers,
)
from lanewise.cpu.linux.calls.table import CALLS, handler_of
from lanewise.cpu.linux.waiting import Outcome

__all__ = ["CALLS", "Outcome", "handler_of"]
