"""What programs did on the CPU. These fields are also those of the JSON output, so they are only ever added to."""

from msgspec import Struct

from lanewise.model.result import Outcome


class ProgramResult(Struct, frozen=True):
    """One program of the command line, with all the processes that it started."""

    command: list[str]
    isa: str
    instructions: int
    exit_status: int | None  # None if a signal ended it, or if it did not end
    signal: int | None


class CpuResult(Struct, frozen=True):
    outcome: Outcome
    stop: str | None  # why the run ended early
    instructions: int
    cycles: int  # Without timing, an instruction takes one.
    simulated_seconds: float
    host_seconds: float
    cpus: int
    processes: int
    threads: int
    programs: list[ProgramResult]
    system_calls: dict[str, int]  # the most frequent first
    faults: list[str]  # that ended a process
    warnings: list[str]
