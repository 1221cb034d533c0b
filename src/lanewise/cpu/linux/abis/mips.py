"""Linux on 32-bit MIPS (o32), which took many of its constants from IRIX."""

import errno
from signal import Signals
from struct import pack

from lanewise.cpu import kinds as cpus
from lanewise.cpu.linux.abis import numbers
from lanewise.cpu.linux.abis.abi import TIMES, Abi, Numbering

_FIRST_CALL = 4000
_SAVED = "at v0 v1 a0 a1 a2 a3 t0 t1 t2 t3 t4 t5 t6 t7 s0 s1 s2 s3 s4 s5 s6 s7 t8 t9 k0 k1 gp sp s8 ra"
_SIGNAL_RETURN = 0x7FFF_F000
_ERRORS = """35:NOMSG IDRM 45:DEADLK NOLCK 61:NODATA TIME 77:BADMSG NAMETOOLONG OVERFLOW 88:ILSEQ NOSYS LOOP 93:NOTEMPTY
    95:NOTSOCK 97:MSGSIZE 99:NOPROTOOPT 120:PROTONOSUPPORT SOCKTNOSUPPORT OPNOTSUPP 124:AFNOSUPPORT 133:ISCONN NOTCONN
    145:TIMEDOUT CONNREFUSED 151:STALE 1133:DQUOT"""
_SIGNALS = (
    """7:STKFLT 10:BUS 12:SYS 16:USR1 USR2 CHLD PWR WINCH URG IO STOP TSTP CONT TTIN TTOU VTALRM PROF XCPU XFSZ"""
)


def _mips(cpu: cpus.Cpu, order: str) -> Abi:
    def wide(name: str) -> str:
        return f"{name}:I 4x" if order == "<" else f"4x {name}:I"

    calls = numbers.numbered(numbers.MIPS + numbers.TIME64 + numbers.RECENT)
    return Abi(
        cpu=cpu,
        machine="mips",
        calls={_FIRST_CALL + number: name for number, name in calls.items()},
        structures={
            "stat": f"dev:I 12x ino:I mode:I nlink:I uid:I gid:I rdev:I 8x size:l 4x {TIMES} blksize:l blocks:l 56x",
            "stat64": f"dev:I 12x ino:Q mode:I nlink:I uid:I gid:I rdev:I 12x size:q {TIMES} blksize:I 4x blocks:q",
            "statfs": "type:L bsize:L frsize:L blocks:L bfree:L files:L ffree:L bavail:L 8x namemax:L flag:L 20x",
            "statfs64": """type:I bsize:I frsize:I 4x blocks:Q bfree:Q files:Q ffree:Q bavail:Q 8x namemax:I flag:I
                24x""",
            "flock": "kind:h whence:h start:l size:l 4x pid:i",
            "sigaction": "flags:I handler:L mask:16s",
            "stack": "base:L size:L flags:i",
            "siginfo": "signal:i code:i 4x pid:i uid:i value:L 104x",
            "fault_info": "signal:i code:i 4x address:L 112x",
            "signal_frame": f"""24x info:128s context:0s 8x stack:12s 4x 8x {wide("pc")} 8x
                {" ".join(map(wide, _SAVED.split()))} 320x mask:16s""",
        },
        number="v0",
        arguments=("a0", "a1", "a2", "a3"),
        result="v0",
        handler_arguments=("a0", "a1", "a2"),
        saved_registers=tuple(_SAVED.split()),
        link="ra",
        failure="a3",
        second_result="v1",
        callee="t9",
        aligns_pairs=True,
        red_zone=32,
        top=0x7FFF_0000,
        program_base=0x5555_0000,
        fixed_code={_SIGNAL_RETURN: pack(f"{order}2I", 0x2402_1061, 0xC)},  # li v0, rt_sigreturn; syscall
        signal_return=_SIGNAL_RETURN,
        errors=Numbering({getattr(errno, f"E{name}"): their for their, name in numbers.numbered(_ERRORS).items()}),
        signals=Numbering({Signals[f"SIG{name}"]: their for their, name in numbers.numbered(_SIGNALS).items()}),
        action_flags=Numbering({2: 0x10000, 4: 8}),  # SA_NOCLDWAIT and SA_SIGINFO
        mask_changes=Numbering({0: 1, 1: 2, 2: 3}),
        # O_CREAT, O_EXCL, O_NOCTTY, O_APPEND, O_NONBLOCK, O_DSYNC, O_ASYNC, O_DIRECT, O_LARGEFILE and O_SYNC
        open_flags=Numbering(
            {0x40: 0x100, 0x80: 0x400, 0x100: 0x800, 0x400: 8, 0x800: 0x80, 0x1000: 0x10}
            | {0x2000: 0x1000, 0x4000: 0x8000, 0x8000: 0x2000, 0x100000: 0x4000}
        ),
        map_flags=Numbering({0x20: 0x800}),  # MAP_ANONYMOUS
        fcntls=Numbering({5: 14, 12: 33, 13: 34, 14: 35}),  # the locks
        # TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX and FIOCLEX
        ioctls=Numbering(
            {0x5401: 0x540D, 0x5413: 0x4008_7468, 0x541B: 0x467F, 0x5421: 0x667E, 0x5450: 0x6602, 0x5451: 0x6601}
        ),
        resources=Numbering({5: 7, 6: 8, 7: 5, 8: 9, 9: 6}),
        socket_kinds=Numbering({1: 2, 2: 1}),  # SOCK_STREAM and SOCK_DGRAM
        socket_options=Numbering({3: 0x1008, 4: 0x1007, 7: 0x1001, 8: 0x1002}),  # the type, the error and the buffers
        socket_level=0xFFFF,
        signal_set_bytes=16,
    )


MIPS, MIPSEL = _mips(cpus.MIPS, ">"), _mips(cpus.MIPSEL, "<")
