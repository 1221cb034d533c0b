"""Recognises the instructions by which builds for checking and for the debugger speak to the emulator."""

from lanewise.gpus.amd.target import PROBE, STATEMENT
from lanewise.gpus.architecture import Probe
from lanewise.semantics.operation import Operation


def probe_in(operation: Operation) -> Probe | None:
    if operation.mnemonic != PROBE:
        return None
    _, (_, site), value = operation.operands
    return Probe(site, value)


def starts_statement(operation: Operation) -> bool:
    return operation.mnemonic == STATEMENT
