"""The keys of one cache or main memory, as the fields of its table."""

import re

from lanewise.compat.m2s.ini import Section, to_integer
from lanewise.compat.m2s.networks import Table
from lanewise.machines.modules import LAST_ADDRESS

HEADER_BYTES = 8

Description = dict[str, object]
"""What a report repeats of the file, under the names of both versions."""


def _checked(section: Section, kind: str, **fields: tuple[str, object]) -> Table:
    """Each field comes with the key that it is made from."""
    return {field: section.as_field(key, f"{kind}.NAME.{field}", value) for field, (key, value) in fields.items()}


def _cycles(latency: int, speed: float) -> int:
    return max(round(latency / speed), min(latency, 1))


def _ports(ports: int, speed: float) -> int:
    return min(max(round(ports * speed), 1), max(ports, 64))


def cache_fields(geometry: Section, speed: float) -> tuple[Table, Description]:
    """`speed` is how many of the memory system's cycles make one of the GPU's."""
    sets, ways, block, latency = map(geometry.integer, ("Sets", "Assoc", "BlockSize", "Latency"))
    policy, ports = geometry.choice("Policy", ("LRU", "FIFO", "Random"), "LRU"), geometry.integer("Ports", 2)
    if geometry.choice("WritePolicy", ("WriteBack", "WriteThrough"), "WriteBack") != "WriteBack":
        geometry.ignore("the cache writes back, as it does in Multi2Sim", "WritePolicy")
    geometry.ignore(
        "the prefetcher follows strides, and has no tables to size",
        *("PrefetcherType", "PrefetcherGHBSize", "PrefetcherITSize", "PrefetcherLookupDepth"),
    )
    table = _checked(
        geometry,
        "caches",
        line_bytes=("BlockSize", block),
        ways=("Assoc", ways),
        size_bytes=("Sets", sets * ways * block),
        latency=("Latency", _cycles(latency, speed)),
        directory_latency=("DirectoryLatency", _cycles(geometry.integer("DirectoryLatency", 0, least=0), speed)),
        ports=("Ports", _ports(ports, speed)),
        mshrs=("MSHR", geometry.integer("MSHR", 16)),
        replacement=("Policy", policy),
        prefetcher=("EnablePrefetcher", "stride" if geometry.flag("EnablePrefetcher", False) else "none"),
    )
    shape = {"Sets": sets, "Assoc": ways, "Ways": ways, "Policy": policy, "ReplacementPolicy": policy}
    return table | {"protocol": "nmoesi"}, shape | {"WritePolicy": "WriteBack"} | _described(block, latency, ports)


def main_memory_fields(module: Section, mhz: int, gpu_mhz: int) -> tuple[Table, Description]:
    block, latency, ports = module.integer("BlockSize"), module.integer("Latency", least=0), module.integer("Ports", 2)
    speed = mhz / gpu_mhz
    table = _checked(
        module,
        "memories",
        line_bytes=("BlockSize", block),
        ports=("Ports", _ports(ports, speed)),
        directory_latency=("DirectoryLatency", _cycles(module.integer("DirectoryLatency", 1, least=0), speed)),
    )
    lines, ways = module.integer("DirectorySize", 131072), module.integer("DirectoryAssoc", 16)
    # Without these keys the directory is as large as it needs to be, and is left out where nothing is shared.
    if any(map(module.has, ("DirectorySize", "DirectoryAssoc", "DirectoryLatency"))):
        ways = min(ways, lines)
        table |= _checked(
            module, "memories", directory_lines=("DirectorySize", lines), directory_ways=("DirectoryAssoc", ways)
        )
    table["dram"] = {
        "standard": "fixed",
        "channels": 1,
        "latency_ns": module.as_field("Latency", "memory.dram.latency_ns", latency * 1000 / mhz),
        "gigabytes_per_second": min(max(ports * block * mhz / 1000, 1), 100_000),
    }
    return table, _described(block, latency, ports)


def _described(block: int, latency: int, ports: int) -> Description:
    return {"BlockSize": block, "Latency": latency, "DataLatency": latency, "Ports": ports}


def explain_fields(table: str, module: Section, geometry: Section) -> None:
    """For the messages about a hierarchy that cannot work. A main memory is its own geometry."""
    module.stands_for(table)
    geometry.stands_for(f"{table}.line_bytes", "BlockSize")
    module.stands_for(f"{table}.directory_lines", "DirectorySize")
    for field, part in (("interleave_bytes", "the DIV"), ("bank", "the EQ"), ("first_address", "the lower bound")):
        module.stands_for(f"{table}.{field}", "AddressRange", f"{part} of {{}}")


def range_fields(module: Section) -> Table:
    text = " ".join(module.text("AddressRange", "").split())
    if not module.has("AddressRange"):
        return {}
    match = re.fullmatch(r"BOUNDS (\S+) (\S+)|ADDR DIV (\S+) MOD (\S+) EQ (\S+)", text, re.IGNORECASE)
    numbers = [to_integer(word) for word in match.groups() if word] if match else []
    match numbers:
        case [int(first), int(last)]:
            fields = {"first_address": first, "last_address": min(last, LAST_ADDRESS)}
        case [int(interleave_bytes), int(banks), int(bank)]:
            fields = {"interleave_bytes": interleave_bytes, "banks": banks, "bank": bank}
        case _:
            raise module.error("AddressRange", "is neither BOUNDS low high nor ADDR DIV d MOD m EQ e, with numbers.")
    return _checked(module, "caches", **{field: ("AddressRange", value) for field, value in fields.items()})
