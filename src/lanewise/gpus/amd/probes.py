"""The instructions by which builds for checking and for the debugger speak to the emulator."""

from lanewise.gpus.architecture import Probe
from lanewise.semantics.operation import Operation

PROBE = "v_cmp_f_u64"  # compares two values and says false, so no compiler emits it
STATEMENT = "s_ttracedata"  # only feeds a hardware profiler, so no compiler emits it


def probe_in(operation: Operation) -> Probe | None:
    if operation.mnemonic != PROBE:
        return None
    _, (_, site), value = operation.operands
    return Probe(site, value)


def starts_statement(operation: Operation) -> bool:
    return operation.mnemonic == STATEMENT
