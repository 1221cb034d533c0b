"""What `cpuid` says: the features of x86-64-v2, and no others."""

import struct

_VENDOR = b"GenuineIntel"  # glibc reads the features of no other maker than Intel, AMD and Zhaoxin
_BRAND = b"Lanewise x86-64-v2".ljust(48, b"\0")
_SIGNATURE = 0x106A5  # a Nehalem, the first with these features

_EDX = {"fpu": 0, "tsc": 4, "cx8": 8, "cmov": 15, "clflush": 19, "mmx": 23, "fxsr": 24, "sse": 25, "sse2": 26}
_ECX = {"sse3": 0, "ssse3": 9, "cx16": 13, "sse4.1": 19, "sse4.2": 20, "popcnt": 23}
_EXTENDED_EDX = {"syscall": 11, "nx": 20, "rdtscp": 27, "lm": 29}
_EXTENDED_ECX = {"lahf": 0}
_EXTENDED = 0x8000_0000

_LINE = 64
_CACHES = [(1, 1, 8, 32 << 10), (2, 1, 8, 32 << 10), (3, 2, 8, 256 << 10), (3, 3, 16, 8 << 20)]
"""The type, level, ways and bytes. They are the same on every machine, so that a program runs the same code on each."""


def _bits(features: dict[str, int]) -> int:
    return sum(1 << bit for bit in features.values())


def cpuid(leaf: int, subleaf: int, core: int, cores: int) -> tuple[int, ...]:
    """eax, ebx, ecx and edx"""
    if leaf == 0:
        ebx, edx, ecx = struct.unpack("<3I", _VENDOR)
        return 4, ebx, ecx, edx
    if leaf == 1:
        return _SIGNATURE, core % 256 << 24 | min(cores, 255) << 16 | _LINE // 8 << 8, _bits(_ECX), _bits(_EDX)
    if leaf == 2:
        return 0xFF01, 0, 0, 0  # "see leaf 4"
    if leaf == 4 and subleaf < len(_CACHES):
        kind, level, ways, size = _CACHES[subleaf]
        return kind | level << 5 | 1 << 8, ways - 1 << 22 | _LINE - 1, size // ways // _LINE - 1, 0
    if leaf == _EXTENDED:
        return _EXTENDED + 4, 0, 0, 0
    if leaf == _EXTENDED + 1:
        return 0, 0, _bits(_EXTENDED_ECX), _bits(_EXTENDED_EDX)
    if _EXTENDED + 2 <= leaf <= _EXTENDED + 4:
        return struct.unpack_from("<4I", _BRAND, 16 * (leaf - _EXTENDED - 2))
    return 0, 0, 0, 0
