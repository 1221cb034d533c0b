"""The description of DRAM."""

from typing import Annotated

from msgspec import Struct

from lanewise.machines.rules import MIB, Number, Policy


class Dram(Struct, frozen=True):
    channels: Annotated[int, Number("channels", 1, 256)]
    gigabytes_per_second: Annotated[float, Number("peak bandwidth of all channels together", 1, 100_000)]
    latency_ns: Annotated[float, Number("time for an idle channel to answer, before the transfer", 0, 10_000)]
    standard: Annotated[str, Policy("the chips' timings; fixed has no banks", ("gddr5", "ddr3", "fixed"))] = "fixed"
    banks: Annotated[int, Number("banks in a channel, or 0 for the standard's", 0, 256)] = 0
    row_bytes: Annotated[int, Number("a bank's row buffer, or 0 for the standard's", 0, MIB)] = 0
    queue_entries: Annotated[int, Number("reads that the scheduler chooses among, and as many writes", 1, 1024)] = 32
    overtakes: Annotated[int, Number("row hits that may overtake a request; 0 serves in order", 0, 1_000_000)] = 64
