"""The builtin library is built in pieces, each when a program first needs it, so that a first run stays quick.

An overload lies in the piece that has just its topics. It may call those that have fewer.
"""

import re
from collections.abc import Iterable
from itertools import combinations

from lanewise.gpus.target import Target

Topics = frozenset[str]

CORE: Topics = frozenset()
EXTENSIONS = {
    "atomics": "__opencl_c_atomic_scope_device",
    "collectives": "cl_khr_subgroups",
    "generic": "__opencl_c_generic_address_space",
    "half": "cl_khr_fp16",
}
"""What a target must have for each topic. Any can have `extra`, the math that HIP has and OpenCL lacks."""

_SYMBOLS = {
    "atomics": r"_Z.*U7_Atomic",
    "collectives": r"_Z\d+(get_\w*sub_group|sub_group_|work_group_(?!barrier))",
    "extra": r"_Z\d+extra_",
    "generic": r"_Z\d+[a-z].*P(?!U3AS)|__to_(global|local|private)$",
    "half": r"_Z\d+(convert_half|read_imageh|nan(Dv\d+_)?t$|(?!v(load|store)a?_half)[a-z].*Dh)",
}


def topics_of(symbol: str) -> Topics:
    return frozenset(topic for topic, pattern in _SYMBOLS.items() if re.match(pattern, symbol))


def lacking(topics: Topics, target: Target) -> list[str]:
    """The extensions that the target would need for them."""
    return [
        EXTENSIONS[topic] for topic in sorted(topics & EXTENSIONS.keys()) if EXTENSIONS[topic] not in target.extensions
    ]


def pieces_for(symbols: Iterable[str], target: Target) -> list[Topics]:
    """Each comes before those that it may call."""
    wanted = {topics for topics in map(topics_of, symbols) if not lacking(topics, target)} | {CORE}
    pieces = {frozenset(some) for topics in wanted for n in range(len(topics) + 1) for some in combinations(topics, n)}
    return sorted(pieces, key=lambda topics: (-len(topics), sorted(topics)))
