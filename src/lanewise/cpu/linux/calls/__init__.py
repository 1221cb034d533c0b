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
from lanewise.cpu.linux.calls.table import CALLS, Handler, Outcome, handler_of

__all__ = ["CALLS", "Handler", "Outcome", "handler_of"]
