"""Linux on 32-bit ARM (EABI, little-endian)."""

from struct import pack

from lanewise.cpu import kinds as cpus
from lanewise.cpu.linux.abis import numbers
from lanewise.cpu.linux.abis.abi import TIMES, Abi, Numbering

_SAVED = (*(f"r{number}" for number in range(13)), "sp", "lr")
_HALF, _THUMB, _FAST_MULTIPLY, _VFP, _EDSP, _NEON, _VFP3, _TLS, _VFP_D32 = (
    1 << n for n in (1, 2, 4, 6, 7, 12, 13, 15, 19)
)
_RETURN = 0xE12F_FF1E  # bx lr

# Programs for ARMv5 call these helpers of the kernel's, at addresses that never change.
_HELPERS = {
    0xFFFF_0FA0: pack("<I", _RETURN),  # a memory barrier
    # Compare and exchange:
    # ldrex r3, [r2]; subs r3, r3, r0; strexeq r3, r1, [r2]; teqeq r3, #1; beq again; rsbs r0, r3, #0
    0xFFFF_0FC0: pack("<7I", 0xE192_3F9F, 0xE053_3000, 0x0182_3F91, 0x0333_0001, 0x0AFF_FFFA, 0xE273_0000, _RETURN),
    0xFFFF_0FE0: pack("<2I", 0xEE1D_0F70, _RETURN),  # the thread pointer: mrc p15, 0, r0, c13, c0, 3
    0xFFFF_0FFC: pack("<I", 3),  # how many there are
}

ARM = Abi(
    cpu=cpus.ARM,
    machine="armv7l",
    calls=numbers.numbered(numbers.ARM + numbers.TIME64 + numbers.RECENT) | {0xF0002: "cacheflush", 0xF0005: "set_tls"},
    structures={
        "stat": f"dev:L ino:L mode:H nlink:H uid:H gid:H rdev:L size:L blksize:L blocks:L {TIMES} 8x",
        "stat64": f"dev:Q 8x mode:I nlink:I uid:I gid:I rdev:Q 8x size:q blksize:I 4x blocks:Q {TIMES} ino:Q",
        "signal_frame": f"info:128s context:0s 8x stack:12s 12x {':L '.join(_SAVED)}:L pc:L 8x mask:8s 632x",
    },
    number="r7",
    arguments=("r0", "r1", "r2", "r3", "r4", "r5", "r6"),
    result="r0",
    handler_arguments=("r0", "r1", "r2"),
    saved_registers=_SAVED,
    link="lr",
    aligns_pairs=True,
    top=0xBF00_0000,
    program_base=0x40_0000,
    capabilities=_HALF | _THUMB | _FAST_MULTIPLY | _VFP | _EDSP | _NEON | _VFP3 | _TLS | _VFP_D32,
    fixed_code=_HELPERS,
    # O_DIRECT, O_LARGEFILE, O_DIRECTORY and O_NOFOLLOW
    open_flags=Numbering({0x4000: 0x10000, 0x8000: 0x20000, 0x10000: 0x4000, 0x20000: 0x8000}),
)
